"""True optima of the examples, as closed forms and sine series. Points are rows of (t, x...)."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from driver import Array, Pinnace

HEIGHT = 2 * (math.exp(-(math.pi**2)) + 2 * math.pi) / (math.pi + 4 * math.pi**3)
POINT_COUNT = 1500
QUADRATURE_NODES = 200

Profile = Callable[[Array], Array]
Fields = tuple[Array, Array]  # the state and the control


@dataclass
class Tracking:
    """y_t = diffusivity laplace(y) + growth y + u on the unit box, with y = 0 on its boundary.

    The cost is (y - target)^2 + price u^2. The state starts at `first`, and the target goes straight from
    there to `last`. Both are products of one profile for each axis.
    """

    diffusivity: float
    growth: float
    price: float
    first: list[Profile]
    last: list[Profile]

    def optimum(self, points: Array) -> Fields:
        """Each sine mode has y_t = u - decay y, y_tt = rate^2 y - target/price, and u = 0 at the end."""
        waves = np.pi * np.arange(1, 81 if len(self.last) < 3 else 37, dtype=np.float64)
        first, last = sine_coefficients(self.first, waves), sine_coefficients(self.last, waves)
        decay = self.diffusivity * functools.reduce(np.add.outer, [waves**2] * len(self.last)) - self.growth
        rate = np.sqrt(decay**2 + 1 / self.price)
        level, slope = first / (self.price * rate**2), (last - first) / (self.price * rate**2)
        across = fade(rate)
        late = -(slope + decay * (level + slope) + (first - level) * across * (decay - rate))
        late /= decay + rate - across**2 * (decay - rate)
        early = first - level - late * across
        fields = []
        for t, *place in points:
            falling, rising = early * fade(rate * t), late * fade(rate * (1 - t))
            state = level + slope * t + falling + rising
            modes = np.stack([state, slope + rate * (rising - falling) + decay * state])
            for x in reversed(place):
                modes = modes @ np.sin(waves * x)
            fields.append(modes)
        states, controls = np.transpose(fields)
        return states, controls


def fade(exponent: Array) -> Array:
    """exp(-exponent), kept from the slow path of underflow."""
    return np.asarray(np.exp(-np.minimum(exponent, 60)))


def sine_coefficients(profiles: list[Profile], waves: Array) -> Array:
    nodes, weights = np.polynomial.legendre.leggauss(QUADRATURE_NODES)
    x = (nodes + 1) / 2
    lines = [np.sin(np.outer(waves, x)) @ (weights * profile(x)) for profile in profiles]
    return np.asarray(functools.reduce(np.multiply.outer, lines))


def bell(centre: float) -> Profile:
    return lambda x: np.exp(-(((x - centre) / 0.25) ** 2))


def hills(price: float) -> Tracking:
    return Tracking(
        1, 1, price, [lambda x: np.sin(np.pi * x)] * 2, [lambda x: np.sin(2 * np.pi * x) ** 2] * 2
    )


TRACKING = {
    "herding": hills(1e-3),
    "predator-prey": hills(1),
    "heat-3d": Tracking(0.1, 0, 0.01, [np.zeros_like] * 3, [bell(0.4), bell(0.5), bell(0.6)]),
}


def heat_reach(points: Array) -> Fields:
    t, x = points.T
    profile = HEIGHT * np.sin(np.pi * x) / np.sinh(np.pi**2)
    return np.sinh(np.pi**2 * t) * profile, np.pi**2 * np.exp(np.pi**2 * t) * profile


def lq_ode(points: Array) -> Fields:
    rising, falling = np.exp(1.5 * points[:, 0]), np.exp(3 - 1.5 * points[:, 0])
    return (2 * rising + falling) / (2 + math.exp(3)), 2 * (rising - falling) / (2 + math.exp(3))


# The coordinates, the state and the control, and the optimum.
KNOWN: dict[str, tuple[list[str], str, str, Callable[[Array], Fields]]] = {
    "lq-ode": (["t"], "y", "u", lq_ode),
    "heat-reach": (["t", "x"], "y", "u", heat_reach),
    "herding": (["t", "x1", "x2"], "y", "u", TRACKING["herding"].optimum),
    "predator-prey": (["t", "x1", "x2"], "y2", "u2", TRACKING["predator-prey"].optimum),
    "heat-3d": (["t", "x", "y", "z"], "T", "u", TRACKING["heat-3d"].optimum),
}


def relative_error(got: Array, wanted: Array) -> float:
    return float(np.linalg.norm(got - wanted) / np.linalg.norm(wanted))


@functools.cache
def reference(example: str) -> tuple[Array, Array, Array]:
    """Random points, which are the same for every solver, with the optimal state and control there."""
    coordinates, _, _, optimum = KNOWN[example]
    points = np.random.default_rng(0).random((POINT_COUNT, len(coordinates)))
    return points, *optimum(points)


def errors_of(pinnace: Pinnace, example: str, result: Path) -> tuple[float, float]:
    """The relative errors of a result's state and control."""
    coordinates, state, control, _ = KNOWN[example]
    points, states, controls = reference(example)
    fields = pinnace.evaluate(result, dict(zip(coordinates, points.T, strict=True)))
    return relative_error(fields[state], states), relative_error(fields[control], controls)
