"""Comparisons: a scenario run under several settings, with their tables and views."""
