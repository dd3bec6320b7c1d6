import pickle

import pytest
import yaml

from jaxrl import UsageError
from jaxrl.runs.store import config as configs
from jaxrl.runs.store import yaml_io

PRESET = {"agent": "ppo", "env": "CartPole-v1"}
TEXT = "learning_rate: 1e-4\ntotal_steps: 1e6\nseed: 010\nenv_args: {g: 1.0e1, wind: no}\n"


def read(tmp_path, content):
    (path := tmp_path / "mine.yaml").write_bytes(content)
    return configs.merge(PRESET, yaml_io.read_mapping(path))


@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode(),
        TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("learning_rate", "Learning-Rate").replace("1e6", "'1.0E6'").encode(),
        f"---\n# é\n{TEXT}...\n".encode(),
    ],
)
def test_files_are_read_as_people_save_them(tmp_path, content):
    config = read(tmp_path, content)
    assert (config.learning_rate, config.total_steps, config.seed) == (0.0001, 1_000_000, 10)
    assert type(config.total_steps) is int
    assert config.env_args == {"g": 10.0, "wind": False}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"total_steps: 1.5", "total_steps must be a whole number"),
        (b"total_steps: 1:30", "total_steps must be a whole number"),
        (b"learning_rate: fast", "learning_rate must be a number"),
        (b"lerning_rate: 1", "did you mean 'learning_rate'"),
        (b"gamma: 0.9\ngamma: 0.8", "line 2: gamma is repeated"),
        (b"gamma: 0.9\nGamma: 0.8", "gamma is given twice"),
        (b"gamma: [0.9\nseed: 1", "line 2"),
        (b"- gamma", "key: value"),
        (b"# caf\xe9", "save it as UTF-8"),
        (b"env: !!python/name:os.getcwd", "line 1"),
        (b"agent: dqn", "agent must be ppo"),
        (b"env_args: 3", "env_args must be a mapping"),
        pytest.param(b"#" * 100_001, "limit of 100 kB", id="large"),
    ],
)
def test_bad_files_get_one_line(tmp_path, content, message):
    with pytest.raises(UsageError, match=message) as error:
        read(tmp_path, content)
    assert "\n" not in str(error.value)


def test_a_written_config_reads_back_the_same_with_any_parser(tmp_path):
    config = configs.merge(PRESET, {"env_args": {"a": "1e-4", "b": [1e-9, "no"], "c": "010"}})
    content = yaml_io.dump(vars(config))
    assert read(tmp_path, content) == config
    assert yaml.safe_load(content)["adam_epsilon"] == 1e-5


def test_arguments_merge_but_leave_with_their_environment():
    file = {"env": "A", "env_args": {"x": 1, "y": 1}}
    assert configs.merge(PRESET, file, {"env_args": {"y": 2}}).env_args == {"x": 1, "y": 2}
    assert configs.merge(PRESET, file, {"env": "A"}).env_args == {"x": 1, "y": 1}
    assert configs.merge(PRESET, file, {"env": "B"}).env_args == {}
    assert configs.merge(PRESET, {"env_args": {"x": 1}}, {"env": "B"}).env_args == {"x": 1}


@pytest.mark.parametrize("name", ["ppo", "ppo-lstm"])
def test_ppo_presets_normalise_and_keep_the_networks_apart(name):
    config = configs.read(configs.preset_path(name))
    assert config.normalize_observations
    assert not config.shared_network


def test_a_config_can_be_pickled_and_hashed():
    config = configs.merge(PRESET, {"env_args": {"x": 1}})
    assert {pickle.loads(pickle.dumps(config))} == {config}
