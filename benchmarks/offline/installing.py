"""Unpacking the wheels beside a node's own packages, with the standard library alone."""

import importlib.metadata
import json
import platform
import tomllib
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MANIFEST = "platform.json"


class KitError(Exception):
    """What the user can mend, in one line."""


def install(wheels, site):
    """Unpacks into `site` those `wheels` whose packages the node lacks.

    Returns the folders to import from, and the versions of the node's packages that were used in
    place of a wheel.
    """
    if not (wheels / MANIFEST).exists():
        raise KitError(f"no kit in {wheels}; run `kit.py pack` on a machine with a network")
    packed = json.loads((wheels / MANIFEST).read_text())
    here = {"python": ".".join(platform.python_version_tuple()[:2]), "machine": platform.machine()}
    if packed != here:
        flags = [" ".join(f"--{name} {x}" for name, x in one.items()) for one in (packed, here)]
        raise KitError("the kit was packed with {}, but this node needs {}".format(*flags))

    kept = {}
    for wheel in sorted(wheels.glob("*.whl")):
        name = wheel.name.partition("-")[0]
        try:
            kept[name] = importlib.metadata.version(name)
        except importlib.metadata.PackageNotFoundError:
            _unpack(wheel, site)

    # Our own code is imported from the tree, so an edit needs no new kit.
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    (record := site / f"jaxrl-{version}.dist-info").mkdir(parents=True)
    (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: jaxrl\nVersion: {version}\n")
    return [str(folder) for folder in (ROOT, ROOT / "envs", site)], kept


def install_peers(wheels, site):
    """Unpacks each subfolder of `wheels` apart. Returns the folder of each peer."""
    for wheel in (found := list(wheels.glob("*/*.whl"))):
        _unpack(wheel, site / wheel.parent.name)
    return {wheel.parent.name: str(site / wheel.parent.name) for wheel in found}


def _unpack(wheel, site):
    try:
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(site)
    except zipfile.BadZipFile:
        raise KitError(f"{wheel} is damaged; copy or pack it again") from None
