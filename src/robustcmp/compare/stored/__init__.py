"""A report as JSON, CSV, Parquet and a data frame."""
