"""Whether a model treats posts alike, whichever group they name."""
