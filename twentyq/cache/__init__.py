"""The answer cache: a folder of Parquet files. docs/formats.md describes it."""
