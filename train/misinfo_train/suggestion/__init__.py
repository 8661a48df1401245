"""Which posts are most worth labelling: a `pool` is drawn, and a `choice` is made among it."""
