"""Ways to run the one network."""
