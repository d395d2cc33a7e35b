"""A history store: a folder of Parquet files that only grows, one file a recording."""
