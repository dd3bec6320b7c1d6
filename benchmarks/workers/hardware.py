"""Prints what this machine is, as JSON."""

import json
import platform
import re
from pathlib import Path

import jax
import psutil
import work

cpuinfo = Path("/proc/cpuinfo")
model = cpuinfo.exists() and re.search(r"model name\s*: (.*)", cpuinfo.read_text())
facts = {
    "backend": jax.default_backend(),
    "devices": [device.device_kind for device in jax.devices()],
    "processor": model[1] if model else platform.processor() or platform.machine(),
    "cores": work.CORES,
    "memory_gb": round(psutil.virtual_memory().total / 1e9),
    "python": platform.python_version(),
    "jax": jax.__version__,
}
print(json.dumps(facts))
