"""Optimal control of differential equations that are stated as formulas.

A problem is a path, the name of a built-in example, YAML text or a dict. Options are the command's, with
underscores for hyphens: `solve("heat.yaml", tol=1e-4, time_limit=60)`.
"""

import ctypes
from typing import TYPE_CHECKING

from ._compute import Constants, Listener, Option, Problem, Progress, compute, opened
from ._library import Error, InputError, MachineError, checked, decode, lib, strings
from ._result import Path, Result, folder_of, load

if TYPE_CHECKING:
    from ._environment import Environment

__all__ = [
    "Error",
    "InputError",
    "MachineError",
    "Progress",
    "Result",
    "env",
    "example",
    "examples",
    "explain",
    "export",
    "learn",
    "load",
    "simulate",
    "solve",
    "surrogate",
]
__version__: str = decode(lib.pinnace_version())


def solve(problem: Problem, *, set: Constants = None, progress: Listener = None, **options: Option) -> Result:
    """Finds the state, control and adjoint, and checks them. `set` overrides constants."""
    return compute("solve", problem, set, progress, options)


def simulate(
    problem: Problem, *, set: Constants = None, progress: Listener = None, **options: Option
) -> Result:
    """Runs the equations under the control in the CSV file `control`, or under none."""
    return compute("simulate", problem, set, progress, options)


def surrogate(
    problem: Problem, *, set: Constants = None, progress: Listener = None, **options: Option
) -> Result:
    """Trains a network that predicts the plant one period ahead, and checks it."""
    return compute("surrogate", problem, set, progress, options)


def learn(problem: Problem, *, set: Constants = None, progress: Listener = None, **options: Option) -> Result:
    """Learns a feedback policy, and scores it on the grid. `surrogate` may be one's result or folder."""
    return compute("learn", problem, set, progress, options)


def env(problem: Problem, *, set: Constants = None, surrogate: Result | Path | None = None) -> "Environment":
    """The plant as a Gymnasium environment: on the grid, or on a surrogate's result or folder."""
    from ._environment import Environment

    if isinstance(surrogate, Result):
        with folder_of(surrogate) as folder:
            return env(problem, set=set, surrogate=folder)
    with opened(problem, set) as handle:
        return Environment(handle, surrogate)


def explain(problem: Problem, *, set: Constants = None) -> str:
    """The problem as understood, and its optimality system."""
    with opened(problem, set) as handle:
        text = checked(lib.pinnace_explain, handle)
    try:
        return decode(ctypes.string_at(text))
    finally:
        lib.free(text)


def export(result: Result | Path, folder: Path, name: str) -> None:
    """Writes a result, or the one in a folder, as plain C."""
    (result if isinstance(result, Result) else load(result)).export(folder, name)


def examples() -> list[str]:
    """The names of the built-in problems."""
    return [
        name.removesuffix(".yaml") for name in strings(lib.pinnace_example_name) if name.endswith(".yaml")
    ]


def example(name: str) -> str:
    """The text of a built-in problem, or of a table that one reads."""
    return decode(checked(lib.pinnace_example_text, name.encode()))
