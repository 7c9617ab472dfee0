"""Interrupts, kills, full disks and other people's files."""

import os
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from command import PINNACE, ROOT, columns, contents, evaluate, pinnace, refusal, summary, write

ODE = str(ROOT / "examples/lq-ode.yaml")
ENDLESS = ("solve", ODE, "-o", "out", "--preset", "paper", "--no-check", "--iterations", "100000000")


def stop_a_run(number: int, once_there: str = ".") -> int:
    with subprocess.Popen([PINNACE, *ENDLESS], stderr=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        assert process.stderr and b"step" in process.stderr.readline()
        while not os.path.exists(once_there) and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(number)
        return process.wait()


def steps_after_resuming() -> int:
    """Those that the saved run had, since --iterations 0 allows no more."""
    pinnace(*ENDLESS, "--resume", "--iterations", 0)
    assert not os.path.exists("out/checkpoint.safetensors")
    return int(summary("out")["iterations"])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_saves_and_resume_goes_on(number: int) -> None:
    assert stop_a_run(number) == 130
    stopped = summary("out")
    assert stopped["status"] == "interrupted"
    assert "interrupted" in pinnace("eval", "out", "-", input="t\n0\n").stderr
    assert steps_after_resuming() == stopped["iterations"] > 0


def test_a_kill_leaves_the_earlier_result_and_a_checkpoint(ode: Path) -> None:
    shutil.copytree(ode, "out")
    assert stop_a_run(signal.SIGKILL, "out/checkpoint.safetensors") == -signal.SIGKILL
    assert all(Path("out", name).read_bytes() == content for name, content in contents(ode).items())
    assert steps_after_resuming() > 0


def test_an_interrupt_does_not_replace_a_finished_result(ode: Path) -> None:
    shutil.copytree(ode, "out")
    assert stop_a_run(signal.SIGINT) == 130
    assert contents(ode).items() < contents("out").items()


def test_resume_trains_a_result_on_and_only_for_its_own_problem() -> None:
    pinnace("solve", "heat", "-o", "out", "--resume", "--iterations", 2, code=1)
    before = columns(Path("out/history.csv").read_text())["loss"]
    assert "differ" in refusal("solve", "heat", "-o", "out", "--resume", "--set", "a=0.2")
    assert "--preset paper" in refusal("solve", "heat", "-o", "out", "--resume", "--preset", "paper")
    pinnace("solve", "heat", "-o", "out", "--resume")
    assert columns(Path("out/history.csv").read_text())["loss"][: len(before)] == before
    assert summary("out")["status"] == "verified"


def test_only_our_own_files_are_replaced_or_removed(plate: Path) -> None:
    shutil.copytree(plate, "out")
    write("out/notes.txt", "mine")
    pinnace("solve", ODE, "-o", "out")
    assert set(contents("out")) == {*summary("out")["files"], "notes.txt"} and "solution.vtr" not in contents(
        "out"
    )
    for name in ("summary.json", "report.html", "checkpoint.safetensors"):
        os.mkdir(name + ".d")
        write(f"{name}.d/{name}", "{}")
        assert "in the way" in refusal("solve", ODE, "-o", name + ".d")
        assert contents(name + ".d") == {name: b"{}"}


def test_a_failed_run_leaves_the_earlier_result_whole(ode: Path) -> None:
    def fill_the_disk() -> None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    shutil.copytree(ode, "out")
    assert "cannot write" in pinnace("solve", ODE, "-o", "out", code=3, preexec_fn=fill_the_disk).stderr
    refusal("solve", write("bad.yaml", "states: [y"), "-o", "out")
    assert contents("out") == contents(ode)


def test_a_closed_pipe_costs_nothing_and_a_full_one_is_told(ode: Path) -> None:
    reading, writing = os.pipe()
    os.close(reading)
    assert (
        subprocess.run([PINNACE, "solve", ODE, "-o", "out"], stdout=writing, stderr=writing).returncode == 0
    )
    assert evaluate("out", "t\n0\n")["y"] == pytest.approx([1], abs=1e-3)
    with open("/dev/full", "w") as full:
        assert "No space" in pinnace("eval", ode, "-", input="t\n0\n", stdout=full, code=3).stderr
        assert "No space" in pinnace("explain", ODE, stdout=full, code=3).stderr


def test_a_damaged_or_newer_model_is_refused(ode: Path) -> None:
    model = Path(shutil.copytree(ode, "out"), "model.safetensors")
    whole = model.read_bytes()
    for changed, cause in [
        (whole[:-8], "is damaged"),
        (whole[:-8] + b"12345678", "checksum"),
        (whole.replace(b'"version":"1"', b'"version":"2"'), "newer"),
    ]:
        model.write_bytes(changed)
        assert cause in refusal("eval", "out", "-", input="t\n0\n")
        assert cause in refusal("solve", ODE, "-o", "out", "--resume")
