"""The audit: a verdict on a live or recorded suspect, from a few ordinary questions."""
