"""The fused-adapter classifier, in plain torch."""
