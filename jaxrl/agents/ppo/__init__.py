"""Proximal policy optimisation, with mirror symmetry and imitation as extra losses."""
