import pytest


@pytest.mark.parametrize("env", ["CartPole-v1", "gymnasium/Taxi-v4", "worlds:Doors"])
def test_a_sound_environment_is_fit(cli, env):
    result = cli(f"check {env}")
    topics = [line.split()[0] for line in result.out.splitlines()]
    assert {"observations", "actions", "steps", "seeding", "speed", "rendering"} <= set(topics)
    assert result.out.endswith("is fit to train on\n") and not result.err


@pytest.mark.parametrize(
    ("env", "cause"),
    [
        ("odd_worlds:Stray --env-args kind=discrete", "holds 3, which is outside Discrete(3)"),
        ("odd_worlds:DeviceStray --env-args kind=byte", "holds 300"),
        ("odd_worlds:wrapped --env-args by=NormalizeObservation", "NormalizeObservation keeps"),
        ("odd_worlds:Masked --env-args after=late", "give one from reset"),
        ("odd_worlds:Returns --env-args index=1 value=.nan", "the reward is NaN"),
        ("worlds:OldGymStep", "step must return"),
        ("worlds:Faulty", "ValueError: the user's own mistake"),
        ("worlds:GymTarget --env-args prize=1 fail=true", "worlds.py, line"),
        ("CartPol-v1", "did you mean"),
    ],
)
def test_a_fault_is_named_in_one_line(cli, env, cause):
    (line,) = cli(f"check {env}", 2).err.splitlines()
    assert cause in line


@pytest.mark.parametrize(
    ("env", "warning"),
    [
        ("odd_worlds:Unseeded", "runs will not repeat"),
        ("worlds:GymCounter", "no episode ended"),
        ("odd_worlds:wrapped --env-args by=Generous", "Generous changes rewards"),
    ],
)
def test_what_does_not_stop_training_is_a_warning(cli, env, warning):
    assert warning in cli(f"check {env}").out
