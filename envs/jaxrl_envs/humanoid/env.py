"""A robot, a task and a simulator, joined into an environment."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from gymnasium.spaces import Box
from jax.typing import ArrayLike
from jaxtyping import Array, Float, Key, PyTree

from jaxrl_envs import device
from jaxrl_envs.humanoid import motors, randomization
from jaxrl_envs.humanoid.body import Body
from jaxrl_envs.humanoid.kinematics import Kinematics, Posture, along_heading, wrap, yaw_of
from jaxrl_envs.humanoid.mjx_physics import mjx_physics
from jaxrl_envs.humanoid.native_physics import native_physics
from jaxrl_envs.humanoid.physics import Drive, Dynamics, Motion
from jaxrl_envs.humanoid.sensors import Sensors
from jaxrl_envs.humanoid.stand import Stand
from jaxrl_envs.humanoid.step import Step
from jaxrl_envs.humanoid.symmetry import joined
from jaxrl_envs.humanoid.task import CONTROL_STEP, Reading, Task
from jaxrl_envs.humanoid.terrain import Stairs
from jaxrl_envs.humanoid.walk import Walk
from jaxrl_envs.protocol import Mirror, Reflection
from jaxrl_envs.support.errors import UsageError

TASKS: dict[str, type[Task]] = {"stand": Stand, "walk": Walk, "step": Step}

_MJX_STEP, _NATIVE_STEP = CONTROL_STEP / 3, 0.001


class State(NamedTuple):
    motion: Motion
    posture: Posture
    dynamics: Dynamics
    upset: randomization.Disturbance
    """Checkpoints know it by this name."""
    action: Float[Array, " J"]
    target: Float[Array, " J"]
    torque: Float[Array, " J"]
    motor_history: Float[Array, "M 10 2"] | None
    goal: PyTree
    terms: dict[str, Array]
    """The last reward, in its weighted parts."""


class Humanoid(device.JaxEnv):
    """Actions are offsets of the PD targets from the standing pose, in radians."""

    frames_per_second = 1 / CONTROL_STEP

    def __init__(self, body: Body, task: Task, native: bool) -> None:
        if body.robot.passive:
            raise UsageError("only the task joystick takes a robot with passive joints")
        self.task, self.body = task, body
        self.kinematics, self.sensors = Kinematics(self.body), Sensors(self.body)
        self.motors, self.motor_joints = None, np.zeros(0, int)
        if task.motors is not None:
            names = [joint.name for joint in body.robot.joints]
            self.motors, self.motor_joints = motors.load(task.motors, names)
        simulator, step = (native_physics, _NATIVE_STEP) if native else (mjx_physics, _MJX_STEP)
        seconds = CONTROL_STEP if self.motors is None else motors.PERIOD
        self.physics = simulator(self.body, seconds, task.physics_step or step)

        signs = task.MIRROR_SIGNS
        seen = joined(self.sensors.reflection, Reflection(range(len(signs)), signs))
        self.mirror = Mirror(seen, self.body.reflection)
        self.observation_space = Box(-np.inf, np.inf, (len(seen.signs),))
        self.action_space = Box(-np.inf, np.inf, self.body.pose.shape)
        self.outcomes = ("fell", *task.OUTCOMES)

    def make_data(self, key: Key[Array, ""]) -> Float[Array, ""]:
        """The progress of training, for the task's curriculum."""
        return jnp.ones(())

    def refresh(self, key: Key[Array, ""], progress: Array, data: Array) -> Float[Array, ""]:
        return progress

    def reset(self, key: Key[Array, ""], data: Array) -> tuple[State, Array]:
        body_key, task_key, noise_key = jax.random.split(key, 3)
        qpos, dynamics, disturbance = randomization.draw_start(body_key, self.body, self.task)
        posture = self.kinematics(qpos)
        lift = qpos[2] - posture.lowest
        posture = posture._replace(feet=posture.feet.at[:, 2].add(lift), lowest=qpos[2])
        rest, zeros = jnp.zeros(len(qpos) - 1), jnp.zeros_like(self.body.pose)
        history = jnp.zeros((len(self.motor_joints), motors.HISTORY, 2))
        state = State(
            Motion(qpos.at[2].add(lift), rest, rest, jnp.zeros(2)),
            posture,
            dynamics,
            disturbance,
            action=zeros,
            target=jnp.asarray(self.body.pose),
            torque=zeros,
            motor_history=history if history.size else None,
            goal=self.task.begin(task_key, posture, data),
            terms=dict.fromkeys(self.task.rewards, jnp.zeros(())),
        )
        return state, self.observe(noise_key, state)

    def step(self, key: Key[Array, ""], state: State, action: Array, data: Array) -> device.Step:
        body_key, task_key, noise_key = jax.random.split(key, 3)
        task, before = self.task, state
        target = self.body.pose + action + task.action_smoothing * (state.action - action)
        disturbance, drive = randomization.disturb(body_key, state.upset, target, self.body, task)
        state = state._replace(upset=disturbance, action=action, target=target)
        state = self._simulate(state, drive)
        reading = self._read(before, state)
        goal = task.advance(task_key, state.goal, reading)
        terms = {name: task.rewards[name] * x for name, x in task.terms(goal, reading).items()}
        state = state._replace(goal=goal, terms=terms)
        ended = self._fell(state) | task.is_lost(goal)
        return state, self.observe(noise_key, state), sum(terms.values()), ended, False

    def observe(self, key: Key[Array, ""], state: State) -> Float[Array, " D"]:
        motion, posture = state.motion, state.posture
        felt = self.sensors.read(key, motion, posture, state.torque, self.task.observation_noise)
        return jnp.concatenate([felt, self.task.observe(state.goal, motion.qpos[:3], posture)])

    def measure(self, state: State) -> dict[str, ArrayLike]:
        terms = {f"reward/{name}": x for name, x in state.terms.items()}
        return {"fell": self._fell(state), **terms, **self.task.outcomes(state.goal)}

    def render(self, state: State, data: Array) -> np.ndarray:
        stairs = self.task.stairs(state.goal) or Stairs.none()
        return self._studio.shoot(state.motion.qpos, stairs, self.task.markers(state.goal))

    @functools.cached_property
    def _studio(self) -> Any:
        from jaxrl_envs.humanoid.studio import Studio

        return Studio(self.body)

    def _simulate(self, state: State, drive: Drive) -> State:
        dynamics = state.dynamics._replace(damping=state.dynamics.damping + state.upset.drag)
        stairs, driven = self.task.stairs(state.goal), self.motor_joints
        motion, history = state.motion, state.motor_history

        def tick(_: Array, carry: tuple[Motion, Array]) -> tuple[Motion, Array]:
            assert self.motors is not None
            motion, history = carry
            command = drive.torque(motion, self.body)[driven]
            history = motors.remember(history, command, motion.qvel[6 + driven])
            force = drive.force.at[6 + driven].add(self.motors.torque(history) - command)
            return self.physics(motion, drive._replace(force=force), dynamics, stairs), history

        if self.motors is None:
            motion = self.physics(motion, drive, dynamics, stairs)
        else:
            ticks = round(CONTROL_STEP / motors.PERIOD)
            motion, history = jax.lax.fori_loop(0, ticks, tick, (motion, history))
        posture, torque = self.kinematics(motion.qpos), drive.torque(motion, self.body)
        return state._replace(motion=motion, posture=posture, torque=torque, motor_history=history)

    def _read(self, before: State, after: State) -> Reading:
        motion, posture = after.motion, after.posture
        yaw, shift = yaw_of(posture.rotation), (motion.qpos - before.motion.qpos)[:2]
        travel = jnp.append(shift, wrap(yaw - yaw_of(before.posture.rotation)))
        return Reading(
            position=motion.qpos[:3],
            posture=posture,
            height_error=self._height(after) - self.body.robot.height,
            velocity=along_heading(travel, yaw) / CONTROL_STEP,
            angular_velocity=motion.qvel[3:6],
            acceleration=(motion.qvel - before.motion.qvel)[:3] / CONTROL_STEP,
            joint_offsets=motion.qpos[7:] - self.body.pose,
            torque=after.torque,
            torque_change=after.torque - before.torque,
            target_change=after.target - before.target,
            foot_speeds=jnp.linalg.norm(posture.feet - before.posture.feet, axis=1) / CONTROL_STEP,
            foot_loads=motion.foot_forces / self.body.weight,
        )

    def _height(self, state: State) -> Array:
        """Of the root, above the ground under the lower foot."""
        stairs = self.task.stairs(state.goal) or Stairs.none()
        return state.motion.qpos[2] - stairs.height(state.posture.feet[:, 0]).min()

    def _fell(self, state: State) -> Array:
        toppled = state.posture.rotation[2, 2] < 0.5
        return (self._height(state) < self.body.robot.fall_height) | toppled | state.posture.tangled
