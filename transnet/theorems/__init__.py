"""A scenario held against Angelino & Kanade's two theorems."""
