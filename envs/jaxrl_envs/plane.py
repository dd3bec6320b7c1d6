"""Vectors in the plane. Each coordinate is an array of its own, which compiles to SIMD code."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Vector:
    x: Any
    y: Any

    @classmethod
    def at(cls, angle: Array) -> "Vector":
        return cls(jnp.cos(angle), jnp.sin(angle))

    def __add__(self, other: "Vector") -> "Vector":
        return Vector(self.x + other.x, self.y + other.y)

    def __sub__(self, other: "Vector") -> "Vector":
        return Vector(self.x - other.x, self.y - other.y)

    def __mul__(self, factor: Any) -> "Vector":
        return Vector(self.x * factor, self.y * factor)

    def __truediv__(self, divisor: Any) -> "Vector":
        return self * (1 / divisor)

    def __getitem__(self, index: Any) -> "Vector":
        return Vector(self.x[index], self.y[index])

    def dot(self, other: "Vector") -> Array:
        return self.x * other.x + self.y * other.y

    def cross(self, other: "Vector") -> Array:
        return self.x * other.y - self.y * other.x

    @property
    def norm(self) -> Array:
        return jnp.sqrt(self.dot(self))

    @property
    def left(self) -> "Vector":
        """A quarter turn anticlockwise."""
        return Vector(-self.y, self.x)

    def from_frame(self, right: "Vector") -> "Vector":
        """In the world's coordinates, of a vector given in a frame whose x axis is `right`."""
        return right * self.x + right.left * self.y

    def in_frame(self, right: "Vector") -> "Vector":
        """The inverse of `from_frame`."""
        return Vector(right.dot(self), right.cross(self))
