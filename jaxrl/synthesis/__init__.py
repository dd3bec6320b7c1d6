"""Writing Python for a problem, by search under a Q-function."""
