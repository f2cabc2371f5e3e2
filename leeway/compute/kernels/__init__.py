"""What the fused kernels share: arithmetic, random draws and compiler plumbing."""
