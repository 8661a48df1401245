"""The model folder: what training writes and serving reads."""
