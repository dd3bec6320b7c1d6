"""Installs the committed tree as a wheel and from git, in clean environments, and uses each."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parent.parent.resolve()
PROBLEM = {
    "function_name": "double",
    "test_cases": [[x, 2 * x] for x in (3, -4, 10, 0, 7, 21, -9, 100)],
}


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return done.stdout


def check(python, source):
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        run(python, "-m", "venv", "venv", cwd=home)
        pip, jaxrl = home / "venv/bin/pip", home / "venv/bin/jaxrl"
        run(pip, "install", "--quiet", source, cwd=home)
        run(jaxrl, "train", "ppo", "--out", "run", cwd=home)
        scores = [
            json.loads(run(jaxrl, "eval", which, "--json", cwd=home))["return_mean"]
            for which in ("run", "pretrained/world-model")
        ]
        (home / "problems.json").write_text(json.dumps([PROBLEM]))
        (solution,) = json.loads(run(jaxrl, "solve", "problems.json", "--json", cwd=home))
        found = json.loads((home / "run/run.json").read_text())["versions"]
    versions = ", ".join(f"{name} {found[name]}" for name in ("python", "jax", "orbax-checkpoint"))
    code = solution["code"] and solution["code"].splitlines()[-1].strip()
    kind = "git" if source.startswith("git+") else "a wheel"
    print(f"| {versions} | {kind} | {scores[0]:.0f} | {scores[1]:.0f} | `{code}` |")
    return scores[0] >= 475 and scores[1] >= 200 and code is not None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pythons", nargs="*", default=[sys.executable], help="interpreters")
    pythons = parser.parse_args().pythons
    with tempfile.TemporaryDirectory() as folder:
        run("git", "clone", "--quiet", ROOT, "tree", cwd=folder)
        run("uv", "build", "--wheel", "--out-dir", ".", "tree", cwd=folder)
        sources = [*map(str, Path(folder).glob("*.whl")), f"git+{ROOT.as_uri()}"]
        print("| With | From | `ppo` | `pretrained/world-model` | `solve` |\n|---|---|---|---|---|")
        passed = [check(python, source) for python in pythons for source in sources]
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())
