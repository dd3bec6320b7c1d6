"""Choosing from `uv.lock` the wheels that a node lacks, and downloading them."""

import collections
import json
import shutil
import subprocess
import tempfile
import tomllib
import zipfile
from pathlib import Path
from typing import NamedTuple

from packaging import tags
from packaging.markers import Marker
from packaging.utils import canonicalize_name, parse_wheel_filename

from offline.installing import MANIFEST, ROOT, KitError

NODE_HAS = ("jax", "flax", "optax", "chex", "orbax-checkpoint", "pytest")
WANTED = ({"name": "jaxrl", "extra": ["mujoco"]}, {"name": "pytest-xdist"})
LEFT_OUT = ("av", "box2d", "pygame-ce", "pyopengl")
"""Videos, windows and Box2D do not fit. The tests that need them skip."""

REJAX = ("rejax==0.1.3", "gymnax==0.0.9")
"""Its gymnax is older than ours, so these get a folder of their own."""

TRIMMED = {"mujoco-mjx": ("mujoco/mjx/test_data/", 6.1), "pandas": ("pandas/tests/", 2.9)}
"""Folders that only a package's own tests read, and the MiB that a wheel loses without them."""

_GLIBC = 28  # 2.28, as in Red Hat 8.


class Platform(NamedTuple):
    python: str
    machine: str

    def allows(self, marker):
        environment = {
            "python_version": self.python,
            "python_full_version": f"{self.python}.0",
            "platform_machine": self.machine,
            "platform_system": "Linux",
            "sys_platform": "linux",
            "os_name": "posix",
        }
        return marker is None or Marker(marker).evaluate(environment)

    def names(self):
        versions = [f"_2_{minor}" for minor in range(_GLIBC, 4, -1)] + ["2014", "2010", "1"]
        return [f"manylinux{version}_{self.machine}" for version in versions]

    def tags(self):
        python = tuple(map(int, self.python.split(".")))
        compiled = tags.cpython_tags(python, platforms=self.names())
        return {*compiled, *tags.compatible_tags(python, platforms=self.names())}


class Wheel(NamedTuple):
    name: str
    version: str
    hash: str
    size: int
    """In bytes, once trimmed."""


def choose(node, has=(), added=()):
    """The smallest wheel of each package that we need and the node is not known to have."""
    packages = {
        package["name"]: package
        for package in tomllib.loads((ROOT / "uv.lock").read_text())["package"]
        if any(map(node.allows, package.get("resolution-markers", [None])))
    }
    has, added = ([canonicalize_name(name) for name in names] for names in (has, added))
    if unknown := {*has, *added} - packages.keys():
        raise KitError(f"uv.lock has no package {min(unknown)}")

    def closure(needs, without=()):
        seen, needs = set(), list(needs)
        while needs:
            need = needs.pop()
            if (name := need["name"]) in without or not node.allows(need.get("marker")):
                continue
            groups = packages[name].get("optional-dependencies", {})
            groups = groups | {None: packages[name].get("dependencies", [])}
            for extra in (None, *need.get("extra", ())):
                if (name, extra) not in seen:
                    seen.add((name, extra))
                    needs += groups[extra]
        return {name for name, _ in seen}

    there = closure({"name": name} for name in (*NODE_HAS, *has))
    needed = closure([*WANTED, *({"name": name} for name in added)], {*LEFT_OUT} - {*added})
    return [_smallest(packages[name], node) for name in sorted(needed - there - {"jaxrl"})]


def _smallest(package, node):
    fitting, usable = [], node.tags()
    _, trimmed_mib = TRIMMED.get(package["name"], (None, 0))
    for wheel in package.get("wheels", ()):
        if usable & parse_wheel_filename(wheel["url"].rpartition("/")[2])[-1]:
            size = wheel["size"] - int(trimmed_mib * 2**20)
            fitting.append(Wheel(package["name"], package["version"], wheel["hash"], size))
    if not fitting:
        raise KitError(f"{package['name']} has no wheel for Python {node.python} on {node.machine}")
    return min(fitting, key=lambda wheel: wheel.size)


def tree_size():
    """Of the files that git does not ignore."""
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = _output(command).split("\0")
    return sum(path.stat().st_size for name in names if (path := ROOT / name).is_file())


def trim(path):
    """Rewrites a downloaded wheel without its folder in `TRIMMED`, if it has one."""
    if (name := parse_wheel_filename(path.name)[0]) not in TRIMMED:
        return
    with zipfile.ZipFile(path) as whole:
        kept = [x for x in whole.infolist() if not x.filename.startswith(TRIMMED[name][0])]
        contents = [whole.read(member) for member in kept]
    with zipfile.ZipFile(path, "w") as trimmed:
        for member, content in zip(kept, contents, strict=True):
            trimmed.writestr(member, content)


def _check_room(sizes, most_mib):
    """Says what the tree and wheels of these `sizes` take, or refuses if that is too much."""
    tree, kit = tree_size() / 2**20, sum(sizes.values()) / 2**20
    both = f"the tree ({tree:.1f} MiB) and {len(sizes)} wheels ({kit:.1f} MiB)"
    if tree + kit > most_mib:
        largest = sorted(sizes, key=sizes.get, reverse=True)[:4]
        raise KitError(
            f"{both} pass {most_mib:g} MiB; use --node-has for any of these that it has: "
            + ", ".join(f"{name} ({sizes[name] / 2**20:.1f})" for name in largest)
        )
    return f"{both} take {tree + kit:.1f} of {most_mib:g} MiB"


def pack(folder, node, has, added, most_mib, peers=False):
    wheels = choose(node, has, [*added, "brax"] if peers else added)
    _check_room({wheel.name: wheel.size for wheel in wheels}, most_mib)
    if folder.exists() and any(folder.iterdir()) and not (folder / MANIFEST).exists():
        raise KitError(f"{folder} is not empty, and holds no earlier kit")

    with tempfile.TemporaryDirectory() as scratch:
        pins, fresh = Path(scratch, "requirements.txt"), Path(scratch, "wheels")
        pins.write_text("".join(f"{w.name}=={w.version} --hash={w.hash}\n" for w in wheels))
        command = ["uv", "tool", "run", "pip", "download", "--no-deps", "--only-binary=:all:"]
        command += [f"--python-version={node.python}", *(f"--platform={x}" for x in node.names())]
        _output([*command, "--requirement", pins, "--dest", fresh])
        if peers:
            _output([*command, *REJAX, "--dest", fresh / "rejax"])
        sizes = collections.Counter()
        for path in fresh.rglob("*.whl"):
            trim(path)
            sizes[parse_wheel_filename(path.name)[0]] += path.stat().st_size
        summary = _check_room(sizes, most_mib)
        folder.mkdir(parents=True, exist_ok=True)
        for old in folder.rglob("*.whl"):
            old.unlink()
        shutil.copytree(fresh, folder, dirs_exist_ok=True)
    (folder / MANIFEST).write_text(json.dumps(node._asdict()) + "\n")
    print(f"packed in {folder}: {summary}")


def _output(command):
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    if done.returncode:
        raise KitError(f"{command[0]} failed: {['', *done.stderr.strip().splitlines()][-1]}")
    return done.stdout
