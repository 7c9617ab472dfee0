"""Redoes the mesh study of "Heat Conduction Control using Deep Q-Learning approach with Physics-Informed
Neural Networks" (its Figure 13) on the rod, with 5, 11, 21 and 41 nodes, and prints two Markdown tables.

    python bench/mesh_study.py build/pinnace

Every mean and standard deviation is that of T(0.5) on the fine grid, over the last 150 of 200 periods.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

ROD = Path(__file__).resolve().parent.parent / "examples" / "rod.yaml"
PAPER_TIMES = {5: "17 min", 11: "2 h 6 min", 21: "11 h 57 min", 41: "89 h 21 min"}
PAPER = ("--preset", "paper", "--time-limit", "1e5")


def compute(pinnace: Path, command: str, problem: Path, name: str, *options: str | Path) -> Any:
    folder = problem.parent / name
    done = subprocess.run(
        [pinnace, command, problem, "-o", folder, "--quiet", *options], capture_output=True, text=True
    )
    if done.returncode > 1:  # 1 is a result that misses its tolerance
        raise SystemExit(done.stderr)
    return json.loads((folder / "summary.json").read_text())


def row(*cells: object) -> str:
    return "| " + " | ".join(map(str, cells)) + " |"


def table(headings: list[str], rows: list[str]) -> str:
    return "\n".join([row(*headings), row(*["---"] * len(headings)), *rows])


def holding(controller: Any) -> tuple[str, str]:
    return f"{controller['mean']:.4f}", f"{controller['std']:.4f}"


def study(pinnace: Path, problem: Path, nodes: int, paper_surrogate: bool) -> tuple[list[str], list[str]]:
    surrogates, policies = [], []
    for preset, options in (("default", ()), ("paper", PAPER)):
        plants: dict[str, tuple[str | Path, ...]] = {"grid": ("--plant", "grid")}
        if preset == "default" or paper_surrogate:
            found = compute(pinnace, "surrogate", problem, preset, *options)
            seconds, error = f"{found['seconds']['train']:.2f} s", f"{found['errors']['T']:.1e}"
            surrogates.append(row(nodes, preset, seconds, PAPER_TIMES[nodes], error))
            plants["surrogate"] = ("--surrogate", problem.parent / preset)
        for plant, choice in plants.items():
            found = compute(pinnace, "learn", problem, "policy", *options, *choice)
            times = f"{found['seconds']['train']:.2f} s", f"{1e6 / found['plant_periods_per_second']:.2f} µs"
            policies.append(
                row(nodes, f"dqn, {preset}", plant, *times, *holding(found["controllers"]["dqn"]))
            )
    policies.append(row(nodes, "bang-bang", "", "", "", *holding(found["controllers"]["bang-bang"])))
    return surrogates, policies


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("pinnace", type=Path, help="the command to time")
    parser.add_argument(
        "--paper-surrogate", action="store_true", help="train the paper's surrogate too, which is slow"
    )
    given = parser.parse_args()
    surrogates, policies = [], []
    for nodes in PAPER_TIMES:
        with tempfile.TemporaryDirectory() as folder:
            problem = Path(folder, "rod.yaml")
            problem.write_text(ROD.read_text().replace("count: 11", f"count: {nodes}"))
            trained, learnt = study(given.pinnace.resolve(), problem, nodes, given.paper_surrogate)
            surrogates += trained
            policies += learnt
    print(table(["nodes", "surrogate", "training", "in the paper", "drift over 200 periods"], surrogates))
    print()
    print(table(["nodes", "controller", "learnt on", "training", "a period", "mean", "std"], policies))


if __name__ == "__main__":
    main()
