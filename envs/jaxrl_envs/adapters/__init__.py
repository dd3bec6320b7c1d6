"""One module for each suite of environments."""
