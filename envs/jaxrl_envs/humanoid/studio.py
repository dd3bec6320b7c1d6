"""Pictures of a robot at its task."""

import numpy as np
from jax.typing import ArrayLike

from jaxrl_envs.drawing.mujoco import Camera
from jaxrl_envs.humanoid.body import Body
from jaxrl_envs.humanoid.engine import mujoco
from jaxrl_envs.humanoid.scene import place_ground, scene
from jaxrl_envs.humanoid.terrain import NUM_STAIRS, Stairs

_MARKER_COLORS = [0.1, 0.75, 0.3, 1], [0.95, 0.8, 0.1, 1]


class Studio:
    """A camera that follows the robot over a tiled floor, and marks its next two targets."""

    def __init__(self, body: Body) -> None:
        spec, textures, patterns = scene(body), mujoco.mjtTexture, mujoco.mjtBuiltin
        sky = {"rgb1": [0.55, 0.7, 0.88], "rgb2": [0.95, 0.96, 0.98], "width": 64, "height": 384}
        spec.add_texture(type=textures.mjTEXTURE_SKYBOX, builtin=patterns.mjBUILTIN_GRADIENT, **sky)
        tiles = {"rgb1": [0.42, 0.5, 0.58], "rgb2": [0.5, 0.58, 0.66], "width": 256, "height": 256}
        spec.add_texture(
            name="/tiles", type=textures.mjTEXTURE_2D, builtin=patterns.mjBUILTIN_CHECKER, **tiles
        )
        material = spec.add_material(name="/tiles", texrepeat=[2, 2], texuniform=True)
        material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = "/tiles"
        floor = spec.geom("/floor")
        floor.material, floor.size = material.name, [20, 20, 40]
        for color in _MARKER_COLORS:
            marker = spec.worldbody.add_body(mocap=True)
            marker.add_geom(type=mujoco.mjtGeom.mjGEOM_CYLINDER, size=[0.05, 0.004, 0], rgba=color)
        sun = mujoco.mjtLightType.mjLIGHT_DIRECTIONAL
        spec.worldbody.add_light(type=sun, dir=[-0.2, 0.4, -1], diffuse=[0.45] * 3)
        spec.visual.headlight.ambient, spec.visual.headlight.diffuse = [0.35] * 3, [0.3] * 3
        spec.visual.quality.numslices, spec.visual.quality.numstacks = 16, 10
        spec.stat.extent = 2.0
        self.camera = Camera(spec.compile())
        view = self.camera.view
        view.distance, view.azimuth, view.elevation = 3.2 * body.robot.height, 105, -12

    def shoot(self, qpos: ArrayLike, stairs: Stairs, markers: ArrayLike) -> np.ndarray:
        qpos, markers, places = np.asarray(qpos), np.asarray(markers), self.camera.data.mocap_pos
        places[: NUM_STAIRS + 1] = place_ground(stairs)
        places[NUM_STAIRS + 1 :] = 0, 0, -10
        places[NUM_STAIRS + 1 :][: len(markers)] = markers
        self.camera.view.lookat = qpos[:3] - (0, 0, 0.05)
        return self.camera.shoot(qpos)
