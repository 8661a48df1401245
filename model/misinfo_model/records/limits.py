"""What one record may hold. docs/formats.md states these numbers."""

MAX_RECORD_BYTES = 8 * 1024 * 1024
MAX_DEPTH = 128
# Lists and objects cost far more time and memory than the two bytes that write one.
MAX_CONTAINERS = 200_000
MAX_POSTS = 1000
MAX_TEXT_CHARS = 1_000_000
MAX_ID_CHARS = 512
# All of a post's kept fields together, as JSON: a quarter of Kafka's default message size.
MAX_KEPT_BYTES = 256 * 1024
