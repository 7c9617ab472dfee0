"""A problem with `feedback` as a Gymnasium environment."""

import ctypes
import os
import weakref
from collections import deque
from typing import Any, NoReturn

import gymnasium
import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._library import InputError, checked, lib
from ._result import Path

Observation = NDArray[np.float64]


def _vector(values: ArrayLike, count: int, what: str) -> NDArray[np.float64]:
    vector = np.array(values, dtype=float).ravel()
    if vector.size != count:
        raise InputError(f"the plant takes {count} {what}, not {vector.size}")
    return vector


class Environment(gymnasium.Env[Observation, Any]):
    """One step is one period.

    An observation is the last `history` readings, oldest first, then the parameters. Where every control has
    levels an action is the index of each one's level; otherwise it is their values.
    """

    def __init__(self, problem: int, surrogate: Path | None) -> None:
        self._handle = checked(lib.pinnace_plant_create, problem, surrogate and os.fsencode(surrogate))
        weakref.finalize(self, lib.pinnace_plant_free, self._handle)
        self._shape = shape = lib.pinnace_plant_describe(self._handle)
        self._readings: deque[Observation] = deque(maxlen=shape.history)
        self._step_count = 0
        self.period: float = shape.period
        self.levels: list[list[float]] = []
        ranges = np.empty((shape.controls, 2))
        for index in range(shape.controls):
            levels, count = ctypes.POINTER(ctypes.c_double)(), ctypes.c_int()
            lib.pinnace_plant_control(self._handle, index, ranges[index].ctypes.data, levels, count)
            self.levels.append([levels[k] for k in range(count.value)])

        counts = [len(levels) for levels in self.levels]
        if not all(counts):
            self.action_space = gymnasium.spaces.Box(ranges[:, 0], ranges[:, 1], dtype=np.float64)
        elif len(counts) == 1:
            self.action_space = gymnasium.spaces.Discrete(counts[0])
        else:
            self.action_space = gymnasium.spaces.MultiDiscrete(counts)
        size, largest = shape.history * shape.readings + shape.parameters, float(np.finfo(np.float32).max)
        self.observation_space = gymnasium.spaces.Box(-largest, largest, (size,), np.float64)

    def __reduce__(self) -> NoReturn:
        raise TypeError("an environment cannot be copied or pickled; call pinnace.env for each one")

    def _observe(self) -> Observation:
        shape = self._shape
        sensors = np.empty(shape.readings + shape.parameters)
        lib.pinnace_plant_read(self._handle, sensors.ctypes.data)
        self._readings.extend([sensors[: shape.readings]] * (1 if self._step_count else shape.history))
        return np.concatenate([*self._readings, sensors[shape.readings :]])

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """From a random profile within `starts`, with random parameters.

        `options` may hold `initial=True`, for the problem's initial condition, and `parameters`.
        """
        super().reset(seed=seed)
        options = options or {}
        if unknown := options.keys() - {"initial", "parameters"}:
            raise InputError(f"reset takes the options initial and parameters, not {', '.join(unknown)}")
        start = -1 if options.get("initial") else int(self.np_random.integers(2**31))
        checked(lib.pinnace_plant_reset, self._handle, start, self._parameters(options.get("parameters")))
        self._step_count = 0
        return self._observe(), {}

    def _parameters(self, values: ArrayLike | None) -> bytes | None:
        return None if values is None else _vector(values, self._shape.parameters, "parameters").tobytes()

    def set_parameters(self, values: ArrayLike) -> None:
        """Changes the parameters, such as a set-point, from the next step on."""
        checked(lib.pinnace_plant_set_parameters, self._handle, self._parameters(values))

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        controls, reward = _vector(action, len(self.levels), "controls"), ctypes.c_double()
        if all(self.levels):
            for index, (choice, levels) in enumerate(zip(controls, self.levels, strict=True)):
                if not (choice.is_integer() and 0 <= choice < len(levels)):
                    raise InputError(f"an action is the index of a level, from 0 to {len(levels) - 1}")
                controls[index] = levels[int(choice)]
        checked(lib.pinnace_plant_step, self._handle, controls.tobytes(), reward)
        self._step_count += 1
        return self._observe(), reward.value, False, self._step_count >= self._shape.periods, {}
