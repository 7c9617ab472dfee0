"""Levenberg-Marquardt with geodesic acceleration in JAX, on optimality systems derived and scaled by hand."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from driver import Array
from jax.flatten_util import ravel_pytree
from peers.race import Race
from references import HEIGHT
from scipy import linalg
from scipy.stats import qmc
from turns import along

PROBE = 0.1  # the share of a step over which the residuals' curvature is measured
TRIES = 20
PATIENCE = 300  # steps in which the error must fall by a tenth

Network = Callable[[jax.Array], jax.Array]
Residual = Callable[[Network, jax.Array], jax.Array]


@dataclass
class System:
    widths: list[int]
    envelope: Network
    terms: list[tuple[Residual, Array]]


def chebyshev(count: int, inputs: int, seed: int, face: tuple[int, float] | None = None) -> Array:
    points = np.sin(np.pi / 2 * qmc.Halton(inputs, seed=seed).random(count)) ** 2
    if face:
        points[:, face[0]] = face[1]
    return np.asarray(points)


def curvature(axis: int, network: Network) -> Network:
    return along(axis, along(axis, network))


def heat_reach() -> System:
    """The outputs are the state, the control and the adjoint."""

    def inside(network: Network, point: jax.Array) -> jax.Array:
        _, control, adjoint = network(point)
        rate, bend = along(0, network)(point), curvature(1, network)(point)
        return jnp.stack([rate[0] - bend[0] - control, (rate[2] + bend[2]) / 10, adjoint + 2 * control])

    def arrival(network: Network, point: jax.Array) -> jax.Array:
        return 10 * (network(point)[:1] - HEIGHT * jnp.sin(jnp.pi * point[1]))

    ends = np.vstack([chebyshev(40, 2, 1, (1, 0)), chebyshev(40, 2, 2, (1, 1))])
    terms: list[tuple[Residual, Array]] = [
        (inside, chebyshev(400, 2, 0)),
        (lambda network, point: 3 * network(point)[::2], ends),
        (lambda network, point: 3 * network(point)[:1], chebyshev(40, 2, 3, (0, 0))),
        (arrival, chebyshev(40, 2, 4, (0, 1))),
    ]
    return System([2, 14, 14, 14, 3], lambda _: jnp.ones(3), terms)


def herding() -> System:
    """The outputs are the state and the control, which stands for the adjoint. Both are 0 at the edges."""

    def one_hill(point: jax.Array) -> jax.Array:
        return jnp.sin(jnp.pi * point[1:]).prod()

    def inside(network: Network, point: jax.Array) -> jax.Array:
        state, control = network(point)
        rate = along(0, network)(point)
        spread = curvature(1, network)(point) + curvature(2, network)(point)
        target = point[0] * one_hill(2 * point) ** 2 + (1 - point[0]) * one_hill(point)
        forward = rate[0] - spread[0] - state - control
        backward = rate[1] + spread[1] + control - 1e3 * (state - target)
        return jnp.stack([forward / 20, backward / 100])

    def envelope(point: jax.Array) -> jax.Array:
        return (4 * point[1:] * (1 - point[1:])).prod() * jnp.array([1, 5])

    terms: list[tuple[Residual, Array]] = [
        (inside, chebyshev(2000, 3, 0)),
        (lambda network, point: network(point)[:1] - one_hill(point), chebyshev(250, 3, 7, (0, 0))),
        (lambda network, point: network(point)[1:] / 5, chebyshev(250, 3, 8, (0, 1))),
    ]
    return System([3, 22, 22, 22, 2], envelope, terms)


class Model:
    def __init__(self, system: System) -> None:
        random = np.random.default_rng(0)
        layers = [
            (random.normal(0, fan_in**-0.5, (fan_in, width)), random.normal(0, 0.3, width))
            for fan_in, width in itertools.pairwise(system.widths)
        ]
        layers[-1] = (layers[-1][0] / 10, np.zeros(system.widths[-1]))
        weights, self.unravel = ravel_pytree(layers)
        self.system, self.weights = system, np.array(weights)
        self.residuals = self.compile(lambda rows: rows)
        self.jacobian = self.compile(jax.jacrev)
        self.outputs = jax.jit(lambda weights, points: jax.vmap(self.network(weights))(points))

    def network(self, weights: jax.Array) -> Network:
        *hidden, (last_matrix, last_bias) = self.unravel(weights)

        def outputs(point: jax.Array) -> jax.Array:
            values = 2 * point - 1
            for matrix, bias in hidden:
                values = jnp.tanh(values @ matrix + bias)
            return jnp.asarray(values @ last_matrix + last_bias) * self.system.envelope(point)

        return outputs

    def compile(self, transform: Callable[[Any], Any]) -> Callable[[Array], Array]:
        """Transforms point by point, so that a row of the Jacobian takes one point's reverse pass."""

        def block(weights: jax.Array, residual: Residual, points: Array) -> Any:
            at_point = transform(lambda varied, point: residual(self.network(varied), point))
            rows = jax.vmap(at_point, (None, 0))(weights, points) / np.sqrt(len(points))
            return rows.reshape(-1, *rows.shape[2:])

        whole = jax.jit(
            lambda weights: jnp.concatenate([block(weights, *term) for term in self.system.terms])
        )
        whole(self.weights).block_until_ready()
        return lambda weights: np.asarray(whole(weights))

    def control(self, points: Array) -> Array:
        return np.asarray(self.outputs(self.weights, points))[:, 1]

    def train(self) -> Iterator[None]:
        """Yields after each step, until no damping gives a better one."""
        damping, residuals = 1e-2, self.residuals(self.weights)
        while True:
            jacobian = self.jacobian(self.weights)
            gram, gradient = linalg.blas.dsyrk(1.0, jacobian.T, lower=1), residuals @ jacobian
            for _ in range(TRIES):
                damped = gram.copy(order="F")
                damped[np.diag_indices_from(damped)] += damping
                factor, failed = linalg.lapack.dpotrf(damped, lower=1, overwrite_a=1, clean=0)
                if not failed:
                    velocity = -linalg.lapack.dpotrs(factor, gradient, lower=1)[0]
                    secant = (self.residuals(self.weights + PROBE * velocity) - residuals) / PROBE
                    bend = (secant - jacobian @ velocity) / PROBE
                    trial = (
                        self.weights + velocity - linalg.lapack.dpotrs(factor, bend @ jacobian, lower=1)[0]
                    )
                    left = self.residuals(trial)
                    if left @ left < residuals @ residuals:
                        break
                damping *= 2.5
            else:
                return
            self.weights, residuals, damping = trial, left, damping / 3
            yield


def main() -> None:
    jax.config.update("jax_enable_x64", True)  # type: ignore[no-untyped-call]
    race = Race()
    model = Model({"heat-reach": heat_reach, "herding": herding}[race.example]())
    errors: list[float] = []
    race.start()
    for _ in model.train():
        over = race.is_over(model.control)
        errors.append(race.error)
        if over or (len(errors) > PATIENCE and errors[-1] > 0.9 * errors[-PATIENCE]):
            break
    race.report(f"{len(errors)} steps")


if __name__ == "__main__":
    main()
