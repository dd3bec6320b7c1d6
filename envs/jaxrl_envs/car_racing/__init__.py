"""Gymnasium's CarRacing-v3 in pure JAX. Its rules and constants are those of Gymnasium 1.3."""
