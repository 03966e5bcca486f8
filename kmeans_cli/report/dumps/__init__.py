"""The formats of `clusterdump` that list points, and the writer that they share."""
