"""A linear first stage that settles the clear posts, and passes the rest to the model."""
