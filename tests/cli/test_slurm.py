"""The GPUs that JAX is told to use under Slurm. Nothing here connects to anything."""

import os
from unittest import mock

import jax
import pytest
from jax._src import distributed

from jaxrl.cli import cluster

TASK = {"JOB_ID": "7", "STEP_NODELIST": "127.0.0.1", "NTASKS": "8", "PROCID": "5", "LOCALID": "1"}
FLAGS = "--coordinator-address 127.0.0.1:9 --num-processes 3 --process-id 2"


@pytest.fixture
def join(monkeypatch):
    """Runs JAX's own `initialize` up to its connection. Gives what that would have used."""

    def run(flags, **variables):
        inherited = ("SLURM_", "OMPI_", "CUDA_VISIBLE", "ROCR_VISIBLE", "JAX_COORD", "JAX_LOCAL")
        environ = {k: v for k, v in os.environ.items() if not k.startswith(inherited)}
        monkeypatch.setattr(os, "environ", environ | variables)
        monkeypatch.setattr(distributed, "global_state", state := distributed.State())
        monkeypatch.setattr(state, "initialize_preemption_sync_manager", lambda: None)
        monkeypatch.setattr(distributed, "_jax", mock.Mock())
        monkeypatch.setattr("jax._src.xla_bridge.backends_are_initialized", lambda: False)
        monkeypatch.setattr(distributed.config, "update", (settings := {}).__setitem__)
        monkeypatch.setattr(jax.config, "update", settings.__setitem__)
        cluster.join_first("train", flags.split())
        gpus = settings.get("jax_cuda_visible_devices", "all")
        return gpus, state.process_id, state.num_processes

    return run


def slurm(visible, tasks, **more):
    variables = TASK | {"STEP_TASKS_PER_NODE": tasks} | more
    seen = {"CUDA_VISIBLE_DEVICES": visible} if visible else {}
    return {f"SLURM_{name}": value for name, value in variables.items()} | seen


SECOND_TASK = {
    "gpus-per-task=1": (slurm("0", "4(x2)", GPUS_PER_TASK="1"), "all"),
    "the same, without cgroups": (slurm("1", "4(x2)", GPUS_PER_TASK="h100:1"), "all"),
    "the same, with gpu-bind=none": (slurm("0,1,2,3", "4(x2)", GPUS_PER_TASK="1"), "1"),
    "the same, with nothing to count": (slurm(None, "4(x2)", GPUS_PER_TASK="1"), "all"),
    "gpus-per-task=2": (slurm("0,1", "2(x4)", GPUS_PER_TASK="2"), "all"),
    "gpu-bind=single:1": (slurm("0", "4(x2)"), "all"),
    "gpus-per-node=4, four tasks": (slurm("4,5,6,7", "4(x2)"), "1"),
    "gpus-per-node=4, two tasks": (slurm("0,1,2,3", "2(x4)"), "2,3"),
    "uneven nodes": (slurm("0,1,2,3", "3(x2),2"), "1"),
    "a whole node, with nothing to count": (slurm(None, "4(x2)"), "1"),
    "the user's choice": (slurm("0,1,2,3", "4(x2)") | {"JAX_LOCAL_DEVICE_IDS": "3"}, "3"),
}


@pytest.mark.parametrize("case", SECOND_TASK)
def test_a_task_takes_its_own_gpus(join, case):
    variables, gpus = SECOND_TASK[case]
    assert join("--distributed", **variables) == (gpus, 5, 8)


def test_a_task_alone_on_its_node_takes_all(join):
    assert join("--distributed", **slurm("0,1,2,3", "1(x8)", LOCALID="0")) == ("all", 5, 8)


def test_flags_override_slurm_but_not_its_gpus(join):
    assert join(FLAGS, **slurm("0", "4(x2)", GPUS_PER_TASK="1")) == ("all", 2, 3)


def test_complete_flags_need_no_detection(join, monkeypatch):
    detect = "jax._src.clusters.ClusterEnv.auto_detect_unset_distributed_params"
    monkeypatch.setattr(detect, pytest.fail)
    assert join(FLAGS) == ("all", 2, 3)
