"""The public functions that choose between a run, a comparison and a search."""
