"""Linear genes under squared loss: every mutation is a parabola."""
