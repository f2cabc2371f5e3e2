"""What the networks learn: one kind of target a file."""
