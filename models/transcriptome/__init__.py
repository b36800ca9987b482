"""Survival models on gene expression."""
