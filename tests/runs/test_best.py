import numpy as np

from jaxrl.runs.store.best import Best, best_checkpoints
from jaxrl.runs.store.folder import RunFolder


def test_each_seed_keeps_its_own_best_across_restarts(tmp_path):
    folder = RunFolder(tmp_path)
    # Step 20 comes twice, as it does after a crash.
    for step, returns in [(10, [5, 1, 2]), (20, [3, 4, 2]), (20, [3, 4, 2]), (30, [0, 0, 0])]:
        best = Best(folder)
        best.offer(step, np.float32(returns), {"w": np.full((3, 2), step)})
        best.save()
    saved = best_checkpoints(folder).newest("policy")
    assert saved.parts["policy"]["w"].tolist() == [[10, 10], [20, 20], [20, 20]]
    assert saved.notes == {"returns": [5, 4, 2], "steps": [10, 20, 20]}
    assert best_checkpoints(folder).steps() == [20]
