"""numba kernels for a CPU. Each equals a part of the network."""
