"""The innermost loop: its definition in torch, and its numba and Triton kernels."""
