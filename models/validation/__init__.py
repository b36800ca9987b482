"""The estimator interface and the validation engine that all model families share."""
