"""Ways to fit the one network."""
