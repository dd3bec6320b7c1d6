"""A run on disk: its folder, config and checkpoints, and opening them."""
