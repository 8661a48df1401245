"""Triton kernels for what surrounds the matrix products. Each equals a part of the network."""
