from pathlib import Path

import pytest
from command import pinnace, write

# Its solution is y = exp(-a*t)*sin(2*pi*x).
RING = """\
parameters: {a: [0.5, 1]}
domain: {t: [0, 1], x: [0, 1]}
periodic: [x]
states: [y]
equations: [y_t = a*y_xx/(4*pi^2)]
conditions: {t = 0: y = sin(2*pi*x)}
"""


@pytest.fixture(autouse=True)
def _own_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")


def solved(factory: pytest.TempPathFactory, problem: str, *options: object) -> Path:
    folder = factory.mktemp("solved")
    pinnace("solve", write(folder / "p.yaml", problem), "-o", folder / "result", "--threads", 1, *options)
    (folder / "p.yaml").unlink()  # the result stands alone
    return folder / "result"


@pytest.fixture(scope="session")
def ode(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return solved(tmp_path_factory, pinnace("example", "lq-ode").stdout, "--tol", 1e-5)


@pytest.fixture(scope="session")
def ring(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return solved(tmp_path_factory, RING)


@pytest.fixture(scope="session")
def plate(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """On the grid, with y = t + x + 2*z."""
    problem = """\
title: '</script><script>document.title = "taken"</script> */ plate'
domain: {t: [0, 1], x: [0, 1], z: [0, 2]}
states: [y]
equations: [y_t = laplace(y) + 1]
conditions: {t = 0: y = x + 2*z, boundary: y = t + x + 2*z}
"""
    return solved(tmp_path_factory, problem, "--method", "grid")
