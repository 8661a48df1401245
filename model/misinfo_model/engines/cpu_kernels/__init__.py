"""numba kernels for what surrounds a CPU's matrix products. Each equals a part of the network."""
