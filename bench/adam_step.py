"""Times one Adam step of `--preset paper` on heat-reach, beside the same step in JAX.

    python bench/adam_step.py build/pinnace

Needs jax. Both sides use every core that the process may run on; `taskset` limits them alike.
"""

import itertools
import json
import math
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.example_libraries import optimizers
from turns import along, parser_for, take_turns

PROBLEM = Path(__file__).resolve().parent.parent / "examples" / "heat-reach.yaml"
HEIGHT = 2 * (math.exp(-(math.pi**2)) + 2 * math.pi) / (math.pi + 4 * math.pi**3)
WIDTH = 100
POINTS = 1000
WARM_UP_STEPS = 5

Branch = list[tuple[jax.Array, jax.Array]]


def new_branch(random: np.random.Generator, fan_in: int, hidden_layers: int) -> Branch:
    sizes = [fan_in] + [WIDTH] * hidden_layers + [1]
    return [
        (jnp.asarray(random.normal(0, math.sqrt(2 / (m + n)), (m, n)), jnp.float32), jnp.zeros(n))
        for m, n in itertools.pairwise(sizes)
    ]


def fields(branches: list[Branch], points: jax.Array) -> jax.Array:
    """The columns y, u and the adjoint. Each branch reads the fields before it and the last hidden layer."""
    found: list[jax.Array] = []
    hidden = points
    for *layers, (last_weights, last_bias) in branches:
        hidden = jnp.hstack([*found, hidden])
        for weights, bias in layers:
            hidden = jax.nn.elu(hidden @ weights + bias)
        found.append(hidden @ last_weights + last_bias)
    return jnp.hstack(found)


def loss(branches: list[Branch], inside: jax.Array, edges: jax.Array) -> jax.Array:
    def network(points: jax.Array) -> jax.Array:
        return fields(branches, points)

    _, u, adjoint = network(inside).T
    y_t, _, adjoint_t = along(0, network)(inside).T
    y_xx, _, adjoint_xx = along(1, along(1, network))(inside).T
    residuals = jnp.stack([y_t - y_xx - u, adjoint_t + adjoint_xx, 2 * u + adjoint])

    walls = network(jnp.column_stack([edges[:2].ravel(), jnp.repeat(jnp.arange(2.0), POINTS)]))
    ends = network(jnp.column_stack([jnp.repeat(jnp.arange(2.0), POINTS), edges[2:].ravel()]))
    targets = jnp.concatenate([jnp.zeros(POINTS), HEIGHT * jnp.sin(jnp.pi * edges[3])])
    conditions = jnp.stack([walls[:, 0], walls[:, 2], ends[:, 0] - targets])
    return (0.1 * jnp.sum(residuals**2) + jnp.sum(conditions**2)) / POINTS


START, UPDATE, WEIGHTS_OF = optimizers.adam(1e-3)


@jax.jit
def adam_step(step: int, state: Any, inside: jax.Array, edges: jax.Array) -> Any:
    return UPDATE(step, jax.grad(loss)(WEIGHTS_OF(state), inside, edges), state)


def jax_seconds_a_step(steps: int) -> float:
    random = np.random.default_rng(0)
    branches = [new_branch(random, 2, 5), new_branch(random, WIDTH + 1, 3), new_branch(random, WIDTH + 2, 2)]
    state = START(branches)
    finished = []
    for numbers in (
        range(WARM_UP_STEPS),
        range(WARM_UP_STEPS, WARM_UP_STEPS + steps),
    ):  # the first steps compile
        for step in numbers:
            inside, edges = random.random((POINTS, 2), np.float32), random.random((4, POINTS), np.float32)
            state = adam_step(step, state, inside, edges)
        WEIGHTS_OF(state)[0][0][0].block_until_ready()
        finished.append(time.perf_counter())
    return (finished[1] - finished[0]) / steps


def pinnace_seconds_a_step(command: Path, device: str, steps: int) -> float:
    """By the difference between two runs, so that set-up is left out as JAX's compiling is."""
    seconds = []
    for count in (WARM_UP_STEPS, WARM_UP_STEPS + steps):
        with tempfile.TemporaryDirectory() as folder:
            options = [
                "--preset",
                "paper",
                "--iterations",
                str(count),
                "--no-check",
                "--quiet",
                "--device",
                device,
            ]
            subprocess.run(
                [command, "solve", PROBLEM, "-o", folder, *options], check=True, stdout=subprocess.DEVNULL
            )
            seconds.append(float(json.loads(Path(folder, "summary.json").read_text())["seconds"]["train"]))
    return (seconds[1] - seconds[0]) / steps


def main() -> None:
    arguments = parser_for(__doc__, steps=60).parse_args()
    take_turns(
        arguments,
        lambda: pinnace_seconds_a_step(arguments.program, arguments.device, arguments.steps),
        lambda: jax_seconds_a_step(arguments.steps),
    )


if __name__ == "__main__":
    main()
