"""Vectors from colors."""
