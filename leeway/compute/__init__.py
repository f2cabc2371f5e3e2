"""Devices, random streams, and what kernels share."""
