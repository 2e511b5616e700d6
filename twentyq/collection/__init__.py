"""Collection: fill the cache with what it lacks, on this machine or on a Ray cluster."""
