"""Central differences, the implicit midpoint rule, its adjoint by hand, and L-BFGS.

Only the coarsest grid that reaches the error is timed, as if its user had known which to take.
"""

import functools
from typing import Any

import numpy as np
from driver import Array
from peers.race import Race
from references import TRACKING, Profile, Tracking
from scipy import interpolate, optimize, sparse
from scipy.sparse.linalg import splu

# Cells along each axis and time steps, by the number of axes.
GRIDS = {
    2: [(cells, 2 * cells) for cells in (32, 40, 48, 56, 64, 96)],
    3: [(16, 24), (20, 28), (24, 32), (28, 40), (32, 48)],
}


class Discretized:
    def __init__(self, problem: Tracking, cells: int, steps: int) -> None:
        self.price, self.steps, self.axes = problem.price, steps, len(problem.last)
        self.nodes = np.linspace(0, 1, cells + 1)
        self.times = (np.arange(steps) + 0.5) / steps
        self.start = self.sample(problem.first)
        self.target = np.outer(1 - self.times, self.start) + np.outer(self.times, self.sample(problem.last))
        second = sparse.diags([1.0, -2.0, 1.0], [-1, 0, 1], (cells - 1, cells - 1)) * cells**2
        identity = sparse.eye(self.start.size)
        rates = problem.diffusivity * functools.reduce(sparse.kronsum, [second] * self.axes)
        implicit = (identity - (rates + problem.growth * identity) / (2 * steps)).tocsc()
        self.half_step = splu(implicit, "MMD_AT_PLUS_A", options={"SymmetricMode": True}).solve

    def sample(self, profiles: list[Profile]) -> Array:
        return np.ravel(functools.reduce(np.multiply.outer, [along(self.nodes[1:-1]) for along in profiles]))

    def cost(self, flat: Array) -> tuple[float, Array]:
        """The cost over the price, and its gradient."""
        control = flat.reshape(self.target.shape)
        misses, gradient = np.empty_like(control), 2 * control
        state, adjoint = self.start, np.zeros_like(self.start)
        for step in range(self.steps):
            midway = self.half_step(state + control[step] / (2 * self.steps))
            misses[step] = midway - self.target[step]
            state = 2 * midway - state
        for step in reversed(range(self.steps)):
            pulled = self.half_step(2 * (misses[step] + adjoint))
            gradient[step] += pulled / (2 * self.steps * self.price)
            adjoint = pulled - adjoint
        return float(np.vdot(misses, misses) / self.price + flat @ flat), gradient.ravel()

    def spline(self, flat: Array, points: Array) -> Array:
        """The control between the nodes. It is known to vanish on the boundary and at the end."""
        inside = flat.reshape(self.steps, *[self.nodes.size - 2] * self.axes)
        coefficients, knots = np.pad(inside, [(0, 1)] + [(1, 1)] * self.axes), []
        for axis, nodes in enumerate([np.append(self.times, 1)] + [self.nodes] * self.axes):
            line = interpolate.make_interp_spline(nodes, coefficients, axis=axis)
            coefficients = np.moveaxis(line.c, 0, axis)
            knots.append(line.t)
        return np.asarray(interpolate.NdBSpline(tuple(knots), coefficients, 3)(points))


def finishes(race: Race, cells: int, steps: int) -> bool:
    race.start()
    grid = Discretized(TRACKING[race.example], cells, steps)

    def watch(intermediate_result: Any) -> None:
        if race.is_over(functools.partial(grid.spline, intermediate_result.x)):
            raise StopIteration

    guess = np.zeros(grid.target.size)
    found = optimize.minimize(
        grid.cost, guess, jac=True, method="L-BFGS-B", callback=watch, options={"ftol": 1e-7, "gtol": 0}
    )
    return race.is_over(functools.partial(grid.spline, found.x))


def main() -> None:
    race = Race()
    for cells, steps in GRIDS[len(TRACKING[race.example].last)]:
        if finishes(race, cells, steps):
            break
    race.report(f"{cells} cells a side, {steps} time steps")


if __name__ == "__main__":
    main()
