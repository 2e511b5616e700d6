"""Questions: what one is, the layouts they come in, and where they are read from."""
