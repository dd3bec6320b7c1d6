"""Humanoids that stand, walk and follow footsteps. `Robot` describes one of your own.

The tasks need the extra `mujoco`. Traps:

- `joints` must be in the order of the model file, and every joint left out is welded.
- The robot must face +x, and `feet` names the left foot first.
"""

from jaxrl_envs.humanoid.robots import Joint, Robot

__all__ = ["Joint", "Robot"]
