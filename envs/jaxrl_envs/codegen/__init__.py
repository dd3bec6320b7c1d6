"""A world in which each action extends a Python function, and an interpreter runs it."""
