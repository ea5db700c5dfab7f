"""Learners that search a scenario's networks, with their tables and views."""
