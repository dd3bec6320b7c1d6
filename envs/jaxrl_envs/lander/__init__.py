"""Gymnasium's LunarLander-v3 in pure JAX."""
