"""What raised a flagged post's score, in words and in spans of its text."""
