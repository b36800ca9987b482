"""Storage: schemas, commits and the DuckDB catalog."""
