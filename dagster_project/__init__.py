"""Dagster wiring: definitions, the job, the sensor and the schedule."""
