"""Times one Gauss-Newton step on a dense network, beside the same step in JAX.

    cmake --build build --target gauss_newton_step
    python bench/gauss_newton_step.py build/gauss_newton_step

Three tanh layers give y, u and p of (t, x), in double precision. The residuals are y_t - y_xx - u,
p_t + p_xx + y - sin(pi x) and 2 u + p. The defaults give 4995 weights and 50,001 residuals.
"""

import argparse
import itertools
import math
import subprocess
import time
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax.flatten_util import ravel_pytree
from jax.scipy.linalg import cho_factor, cho_solve
from turns import along, parser_for, take_turns

Rows = Callable[[jax.Array, jax.Array], jax.Array]


def new_problem(width: int, scale: float) -> tuple[jax.Array, Rows]:
    """The weights, and the residuals at one point."""
    random = np.random.default_rng(0)
    sizes = itertools.pairwise([2, width, width, width, 3])
    start, unpack = ravel_pytree([random.normal(0, 1 / math.sqrt(m), (m + 1, n)) for m, n in sizes])

    def point_rows(weights: jax.Array, point: jax.Array) -> jax.Array:
        *hidden, last = unpack(weights)

        def fields(units: jax.Array) -> jax.Array:
            for layer in hidden:
                units = jnp.tanh(units @ layer[:-1] + layer[-1])
            return jnp.asarray(units @ last[:-1] + last[-1])

        y, u, p = fields(point)
        y_t, _, p_t = along(0, fields)(point)
        y_xx, _, p_xx = along(1, along(1, fields))(point)
        return scale * jnp.stack([y_t - y_xx - u, p_t + p_xx + y - jnp.sin(jnp.pi * point[1]), 2 * u + p])

    return start, point_rows


def jax_seconds_a_step(arguments: argparse.Namespace) -> float:
    """Levenberg-Marquardt with geodesic acceleration. Only the verdict on each try leaves the device."""
    weights, point_rows = new_problem(arguments.width, 1 / math.sqrt(arguments.points))
    points = jnp.asarray(np.random.default_rng(1).random((arguments.points, 2)))

    def rows_of(weights: jax.Array, points: jax.Array) -> jax.Array:
        return jax.vmap(point_rows, (None, 0))(weights, points).ravel()

    @jax.jit
    def linearize(weights: jax.Array, points: jax.Array) -> tuple[jax.Array, ...]:
        jacobian = jax.vmap(jax.jacrev(point_rows), (None, 0))(weights, points).reshape(-1, len(weights))
        return rows_of(weights, points), jacobian, jacobian.T @ jacobian

    @jax.jit
    def try_step(
        weights: jax.Array, points: jax.Array, linear: tuple[jax.Array, ...], damping: float
    ) -> tuple[jax.Array, jax.Array]:
        rows, jacobian, gram = linear
        factor = cho_factor(gram + damping * jnp.eye(len(gram)), lower=True)
        step = -cho_solve(factor, rows @ jacobian)
        step -= cho_solve(factor, rows_of(weights + step, points) @ jacobian + damping * step)
        after = rows_of(weights + step, points)
        return weights + step, after @ after < rows @ rows

    damping, finished = 1e-2, []
    for _ in range(1 + arguments.steps):  # the first compiles
        linear = linearize(weights, points)
        for _ in range(12):
            trial, is_lower = try_step(weights, points, linear, damping)
            if is_lower:
                weights, damping = trial, damping / 3
                break
            damping *= 4
        finished.append(time.perf_counter())
    return (finished[-1] - finished[0]) / (len(finished) - 1)


def pinnace_seconds_a_step(arguments: argparse.Namespace) -> float:
    words = [arguments.program, arguments.device, arguments.width, arguments.points, arguments.steps]
    return float(subprocess.check_output(list(map(str, words))))


def main() -> None:
    parser = parser_for(__doc__, steps=5)
    parser.add_argument("--width", type=int, default=48, help="units in each hidden layer")
    parser.add_argument("--points", type=int, default=16667, help="each has three residuals")
    arguments = parser.parse_args()
    jax.config.update("jax_enable_x64", True)  # type: ignore[no-untyped-call]
    take_turns(arguments, lambda: pinnace_seconds_a_step(arguments), lambda: jax_seconds_a_step(arguments))


if __name__ == "__main__":
    main()
