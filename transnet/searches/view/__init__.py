"""The figures, the terminal summary and the report of a search."""
