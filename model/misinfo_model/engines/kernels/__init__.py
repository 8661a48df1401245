"""Triton kernels for what surrounds the matrix products. Each equals a part of the network."""

import os

# Multiplying and adding in one step is Triton's default, which it warns that it will change.
os.environ.setdefault("TRITON_DEFAULT_FP_FUSION", "1")
