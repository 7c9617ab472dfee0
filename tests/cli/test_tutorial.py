"""The tutorial's commands, as printed."""

import os
import re

from command import BUILD, ROOT, run


def test_the_tutorial_runs_and_its_feedback_law_rejects_a_disturbance() -> None:
    page = (ROOT / "docs/tutorial.md").read_text()
    script = "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL))
    printed = run("bash", "-ec", script, env={**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}"}).stdout
    assert "\nverified: " in printed
    assert printed.endswith(re.findall(r"```text\n(.*?)```", page, re.DOTALL)[-1])
    planned, with_feedback = map(float, re.findall(r"\d\.\d+", printed.splitlines()[-1]))
    assert with_feedback < planned / 5
