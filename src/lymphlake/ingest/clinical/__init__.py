"""Clinical tables, in one vocabulary."""
