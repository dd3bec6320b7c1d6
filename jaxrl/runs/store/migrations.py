"""What an older format means today. Opening a run migrates what is read, and writes nothing."""

from typing import Any

import numpy as np

from jaxrl.runs.store.arrays import Arrays

FORMAT_VERSION = 2

SETTINGS = {"image_layout": "as-given", "late_masks": False}
"""Settings that format 1 lacks, with the values that do as it did."""

PRESETS: dict[str, dict[str, Any]] = {
    "iqn": {"total_steps": 150_000, "replay_size": 100_000, "prioritized": False},
    "world-model": {"model_coef": 1.0},
}
"""The settings that presets have changed since format 1, as they were then."""

_EPSILON = np.float32(1e-8)
"""Format 1 added this to a normaliser's variance at each use."""


def settings(stored: dict[Any, Any], version: int) -> dict[Any, Any]:
    return SETTINGS | stored if version == 1 else stored


def arrays(stored: Arrays, version: int) -> Arrays:
    if version > 1:
        return stored
    variances = (name for name in stored if "moments" in name and name.endswith(".variance"))
    return stored | {name: np.asarray(stored[name] + _EPSILON) for name in variances}
