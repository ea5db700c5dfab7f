"""One run: preparing it, executing it, and its result."""
