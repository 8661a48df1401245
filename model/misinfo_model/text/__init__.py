"""From a post's text to what the network reads."""
