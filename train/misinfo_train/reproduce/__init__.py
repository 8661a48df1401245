"""The first paper's experiments, and ours beside them."""
