"""The stages that assets run, and what is stale."""
