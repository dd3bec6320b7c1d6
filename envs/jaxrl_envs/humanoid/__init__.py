"""Humanoids that stand, walk and follow footsteps. `Robot` describes one of your own."""

from jaxrl_envs.humanoid.robots import Joint, Robot

__all__ = ["Joint", "Robot"]
