"""`transnet explore`: a local page on which networks evolve live. It has no model of its own."""
