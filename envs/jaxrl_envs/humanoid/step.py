"""Following planned footsteps, up and down stairs too."""

import dataclasses
from typing import ClassVar, Literal, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, Key

from jaxrl_envs.humanoid import plans, rewards
from jaxrl_envs.humanoid.gait import smoothstep
from jaxrl_envs.humanoid.kinematics import Posture, along_heading, wrap, yaw_of
from jaxrl_envs.humanoid.randomization import choice, uniforms
from jaxrl_envs.humanoid.scene import MAX_RISE
from jaxrl_envs.humanoid.task import GaitTask, Reading
from jaxrl_envs.humanoid.terrain import Stairs
from jaxrl_envs.support.settings import setting

_HIT, _LOST = 0.2, 0.45
"""A foot that lands this near its target has reached it, and one this far has lost the plan."""

_STRIDES_GROW, _STAIRS_GROW, _LAG = (0, 0.08), (0.08, 0.3), 0.15
"""The shares of training over which they do. An episode's stairs lag behind by up to `_LAG`."""


class Course(NamedTuple):
    phase: Int[Array, ""]
    plan: plans.Plan
    stands: Bool[Array, ""]
    target: Int[Array, ""]
    """The index of that of the foot whose turn it is."""
    origins: Float[Array, "2 3"]
    """Where the feet were when that turn began."""
    miss: Float[Array, ""]
    """How far from its target the last foot landed."""
    reached: Int[Array, ""]
    """How many targets have been."""
    climbed: Float[Array, ""]
    """The most stairs that both feet have had behind them."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class Step(GaitTask):
    """The feet take turns by the clock, and each turn has the plan's next target."""

    plan: Literal["any", "forward", "up", "down", "backward", "lateral", "curved", "stand"] = (
        setting("any", "the kind of plan")
    )
    stair_height: float = setting(0.1, "in metres", low=0, high=MAX_RISE)
    foot_lift: float = setting(0.1, "how high a swinging foot should rise", above=0, high=1)

    WEIGHTS: ClassVar = {
        "footing": 0.35,
        "clearance": 0.175,
        "foot_force": 0.075,
        "foot_speed": 0.075,
        "progress": 0.05,
        "heading": 0.1,
        "upright": 0.075,
        "height": 0.075,
        "smoothness": 0.025,
    }
    MIRROR_SIGNS = (-1, -1, 1, 1, -1, -1, 1, 1, -1, -1)
    OUTCOMES = ("targets", "stairs")

    def begin(self, key: Key[Array, ""], posture: Posture, progress: Array) -> Course:
        pick, side, lag, uniform = uniforms(key, (), (), (), (4,))
        kind = choice(pick, plans.KINDS.values())
        if self.plan != "any":
            kind = jnp.int32(list(plans.KINDS).index(self.plan))
        reach = jnp.interp(progress, np.array(_STRIDES_GROW), np.array([1 / 3, 1]))
        lagging, heights = progress - _LAG * abs(lag), np.array([0, self.stair_height])
        rise = jnp.interp(lagging, np.array(_STAIRS_GROW), heights)
        plan = plans.make_plan(kind, uniform, posture.feet, side > 0, reach, rise)
        phase, stands = self.gait.between_swings(side > 0), kind == list(plans.KINDS).index("stand")
        origins, zero = posture.feet.at[:, 2].set(0), jnp.zeros(())
        return Course(phase, plan, stands, jnp.int32(1), origins, zero, jnp.int32(0), zero)

    def advance(self, key: Key[Array, ""], goal: Course, reading: Reading) -> Course:
        feet, stairs = reading.posture.feet, goal.plan.stairs
        phase = (goal.phase + 1) % self.gait.period
        ends = self.gait.is_between_swings(phase) & ~goal.stands
        mover = self._movers(goal.phase) @ feet
        miss = jnp.linalg.norm(mover - goal.plan.targets[goal.target, :3])
        behind = jnp.where(stairs.rise == 0, 0, stairs.level(feet[:, 0]).min())
        return goal._replace(
            phase=phase,
            target=jnp.where(ends, _after(goal.target), goal.target),
            origins=jnp.where(ends, feet.at[:, 2].set(stairs.height(feet[:, 0])), goal.origins),
            miss=jnp.where(ends, miss, goal.miss),
            reached=goal.reached + (ends & (miss < _HIT)),
            climbed=jnp.maximum(goal.climbed, ends * behind),
        )

    def observe(self, goal: Course, position: Array, posture: Posture) -> Float[Array, " 10"]:
        """The clock, then x, y, z and yaw of the next two targets, from the root.

        They turn with its heading alone: its tilt would hide the height of a stair.
        """
        targets, yaw = self._next_targets(goal), yaw_of(posture.rotation)
        places = along_heading(targets[:, :3] - position, yaw)
        turns = wrap(targets[:, 3] - yaw)
        seen = jnp.where(goal.stands, 0, jnp.append(places.T, turns))
        return jnp.append(self.gait.observe(goal.phase), seen)

    def terms(self, goal: Course, reading: Reading) -> dict[str, Array]:
        clocks = jnp.where(goal.stands, 1, self.gait.clocks(goal.phase))
        posture, wanted = reading.posture, self._wanted_feet(goal)
        yaws = jnp.append(posture.foot_yaws, yaw_of(posture.rotation))
        return {
            "footing": rewards.footing(posture.feet - wanted),
            "clearance": rewards.clearance((posture.feet - wanted)[:, 2], self.foot_lift),
            "foot_force": rewards.foot_force(clocks, reading.foot_loads),
            "foot_speed": rewards.foot_speed(clocks, reading.foot_speeds),
            "progress": rewards.closeness((reading.position - wanted.mean(0))[:2], 10),
            "heading": rewards.heading(yaws - goal.plan.targets[goal.target, 3]),
            "upright": rewards.upright(posture.rotation),
            "height": rewards.height(reading.height_error),
            "smoothness": rewards.smoothness(reading.torque_change, reading.target_change),
        }

    def is_lost(self, goal: Course) -> Array:
        """Without this end, marking time before a stair would pay better than trying it."""
        return goal.miss > _LOST

    def outcomes(self, goal: Course) -> dict[str, Array]:
        return {"targets": goal.reached, "stairs": goal.climbed}

    def stairs(self, goal: Course) -> Stairs:
        return goal.plan.stairs

    def markers(self, goal: Course) -> Float[Array, "_ 3"]:
        return self._next_targets(goal)[: 0 if goal.stands else 2, :3]

    def _next_targets(self, goal: Course) -> Float[Array, "2 4"]:
        return goal.plan.targets[jnp.stack([goal.target, _after(goal.target)])]

    def _time(self, phase: Array) -> Array:
        """Steps since the right foot's turn began."""
        return (phase + self.support_steps // 2) % self.gait.period

    def _movers(self, phase: Array) -> Float[Array, " 2"]:
        """1 for the foot whose turn it is."""
        left = self._time(phase) >= self.gait.period // 2
        return jnp.stack([left, ~left]).astype(jnp.float32)

    def _wanted_feet(self, goal: Course) -> Float[Array, "2 3"]:
        """The mover arches to its target: it rises early going up, and sinks late going down."""
        time = self._time(goal.phase) % (self.gait.period // 2) - self.support_steps // 2
        moves = self._movers(goal.phase) * ~goal.stands
        swung = moves * jnp.clip(time / self.swing_steps, 0, 1)
        way = goal.plan.targets[goal.target, :3] - goal.origins
        along = smoothstep((swung - 0.1) / 0.8)
        vertical = smoothstep((swung - 0.4 * (way[:, 2] < 0)) / 0.6)
        z = way[:, 2] * vertical + rewards.arch(swung, self.foot_lift)
        return goal.origins + jnp.column_stack([way[:, :2] * along[:, None], z])


def _after(index: Array) -> Array:
    """At the plan's end, the feet step in place on its last two targets."""
    return jnp.where(index < plans.LENGTH - 1, index + 1, index - 1)
