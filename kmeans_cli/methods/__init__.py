"""Seeding, clustering and scoring. Methods see blocks and measures, never files."""
