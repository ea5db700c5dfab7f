"""Populations: N organisms that compete, held as clones with counts."""
