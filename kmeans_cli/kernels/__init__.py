"""Numba functions over plain arrays. Callers own the threads and check shapes and values."""
