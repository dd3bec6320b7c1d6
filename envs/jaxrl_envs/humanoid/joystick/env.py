"""The joystick task as an environment."""

import functools
import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from gymnasium.spaces import Box, Dict
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, Float, Key

from jaxrl_envs import device
from jaxrl_envs.humanoid.body import Body
from jaxrl_envs.humanoid.gait import Gait
from jaxrl_envs.humanoid.joystick import conditions, critic, rewards
from jaxrl_envs.humanoid.joystick.build import Build
from jaxrl_envs.humanoid.joystick.controller import (
    CONTROL_STEP,
    SENSORS,
    Controller,
    Memory,
    Readings,
    is_moving,
)
from jaxrl_envs.humanoid.joystick.metadata import metadata
from jaxrl_envs.humanoid.joystick.settings import JoystickSettings
from jaxrl_envs.humanoid.kinematics import Kinematics, Posture, along_heading, wrap, yaw_of
from jaxrl_envs.humanoid.mjx_physics import mjx_physics
from jaxrl_envs.humanoid.native_physics import native_physics
from jaxrl_envs.humanoid.physics import Drive, Motion
from jaxrl_envs.humanoid.randomization import uniforms
from jaxrl_envs.humanoid.terrain import Stairs
from jaxrl_envs.protocol import Mirror
from jaxrl_envs.spaces import CRITIC_ONLY

_MJX_STEP, _NATIVE_STEP = 0.01, 0.002
_NOISE = Readings(gyro=0.1, gravity=0.03, joint_pos=0.01, joint_vel=0.5)  # pyright: ignore
_VELOCITY_SMOOTHING, _DRIFT_SMOOTHING = 0.8, 0.93
_STRIDE = 0.72
_STEADY = 0.2
"""With no command, the robot should stand below this speed, and step at twice it."""


class State(NamedTuple):
    motion: Motion
    conditions: conditions.Conditions
    memory: Memory
    targets: Float[Array, "D J"]
    """Those on their way to the motors, newest first."""
    command: Float[Array, " 3"]
    stands: Bool[Array, ""]
    """Whether both feet should stay down."""
    truth: rewards.Truth
    terms: dict[str, Array]
    """The last reward, in its weighted parts."""


class Joystick(device.JaxEnv):
    """Actions are offsets of the PD targets from the standing pose, in radians."""

    frames_per_second = 1 / CONTROL_STEP
    outcomes = ("fell", "distance")

    def __init__(self, body: Body, settings: JoystickSettings, native: bool) -> None:
        self.settings, self.body, self.native = settings, body, native
        self.kinematics, self.build = Kinematics(self.body), Build.of(self.body)
        simulator, step = (native_physics, _NATIVE_STEP) if native else (mjx_physics, _MJX_STEP)
        self.physics = simulator(self.body, CONTROL_STEP, settings.physics_step or step)
        half = round((settings.stride or _STRIDE * self.build.pace) / CONTROL_STEP / 2)
        gait = Gait(half - (support := max(round(half / 6), 2)), support)
        self.controller = Controller(
            self.body.pose, gait, settings.history, settings.action_smoothing
        )
        seen = {
            SENSORS: self.controller.reflection(self.body.reflection),
            CRITIC_ONLY: critic.REFLECTION,
        }
        self.mirror = Mirror(seen, self.body.reflection)
        self.observation_space = Dict(
            {name: Box(-np.inf, np.inf, (len(x.signs),)) for name, x in seen.items()}
        )
        self.action_space = Box(-np.inf, np.inf, self.body.pose.shape)

    def make_data(self, key: Key[Array, ""]) -> Float[Array, ""]:
        """The curriculum's difficulty."""
        return jnp.ones(())

    def refresh(self, key: Key[Array, ""], progress: Array, data: Array) -> Float[Array, ""]:
        return conditions.difficulty(progress, self.settings)

    def reset(self, key: Key[Array, ""], data: Array) -> tuple[State, dict[str, Array]]:
        conditions_key, start_key, noise_key = jax.random.split(key, 3)
        body, settings, gait = self.body, self.settings, self.controller.gait
        drawn = conditions.draw_conditions(conditions_key, body, self.build, settings, data)
        if self.native:
            drawn = drawn._replace(ground=drawn.ground._replace(bump=jnp.zeros(())))
        side, command, angles = uniforms(start_key, (), (7,), body.pose.shape)
        # A closed loop must start closed.
        spread = 0 if body.model.neq else 0.1 * settings.randomization
        pose = jnp.asarray(body.standing.qpos, jnp.float32)
        qpos = pose.at[body.angles].add(spread * angles)
        posture = self.kinematics(qpos)
        qpos, posture = jax.tree.map(  # With its legs touching, it would have lost already.
            functools.partial(jnp.where, posture.tangled),
            (pose, self.kinematics(pose)),
            (qpos, posture),
        )
        clear = drawn.ground.bump + 0.25 * self.build.size * jnp.linalg.norm(drawn.ground.slope)
        lift, rest = clear - posture.lowest, jnp.zeros(body.model.nv)
        posture = posture._replace(feet=posture.feet.at[:, 2].add(lift), lowest=clear)
        motion, zeros = Motion(qpos.at[2].add(lift), rest, rest, jnp.zeros(2)), 0 * angles
        still = jnp.zeros(3)
        state = State(
            motion,
            drawn,
            self.controller.initial_memory()._replace(phase=(side > 0) * gait.period / 2),
            targets=jnp.tile(body.pose, (math.floor(settings.delay / CONTROL_STEP) + 2, 1)),
            command=(command := conditions.draw_command(command, self.build, settings, data)),
            stands=~is_moving(command),
            truth=self._truth(motion, posture, drawn, still, still, zeros, zeros, posture.feet),
            terms=dict.fromkeys(settings.rewards, jnp.zeros(())),
        )
        return self._observe(noise_key, state)

    def step(self, key: Key[Array, ""], state: State, action: Array, data: Array) -> device.Step:
        event_key, noise_key = jax.random.split(key)
        settings, gait = self.settings, self.controller.gait
        state = self._simulate(state, action)
        truth, phase = state.truth, state.memory.phase
        terms = rewards.terms(
            truth, state.command, phase, state.stands, gait, self.body, self.build
        )
        # A beginner is paid most for lifting its feet, or it settles for a shuffle.
        terms["clearance"] *= 2 - data
        terms["drift"] *= data
        terms = {name: settings.rewards[name] * x for name, x in terms.items()}

        command, shove = conditions.draw_events(
            event_key, state.command, self.build, settings, data
        )
        speed = jnp.linalg.norm(truth.velocity[:2]) / (_STEADY * self.build.pace)
        settles = (speed < 1) & (gait.clocks(phase) > 0).all()
        state, observation = self._observe(
            noise_key,
            state._replace(
                motion=state.motion._replace(qvel=state.motion.qvel.at[:2].add(shove)),
                command=command,
                stands=~is_moving(command) & (settles | (state.stands & (speed < 2))),
                terms=terms,
            ),
        )
        # A step that cost more than it paid would make falling a way out.
        return state, observation, jnp.maximum(sum(terms.values()), 0), self._fell(state), False

    def measure(self, state: State) -> dict[str, ArrayLike]:
        error = state.truth.velocity - state.command
        return {
            "fell": self._fell(state),
            "distance": jnp.linalg.norm(state.motion.qpos[:2]),
            "speed_error": jnp.linalg.norm(error[:2]),
            "turning_error": abs(error[2]),
            **{f"reward/{name}": x for name, x in state.terms.items()},
        }

    def metadata(self) -> dict[str, Any]:
        return metadata(self.body)

    def render(self, state: State, data: Array) -> np.ndarray:
        """The floor is drawn level, under the feet."""
        qpos = np.array(state.motion.qpos)
        qpos[2] = state.truth.height
        return self._studio.shoot(qpos, Stairs.none(), np.zeros((0, 3)))

    @functools.cached_property
    def _studio(self) -> Any:
        from jaxrl_envs.humanoid.studio import Studio

        return Studio(self.body)

    def _simulate(self, state: State, action: Array) -> State:
        body, drawn, before = self.body, state.conditions, state.truth.posture
        memory, target = self.controller.act(state.memory, action)
        targets = jnp.concatenate([target[None], state.targets[:-1]])
        # A delay of part of a step is the mean of the two targets that would act in it.
        shares = jnp.maximum(1 - abs(np.arange(len(targets), dtype="f4") - drawn.delay), 0)
        target = sum(share * x for share, x in zip(shares, targets, strict=True)) + drawn.offsets
        gains = drawn.strength * body.kp, drawn.strength * body.kd
        drive = Drive(target, *gains, jnp.zeros(body.model.nv))
        motion = self.physics(state.motion, drive, drawn.dynamics, drawn.ground)

        posture = self.kinematics(motion.qpos)
        yaw, shift = yaw_of(posture.rotation), (motion.qpos - state.motion.qpos)[:2]
        travel = jnp.append(shift, wrap(yaw - yaw_of(before.rotation)))
        velocity = along_heading(travel, yaw) / CONTROL_STEP
        velocity += _VELOCITY_SMOOTHING * (state.truth.velocity - velocity)
        drift = velocity - state.command
        drift += _DRIFT_SMOOTHING * (state.truth.drift - drift)
        torque, change = drive.torque(motion, body), action - state.memory.action
        truth = self._truth(motion, posture, drawn, velocity, drift, torque, change, before.feet)
        return state._replace(motion=motion, memory=memory, targets=targets, truth=truth)

    def _truth(
        self,
        motion: Motion,
        posture: Posture,
        drawn: conditions.Conditions,
        velocity: Array,
        drift: Array,
        torque: Array,
        action_change: Array,
        feet_before: Array,
    ) -> rewards.Truth:
        ground, _, _ = drawn.ground.surface(posture.feet[:, 0], posture.feet[:, 1])
        return rewards.Truth(
            posture,
            height=motion.qpos[2] - ground.mean(),
            velocity=velocity,
            drift=drift,
            spin=motion.qvel[3:6],
            angles=motion.qpos[self.body.angles],
            torque=torque,
            action_change=action_change,
            foot_heights=posture.feet[:, 2] - ground,
            foot_speeds=jnp.linalg.norm(posture.feet - feet_before, axis=1) / CONTROL_STEP,
            foot_loads=motion.foot_forces / self.body.weight,
        )

    def _observe(self, key: Key[Array, ""], state: State) -> tuple[State, dict[str, Array]]:
        truth, motion, drawn = state.truth, state.motion, state.conditions
        angles, speeds = truth.angles - drawn.offsets, motion.qvel[self.body.speeds]
        exact = Readings(truth.spin, -truth.posture.rotation[2], angles, speeds)
        errors, scale = uniforms(key, *(x.shape for x in exact)), self.settings.observation_noise
        noisy = (x + scale * most * e for x, most, e in zip(exact, _NOISE, errors, strict=True))
        memory, sensed = self.controller.observe(state.memory, Readings(*noisy), state.command)
        known = critic.observe(motion, truth, drawn, state.stands)
        return state._replace(memory=memory), {SENSORS: sensed, CRITIC_ONLY: known}

    def _fell(self, state: State) -> Array:
        posture, low = state.truth.posture, state.truth.height < self.body.robot.fall_height
        return low | (posture.rotation[2, 2] < 0.5) | posture.tangled
