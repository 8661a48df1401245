"""Labelled files in, model folders out."""
