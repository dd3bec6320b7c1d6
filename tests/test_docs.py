import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
EXAMPLES = [
    pytest.param(code, id=f"{page.name}-{number}")
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    for number, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
]


@pytest.mark.parametrize("code", EXAMPLES)
def test_examples_train(code):
    names = {"__name__": __name__}
    exec(code, names)
    if "scores" in names:
        assert (names["scores"] > 50).all()  # A random policy has 22.
    elif "fitness" in names:
        assert names["fitness"].mean() > 0.5  # Random genes have 0.
    elif "solution" in names:
        assert code.split("# ... ")[1] in names["solution"].code
    else:
        assert names["state"].clock.iteration > 0
