"""The model stages: views in, result tables out."""
