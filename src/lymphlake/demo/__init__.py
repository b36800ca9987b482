"""Synthetic cohort folders. This package only writes files."""
