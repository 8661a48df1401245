"""Checks of everything that a worker depends on. They commit, create and write nothing."""
