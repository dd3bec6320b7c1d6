"""Reading a CSV log of a robot's motors."""

import csv
import math
from pathlib import Path

import numpy as np

from jaxrl_envs import UsageError
from jaxrl_envs.episodes import LIMIT
from jaxrl_envs.humanoid.motor_fit import Log
from jaxrl_envs.support.files import accessing

_MAX_BYTES = 200_000_000
_KINDS = ("command", "velocity", "torque")


def read(path: Path) -> tuple[list[str], Log]:
    """The joints that have a `JOINT_command` column, and their log. Other columns are ignored."""
    with accessing(path, "read"):
        if path.stat().st_size > _MAX_BYTES:
            raise UsageError(f"{path} is larger than {_MAX_BYTES // 10**6} MB")
        try:
            with path.open(encoding="utf-8-sig", newline="") as file:
                delimiter = max(",;\t", key=file.readline().count)
                file.seek(0)
                rows = csv.reader(file, delimiter=delimiter, skipinitialspace=True)
                filled = (row for row in rows if "".join(row).strip())
                header = [name.strip().lower() for name in next(filled, [])]
                joints, columns = _columns(header, path)
                table = np.array(
                    [_numbers(row, header, columns, f"{path}:{rows.line_num}") for row in filled]
                )
        except (UnicodeDecodeError, csv.Error) as error:
            raise UsageError(f"{path} is not a UTF-8 CSV file: {error}") from None
    if len(table) < 2:
        raise UsageError(f"{path} has fewer than two rows of numbers")
    time = table[:, 0]
    if len(stuck := np.flatnonzero(np.diff(time) <= 0)):
        raise UsageError(f"{path}: time must increase, but does not after {time[stuck[0]]:g}")
    return joints, Log(time, *np.split(table[:, 1:], len(_KINDS), axis=1))


def _columns(header: list[str], path: Path) -> tuple[list[str], list[int]]:
    joints = [name.removesuffix("_command") for name in header if name.endswith("_command")]
    wanted = ["time", *(f"{joint}_{kind}" for kind in _KINDS for joint in joints or ["JOINT"])]
    for name in wanted:
        if (count := header.count(name)) != 1:
            raise UsageError(f"{path} needs one column named {name} in its first row, not {count}")
    return joints, [header.index(name) for name in wanted]


def _numbers(row: list[str], header: list[str], columns: list[int], where: str) -> np.ndarray:
    if len(row) != len(header):
        raise UsageError(f"{where} has {len(row)} values, and the header has {len(header)}")
    numbers = np.empty(len(columns))
    for i, column in enumerate(columns):
        try:
            numbers[i] = float(row[column])
        except ValueError:
            numbers[i] = math.nan
        if not abs(numbers[i]) < LIMIT:
            raise UsageError(f"{where}: {header[column]} must be a number, not {row[column]!r:.40}")
    return numbers
