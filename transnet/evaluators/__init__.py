"""What a network computes, and its loss."""
