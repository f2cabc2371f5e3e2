"""What the jobs measure."""
