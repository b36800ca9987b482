"""Relapse classifiers on clinical data, tile bags, or both."""
