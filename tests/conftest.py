import gc
import importlib.metadata
import logging
import os

import pytest

# Set before JAX is imported. The processes that tests start inherit them.
os.environ["JAX_NUM_CPU_DEVICES"] = "4"
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
# The tests compile much and run little. Any XLA_FLAGS, even empty, leave XLA's optimiser on.
if "XLA_FLAGS" not in os.environ:
    os.environ["XLA_FLAGS"] = "--xla_backend_optimization_level=0"
    if importlib.metadata.version("jaxlib").startswith("0.10."):  # Later ones refuse this flag.
        os.environ["XLA_FLAGS"] += " --xla_cpu_use_fusion_emitters=false"
os.environ["XLA_FLAGS"] += " --xla_gpu_deterministic_ops=true"  # Runs are compared to the bit.
os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0.1"
os.environ["PYTHONPATH"] = os.pathsep.join(
    filter(None, [os.path.dirname(__file__), os.environ.get("PYTHONPATH")])
)
gc.set_threshold(200_000)  # Tracing makes many objects and few cycles.


@pytest.fixture(scope="session", autouse=True)
def compilation_cache(tmp_path_factory):
    """One cache for this worker and its child processes, apart from the user's."""
    import jax

    path = os.environ["JAX_COMPILATION_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))
    jax.config.update("jax_compilation_cache_dir", path)


@pytest.fixture(autouse=True)
def plain_logging():
    """A command line takes over the package's warnings, which `caplog` would then miss."""
    logger = logging.getLogger("jaxrl")
    logger.handlers, logger.propagate = [], True


@pytest.fixture
def full_precision():
    """Matrix products in float32, for comparisons that a GPU's TF32 or a TPU's bfloat16 would fail.

    A CPU has it anyway, and asking would only compile everything again.
    """
    import jax

    with jax.default_matmul_precision(None if jax.default_backend() == "cpu" else "highest"):
        yield


@pytest.fixture
def optimized():
    """The variables for a new process that compiles with XLA's optimiser on, as users' do."""
    return os.environ | {"XLA_FLAGS": "--xla_gpu_deterministic_ops=true"}


@pytest.fixture
def four_devices():
    import jax

    if jax.device_count() < 4:
        pytest.skip("needs four devices")
    return jax.devices()[:4]


@pytest.fixture
def cli(tmp_path, monkeypatch, capfd):
    """Runs a command line in this process, from an empty folder."""
    from jaxrl.cli import main
    from support import Result, words

    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        capfd.readouterr()
        result = Result.of(main(words(line)), *capfd.readouterr())
        assert result.status == status, result.err
        return result

    return run
