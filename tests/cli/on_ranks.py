"""`mpirun pinnace`, in a build with Open MPI. `.ci/run mpi` runs these."""

import os
import shlex
import signal
import subprocess
from pathlib import Path

import pytest
from command import BUILD, PINNACE, ROOT, columns, evaluate, run, summary, write

# Shared memory and the loopback only, with more ranks than cores.
MPIRUN = shlex.split(
    "mpirun --allow-run-as-root --oversubscribe --bind-to none --timeout 100 --mca pml ob1"
    " --mca btl self,vader --mca oob_tcp_if_include lo --mca mpi_yield_when_idle 1"
)
HEAT, ODE = ROOT / "examples/heat.yaml", ROOT / "examples/lq-ode.yaml"
ENDLESS = (ODE, "--preset", "paper", "--iterations", 10**9, "--no-check")


def solving(ranks: int, *words: object) -> list[object]:
    return ["-n", ranks, PINNACE, "solve", "--threads", 1, "-o", "out", *words]


def solve(ranks: int, *words: object, code: int = 0) -> "subprocess.CompletedProcess[str]":
    return run(*MPIRUN, *solving(ranks, *words), code=code)


def losses() -> list[float]:
    return columns(Path("out/history.csv").read_text())["loss"]


@pytest.mark.parametrize("ranks", [2, 4])
def test_rows_gradient_and_gram_matrix_agree(ranks: int) -> None:
    run(*MPIRUN, "-n", ranks, BUILD / "ranks_agree", ranks)


def test_whole_solves_agree() -> None:
    """Each step amplifies rounding by the condition of JᵀJ, and the more so as the damping falls."""
    histories, answers = [], []
    for ranks in 1, 2, 4:
        assert solve(ranks, HEAT).stdout.count("The result is in") == 1
        assert summary("out")["status"] == "verified"
        histories.append(losses())
        answers.append(evaluate("out", "t,x\n0.3,0.4\n")["u"])
    for history in histories[1:]:
        assert history[:4] == pytest.approx(histories[0][:4], rel=1e-9)
        assert history == pytest.approx(histories[0], rel=1e-4)
    assert answers[1:] == [pytest.approx(answers[0], rel=1e-6)] * 2


def test_the_papers_preset_agrees_and_resumes() -> None:
    paper = (ODE, "--preset", "paper", "--no-check", "--iterations")
    solve(1, *paper, 6)
    alone = losses()
    solve(2, *paper, 3)
    solve(4, *paper, 6, "--resume")
    assert losses() == pytest.approx(alone, rel=1e-4)  # single precision


def test_all_stop_at_the_time_limit() -> None:
    solve(2, *ENDLESS, "--time-limit", 0.3, code=1)
    assert summary("out")["status"] == "inaccurate"


def test_an_interrupt_of_one_rank_stops_all_and_saves() -> None:
    second = ["-n", 1, "sh", "-c", 'echo $$ >pid; exec "$@"', "sh", *solving(1, *ENDLESS)[2:]]
    words = [*MPIRUN, *solving(1, *ENDLESS), ":", *second]
    with subprocess.Popen(list(map(str, words)), stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr and any("step" in line for line in process.stderr)
        os.kill(int(Path("pid").read_text()), signal.SIGINT)
        process.communicate()
    assert process.returncode == 130
    assert summary("out")["status"] == "interrupted"


def test_a_failure_on_any_rank_is_told_once() -> None:
    assert solve(2, HEAT, "--method", "grid", code=2).stderr.count("without mpirun") == 1
    one_lacks_the_file = run(*MPIRUN, *solving(1, HEAT), ":", *solving(1, "absent.yaml"), code=3)
    assert one_lacks_the_file.stderr.count("rank 1: ") == 1
    assert "absent.yaml" in one_lacks_the_file.stderr
    write("file", "")
    assert "file" in solve(2, HEAT, "-o", "file", code=2).stderr  # only rank 0 opens it
