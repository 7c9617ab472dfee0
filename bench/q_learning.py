"""Times Q-learning on the rod, beside the DQN of Stable-Baselines3.

    python bench/q_learning.py build/pinnace

Needs stable-baselines3 and scipy. Both sides run on one thread, with two hidden layers of 64 units, batches
of 32 and one update for each step of the plant. Pinnace does more in a step: Double DQN's third forward
pass, and the episodes by which it keeps its best policy.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import torch
from scipy.linalg import expm
from stable_baselines3 import DQN

SENSORS = 11
LEVELS = np.linspace(0, 1, 5)
PERIOD = 0.1
EPISODE_LENGTH = 60


def period_map() -> Any:
    """(temperatures, heat) -> temperatures a period later, for finite differences on the sensors."""
    cells = SENSORS - 1
    rates = np.zeros((SENSORS + 1, SENSORS + 1))
    for node in range(SENSORS):
        rates[node, node] = -2 * cells**2
        for neighbour in (abs(node - 1), cells - abs(cells - node - 1)):  # mirrored at the ends
            rates[node, neighbour] += cells**2
    rates[0, 0] -= 2 * cells
    rates[cells, SENSORS] = 2 * cells
    return expm(PERIOD * rates)[:SENSORS]


class Rod(gymnasium.Env[Any, Any]):
    """One small matrix product a step, so that the time is the learner's."""

    def __init__(self) -> None:
        self.observation_space = gymnasium.spaces.Box(-1, 3, (SENSORS,))
        self.action_space = gymnasium.spaces.Discrete(len(LEVELS))
        self.map = period_map()
        self.state = np.zeros(SENSORS + 1)
        self.periods = 0

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        super().reset(seed=seed)
        self.state[:SENSORS] = np.linspace(self.np_random.random(), self.np_random.random(), SENSORS)
        self.periods = 0
        return self.state[:SENSORS].astype(np.float32), {}

    def step(self, action: int) -> Any:
        self.state[SENSORS] = LEVELS[action]
        self.state[:SENSORS] = self.map @ self.state
        self.periods += 1
        reward = -((self.state[SENSORS // 2] - 0.5) ** 2)
        return self.state[:SENSORS].astype(np.float32), reward, False, self.periods == EPISODE_LENGTH, {}


def their_rate(steps: int) -> float:
    torch.set_num_threads(1)
    network = {"net_arch": [64, 64]}
    agent = DQN("MlpPolicy", Rod(), batch_size=32, train_freq=1, policy_kwargs=network, device="cpu", seed=0)
    agent.learn(500)  # set-up is left out
    started = time.perf_counter()
    agent.learn(steps, reset_num_timesteps=False)
    return steps / (time.perf_counter() - started)


def our_rate(command: Path) -> float:
    with tempfile.TemporaryDirectory() as folder:
        words = ["learn", "rod", "-o", "policy", "--threads", "1", "--no-check", "--quiet"]
        subprocess.run([command, *words], cwd=folder, check=True, capture_output=True)
        return float(json.loads(Path(folder, "policy", "summary.json").read_text())["steps_per_second"])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("pinnace", type=Path, help="the command to time")
    parser.add_argument("--steps", type=int, default=5000, help="of Stable-Baselines3, in each round")
    parser.add_argument("--rounds", type=int, default=3, help="the sides take turns; the median is reported")
    given = parser.parse_args()
    rates = [(our_rate(given.pinnace.resolve()), their_rate(given.steps)) for _ in range(given.rounds)]
    ours, theirs = map(statistics.median, zip(*rates, strict=True))
    print(f"Pinnace            {ours:8.0f} steps a second")
    print(f"Stable-Baselines3  {theirs:8.0f} steps a second")
    print(f"ratio              {ours / theirs:8.1f}")


if __name__ == "__main__":
    main()
