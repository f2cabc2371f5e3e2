"""What a network is asked: one task a file, which gives it its name."""
