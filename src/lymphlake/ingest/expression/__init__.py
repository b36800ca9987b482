"""Gene expression: matrices, and folders of one file a sample."""
