"""Collecting rollouts, and learning from them with a clipped surrogate."""
