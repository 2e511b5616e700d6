"""Engines put questions to models. They know nothing of the cache or the maths."""
