import gc
import importlib.metadata
import os

import pytest

# Set before JAX is imported. The processes that tests start inherit them.
os.environ["JAX_NUM_CPU_DEVICES"] = "4"
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
os.environ["JAX_DEFAULT_MATMUL_PRECISION"] = "highest"
# The tests compile much and run little.
os.environ["XLA_FLAGS"] = "--xla_backend_optimization_level=0"
if importlib.metadata.version("jaxlib").startswith("0.10."):  # Later ones refuse this flag.
    os.environ["XLA_FLAGS"] += " --xla_cpu_use_fusion_emitters=false"
os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0.1"
os.environ["PYTHONPATH"] = os.path.dirname(__file__)
gc.set_threshold(200_000)  # Tracing makes many objects and few cycles.


@pytest.fixture(scope="session", autouse=True)
def compilation_cache(tmp_path_factory):
    """One cache for this worker and its child processes, apart from the user's."""
    import jax

    path = os.environ["JAX_COMPILATION_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))
    jax.config.update("jax_compilation_cache_dir", path)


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
        result = Result(main(words(line)), *capfd.readouterr())
        assert result.status == status, result.err
        return result

    return run
