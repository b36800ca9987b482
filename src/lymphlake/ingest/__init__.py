"""Readers: a cohort's files in, frames and data issues out."""
