"""A range of a topic in a file: `selection` reads the topic, and `file` holds the format."""
