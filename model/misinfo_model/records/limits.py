"""What one record may hold. docs/formats.md states these numbers."""

MAX_RECORD_BYTES = 8 * 1024 * 1024
MAX_DEPTH = 64
MAX_TEXT_CHARS = 1_000_000
MAX_ID_CHARS = 512
MAX_KEPT_BYTES = 64 * 1024
