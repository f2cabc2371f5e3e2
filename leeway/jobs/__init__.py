"""Jobs, and the digests that name their results."""
