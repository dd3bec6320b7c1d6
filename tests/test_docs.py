import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
EXAMPLES = [
    pytest.param(code, id=f"{page.name}-{number}")
    for page in PAGES
    for number, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
]


@pytest.mark.slow
@pytest.mark.parametrize("code", EXAMPLES)
def test_examples_train(code, cli, monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    for name in re.findall(r"(?m)^import (mlflow|optuna)", code):
        pytest.importorskip(name)
    if "policy.onnx" in code:
        pytest.importorskip("jax2onnx")
        cli("export pretrained/world-model --out policy.onnx")
    names = {"__name__": __name__}
    exec(code, names)
    if "scores" in names:
        assert (names["scores"] > 50).all()  # A random policy has 22.
    elif "fitness" in names:
        assert names["fitness"].mean() > 0.5  # Random genes have 0.
    elif "solution" in names:
        assert code.split("# ... ")[1] in names["solution"].code
    elif "tracked" in names:
        client, name = names["mlflow"].MlflowClient(), names["tracked"].info.run_id
        logged = [(x.step, x.value) for x in client.get_metric_history(name, "loss")]
        assert logged == [(row["step"], row["loss"]) for row in names["run"].metrics] != []
    elif "study" in names:
        assert [trial.state.name for trial in names["study"].trials] == ["COMPLETE", "PRUNED"]
        assert names["study"].best_value > 50
    else:
        assert names["state"].clock.iteration > 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text()):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", x).lower().replace(" ", "-") for x in titles
            ], link
