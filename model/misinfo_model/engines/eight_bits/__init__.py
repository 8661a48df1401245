"""The layers' matrix products in int8 or FP8. Everything between them stays in floating point."""
