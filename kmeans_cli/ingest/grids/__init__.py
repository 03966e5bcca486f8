"""Vectors from the cells of a matrix or the pixels of a picture."""
