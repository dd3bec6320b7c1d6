"""XLA's GPU compiler, given the description of a card in place of the card.

This uses private parts of JAX, so the scripts that import it pin JAX's version.
"""

import json
import sys
import time
from pathlib import Path

import counting
import jax
from jax._src import xla_bridge
from jax._src.interpreters import mlir

H100 = """
platform_name: "CUDA"
device_description_str: "NVIDIA H100 80GB HBM3"
dnn_version_info { major: 9 minor: 10 }
gpu_device_info {
  cuda_compute_capability { major: 9 feature_extension: ACCELERATED_FEATURES }
  core_count: 132  fpus_per_core: 128  clock_rate_ghz: 1.98
  device_memory_size: 84942979072  memory_bandwidth: 3352320000000  l2_cache_size: 52428800
  threads_per_warp: 32  threads_per_block_limit: 1024  threads_per_core_limit: 2048
  thread_dim_limit_x: 1024  thread_dim_limit_y: 1024  thread_dim_limit_z: 64
  block_dim_limit_x: 2147483647  block_dim_limit_y: 65535  block_dim_limit_z: 65535
  shared_memory_per_block: 49152  shared_memory_per_block_optin: 232448
  shared_memory_per_core: 233472
  registers_per_block_limit: 65536  registers_per_core_limit: 65536
  driver_version: "13.0.0"  runtime_version: "13.0.0"  compile_time_toolkit_version: "13.0.0"
  dnn_version: "9.10.0"  cub_version: "3.1.2"
}
"""


def compile_for_h100(jitted, *arguments):
    """Only the shapes of `arguments` matter."""
    xla_bridge._discover_and_register_pjrt_plugins()
    topology = xla_bridge._topology_factories["cuda"]("", target_config=H100, topology="1x1x1")
    sharding = jax.sharding.SingleDeviceSharding(topology._make_compile_only_devices()[0])
    # Lowering a callback asks for the running back end, but needs nothing of it on a GPU.
    mlir.ModuleContext.get_backend = lambda self, optional=False: self.backend
    shapes = jax.eval_shape(lambda x: x, arguments)
    shapes = jax.tree.map(lambda x: x.update(sharding=sharding), shapes)
    lowered = jitted.lower(*shapes)
    lowered._lowering.compile_args["host_callbacks"] = []  # The program keeps its calls to them.
    # CUB asks a real card how much memory its sort needs. XLA's own sort counts as one launch.
    return lowered.compile({"xla_gpu_enable_cub_radix_sort": False})


def serve(**programs):
    """Compiles the `(jitted, *arguments)` that the command line names, and prints its counts."""
    name, settings, text_file = sys.argv[1], json.loads(sys.argv[2]), Path(sys.argv[3])
    began = time.perf_counter()
    compiled = compile_for_h100(*programs[name](**settings))
    seconds, use = time.perf_counter() - began, compiled.memory_analysis()
    text_file.write_text(text := compiled.as_text())
    size = use.argument_size_in_bytes + use.output_size_in_bytes - use.alias_size_in_bytes
    facts = {"gigabytes": (size + use.temp_size_in_bytes) / 1e9, "seconds": seconds}
    print(json.dumps(counting.count(text)._asdict() | facts))
