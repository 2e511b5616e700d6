"""The `twentyq` command: a thin caller of the public functions."""
