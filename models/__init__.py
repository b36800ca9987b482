"""Networks and estimators. They take arrays and frames, and never touch the lake."""
