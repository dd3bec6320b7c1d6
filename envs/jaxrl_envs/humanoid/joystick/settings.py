"""The joystick task's settings."""

import dataclasses

from jaxrl_envs.humanoid.joystick.rewards import WEIGHTS
from jaxrl_envs.humanoid.rewards import reweighted
from jaxrl_envs.support.errors import UsageError
from jaxrl_envs.support.settings import Settings, setting


@dataclasses.dataclass(frozen=True, kw_only=True)
class JoystickSettings(Settings):
    """Lengths and speeds are for legs of 0.7 m. Smaller robots get less of each."""

    command: tuple[float, ...] = setting(
        (), "fixed speeds forwards, leftwards and in yaw; none draws them", low=-10, high=10
    )
    top_speeds: tuple[float, float, float, float] = setting(
        (1.1, 0.6, 0.4, 1.1), "of drawn commands: forwards, back, sideways, in yaw", low=0, high=10
    )
    delay: float = setting(0.055, "the most, in seconds", low=0, high=0.2)
    shoves: float = setting(1.25, "the most that one adds to the speed, in m/s", low=0, high=10)
    friction: tuple[float, float] = setting((0.2, 1.2), "the least and the most", above=0, high=5)
    payload: float = setting(0.2, "the most, as a share of the robot's mass", low=0, high=2)
    roughness: float = setting(0.028, "the highest bumps, in metres either way", low=0, high=0.2)
    slope: float = setting(7.0, "the steepest, in degrees", low=0, high=30)
    randomization: float = setting(1.0, "of starts, links, joints and motors", low=0, high=1)
    observation_noise: float = setting(1.0, "scales the sensors' noise", low=0, high=100)
    curriculum: float = setting(0.5, "share of training in which all that grows", low=0, high=1)
    stride: float | None = setting(
        None, "seconds for a step of each foot; none suits the legs", low=0.2, high=3
    )
    history: int = setting(3, "steps of sensor readings in an observation", low=1, high=50)
    action_smoothing: float = setting(0.4, "the last action's share of the target", low=0, high=1)
    rewards: dict[str, float] = setting({}, "changes to the weights of the reward's terms")  # noqa: RUF009
    max_episode_steps: int = setting(750, "where an episode is truncated", low=1)
    physics_step: float | None = setting(
        None, "the longest, in seconds; none suits the simulator", low=1e-4, high=0.01
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.command) not in (0, 3):
            raise UsageError("command takes three speeds: [forwards, leftwards, in yaw]")
        object.__setattr__(self, "rewards", reweighted(WEIGHTS, self.rewards))
