"""A measured target scored on samples that evolution never saw, beside regressions."""
