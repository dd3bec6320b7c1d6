"""Flax Linen modules: torsos, memory cores and the heads on top of them."""
