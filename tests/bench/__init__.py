"""`make bench`: speed, memory and error rates, each beside its target. Run it when idle."""
