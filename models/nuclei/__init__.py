"""Nucleus segmentation: networks, post-processing and training."""
