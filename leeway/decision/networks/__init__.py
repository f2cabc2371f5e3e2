"""What is tested: one kind of network a file."""
