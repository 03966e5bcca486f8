"""Dump formats, tables, plots and the HTML page."""
