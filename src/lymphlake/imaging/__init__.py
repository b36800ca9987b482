"""Slides, tissue, tiles and shapes, as arrays."""
