"""Invented, model-labelled posts for trying the product out. See README.md beside them."""

from pathlib import Path

EXAMPLE_FILE = Path(__file__).with_name("posts.jsonl")
