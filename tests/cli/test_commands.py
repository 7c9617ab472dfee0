"""Each command on good input and on bad."""

import contextlib
import math
import os
import pty
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from subprocess import PIPE

import pytest
from command import (
    PINNACE,
    ROOT,
    STRICT_C,
    columns,
    contents,
    evaluate,
    pinnace,
    refusal,
    run,
    summary,
    write,
)

LQ_COST = 0.864164498
TANK = """\
constants: {gain: 1}
domain: {t: [0, 2]}
states: [T]
controls: {u: {levels: [0, 1, 2]}}
equations: [T_t = gain*u]
conditions: {t = 0: T = 0}
minimize: {domain: T^2}
"""


def test_examples_are_the_files_and_say_which_tables_they_need() -> None:
    listed = [line.split()[0] for line in pinnace("example").stdout.splitlines()]
    assert sorted(listed) == sorted(path.stem for path in ROOT.glob("examples/*.yaml"))
    fit = pinnace("example", "logger-fit")
    assert fit.stdout == (ROOT / "examples/logger-fit.yaml").read_text()
    assert "pinnace example logger.csv" in fit.stderr
    assert "T_t" in pinnace("explain", "logger-fit").stdout
    assert "did you mean `burgers`" in refusal("example", "burger")


def test_solve_writes_a_verified_result(ode: Path) -> None:
    found = summary(ode)
    assert (found["status"], found["method"], found["errors_from"]) == ("verified", "pinn", "grid")
    assert found["cost"] == pytest.approx(LQ_COST, rel=5e-5)
    assert max(found["errors"]["u"], found["exact_errors"]["u"]) < 1.5e-5
    assert found["seconds"]["train"] + found["seconds"]["check"] <= found["seconds"]["total"]
    assert sorted(found["files"]) == sorted(contents(ode))
    assert list(columns((ode / "solution.csv").read_text())) == ["t", "y", "u", "y_adj"]
    losses = columns((ode / "history.csv").read_text())["loss"]
    assert losses[-1] < losses[0]


def test_the_same_seed_gives_the_same_bytes(ode: Path) -> None:
    pinnace("solve", ROOT / "examples/lq-ode.yaml", "-o", "again", "--tol=1e-5")
    assert {**contents("again"), "summary.json": b""} == {**contents(ode), "summary.json": b""}


def test_how_a_run_ends_decides_its_status() -> None:
    def ending(*options: object, code: int) -> tuple[str, str]:
        pinnace("solve", "burgers", "-o", "out", *options, code=code)
        return summary("out")["status"], summary("out")["message"]

    status, message = ending("--iterations", 1, code=1)
    assert status == "inaccurate" and "--iterations" in message and "--method grid" in message
    assert ending("--iterations", 1, "--no-check", code=0)[0] == "unchecked"
    status, message = ending("--time-limit", 0.001, "--no-check", code=1)
    assert status == "inaccurate" and "out of time" in message


def test_the_steps_are_counted_in_words() -> None:
    for steps, words in [(1, "\n1 step, "), (2, "\n2 steps, ")]:
        assert words in pinnace("solve", "lq-ode", "-o", "out", "--no-check", "--iterations", steps).stdout


def test_a_fit_that_was_stopped_early_is_not_verified() -> None:
    pinnace("solve", "logger-fit", "-o", "early", "--tol", 3e-2, "--iterations", 10, code=1)
    assert "Other values of the unknowns fit the data better" in summary("early")["message"]
    pinnace("solve", "logger-fit", "-o", "whole", "--tol", 3e-2)
    assert summary("whole")["status"] == "verified"


@pytest.mark.parametrize("method", ["pinn", "grid"])
@pytest.mark.parametrize(("k", "h"), [(0.03, 2.8e5), (28000, 0.3)])
def test_a_fit_finds_its_way_from_guesses_a_thousand_times_off(method: str, k: float, h: float) -> None:
    text = (ROOT / "examples/logger-fit.yaml").read_text()
    write("far.yaml", text.replace("guess: 200,", f"guess: {k},").replace("guess: 30,", f"guess: {h},"))
    write("logger.csv", (ROOT / "examples/logger.csv").read_text())
    pinnace("solve", "far.yaml", "-o", "far", "--tol", 3e-3, "--method", method)
    found = summary("far")["unknowns"]
    assert found["k"]["value"] == pytest.approx(28.6, rel=0.01)
    assert found["h"]["value"] == pytest.approx(286, rel=0.01)


def test_the_command_line_beats_the_solver_key_which_beats_the_defaults() -> None:
    write("p.yaml", pinnace("example", "lq-ode").stdout + "solver: {tol: 1e-2, seed: 4, no-check: true}\n")
    pinnace("solve", "p.yaml", "-o", "out", "--seed", 5)
    assert [summary("out")[key] for key in ("tol", "seed", "status")] == [1e-2, 5, "unchecked"]
    write("p.yaml", TANK + "solver: {toll: 1e-2}\n")
    assert "p.yaml:8:" in refusal("explain", "p.yaml") and "did you mean `tol`" in refusal(
        "explain", "p.yaml"
    )


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("solve heat", "-o"),
        ("solve -o out", "usage: pinnace solve FILE"),
        ("solve heat heat -o out", "too many"),
        ("solve absent.yaml -o out", "cannot read absent.yaml"),
        ("solve heat -o out --tol 0", "--tol must be a number"),
        ("solve heat -o out --tol 1e-3x", "not `1e-3x`"),
        ("solve heat -o out --tol", "needs a value"),
        ("solve heat -o out --threads 100000", "from 1 to 256"),
        ("solve heat -o out --seed 1.5", "whole number"),
        ("solve heat -o out --method fem", "pinn|grid"),
        ("solve heat -o out --time-limt 3", "did you mean `--time-limit`"),
        ("solve heat -o out --control u.csv", "it is for: simulate"),
        ("solve heat -o out --method grid --preset paper", "leave one"),
        ("solve heat -o out --set b=1", "b"),
        ("solve heat -o /dev/null", "is a file"),
        ("eval absent points.csv", "no folder absent"),
        ("sovle", "no command `sovle`"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing(words: str, cause: str) -> None:
    assert cause in refusal(*words.split())
    assert not os.listdir()


def test_progress_is_a_live_line_only_on_a_terminal(monkeypatch: pytest.MonkeyPatch) -> None:
    words = ("solve", ROOT / "examples/lq-ode.yaml", "-o", "out")
    log = pinnace(*words).stderr
    assert "step" in log and "\033" not in log
    assert pinnace(*words, "--quiet").stderr == ""
    monkeypatch.setenv("TERM", "xterm")
    screen, terminal = pty.openpty()
    pinnace(*words, preexec_fn=lambda: os.dup2(terminal, 2))
    assert b"\033[K" in os.read(screen, 4096)


def test_eval_wraps_periodic_coordinates_and_ignores_other_columns(ring: Path) -> None:
    got = evaluate(ring, "note;x;t;a;y\nfirst;0,25;1;0,5;\nsecond;-1,75;1;0,5;unknown\n")
    assert list(got) == ["t", "x", "a", "y"] and got["x"] == [0.25, -1.75]
    assert got["y"] == pytest.approx([math.exp(-0.5)] * 2, abs=3e-3)


def test_eval_refuses_what_was_not_trained(ring: Path) -> None:
    for points, cause in [
        ("t,x,a\n0,0,1\n1.1,0,1\n", ":3: t = 1.1 is outside the domain"),
        ("t,x,a\n0,0,2\n", "a = 2 is outside the range that was trained"),
        ("t,x,a\n0,,1\n", "`x` has no value"),
        ("t,x\n0,0\n", "`a`"),
    ]:
        assert cause in refusal("eval", ring, "-", input=points)


def test_eval_streams_and_its_numbers_read_back_the_same(ode: Path) -> None:
    times = [i / 9973 for i in range(9973)]
    with subprocess.Popen([PINNACE, "eval", ode, "-"], stdin=PIPE, stdout=PIPE, text=True) as process:
        assert process.stdin and process.stdout
        with ThreadPoolExecutor(1) as feeder:
            feeder.submit(process.stdin.write, "t\n" + "".join(f"{t}\n" for t in times) * 20)
            first = "".join(process.stdout.readline() for _ in range(len(times) + 1))  # before the input ends
            process.kill()
        with contextlib.suppress(BrokenPipeError):
            process.stdin.close()
    assert columns(first)["t"] == times


def test_simulate_follows_a_control_between_its_rows_or_holds_it() -> None:
    write("u.csv", "t,u\n2,0\n0,0\n1,2\n")
    pinnace("simulate", write("p.yaml", TANK), "-o", "out", "--control", "u.csv", "--set", "gain=3")
    got = evaluate("out", "t\n0.5\n2\n")
    assert got["u"] == pytest.approx([1, 0], abs=1e-3) and got["T"] == pytest.approx([0.75, 6], rel=2e-3)
    write("p.yaml", TANK + "feedback: {period: 1, starts: {T: [0, 1]}}\n")
    pinnace("simulate", "p.yaml", "-o", "out", "--control", "u.csv")
    assert evaluate("out", "t\n0.5\n1.5\n")["T"] == pytest.approx([0, 1], abs=2e-3)


def test_simulate_refuses_a_control_that_is_not_fully_given() -> None:
    for table, cause in [
        ("t,u\n0,0\n1,1\n", "from 0 to 1, but the domain runs from 0 to 2"),
        ("t,u\n0,0\n0,1\n2,1\n", "u.csv:3: `u` is 1, but line 2 gives it 0"),
        ("t,v\n0,0\n2,1\n", "`u`"),
    ]:
        write("u.csv", table)
        assert cause in refusal("simulate", write("p.yaml", TANK), "-o", "out", "--control", "u.csv")
    write("u.csv", "t,x,u\n0,0,1\n1,0,1\n0,1,1\n0,1,1\n")
    assert "every combination" in refusal("simulate", "heat", "-o", "out", "--control", "u.csv")


@pytest.mark.parametrize(
    ("fixture", "point"), [("ode", [0.3]), ("ring", [0.3, 7.1, 0.6]), ("plate", [0.3, 0.4, 2])]
)
def test_exported_c_agrees_with_eval(
    fixture: str, point: list[float], request: pytest.FixtureRequest
) -> None:
    result = request.getfixturevalue(fixture)
    pinnace("export", result, "-o", "c", "--name", "model")
    write(
        "main.c",
        f"""#include <stdio.h>
        #include "c/model.h"
        int main(void) {{
            double in[MODEL_INPUTS] = {{{str(point)[1:-1]}}}, out[MODEL_OUTPUTS];
            model_eval(in, out);
            printf("%.17g ", out[0]);
            in[0] = 5;
            model_eval(in, out);
            printf("%g", out[0]);
            return model_selftest();
        }}\n""",
    )
    run(*STRICT_C, "main.c", "c/model.c", "c/model_test.c", "-lm")
    inside, outside = map(float, run("./a.out").stdout.split())
    names = list(columns((result / "solution.csv").read_text()))[: len(point)]
    assert inside == pytest.approx(
        evaluate(result, f"{','.join(names)}\n{','.join(map(str, point))}\n")["y"][0], rel=1e-9
    )
    assert math.isnan(outside)


def test_export_refuses_bad_names_and_spares_other_files(ode: Path) -> None:
    for name in ("../up", "my-model", "2nd", "int"):
        assert "--name" in refusal("export", ode, "-o", ".", "--name", name)
    for _ in range(2):
        pinnace("export", ode, "-o", ".", "--name", "ours")
    write("mine.c", "int mine;")
    assert "in the way" in refusal("export", ode, "-o", ".", "--name", "mine")
    assert sorted(os.listdir()) == ["mine.c", "ours.c", "ours.h", "ours_test.c"]


def test_a_saddle_is_left_and_the_result_resumes() -> None:
    """Doing nothing meets the optimality system. The best is u = ±1/√2, at a cost of 3/4."""
    write(
        "even.yaml",
        "domain: {t: [0, 1]}\nstates: [y]\ncontrols: {u: {of: []}}\nequations: [y_t = u]\n"
        "conditions: {t = 0: y = 0}\nminimize: {domain: u^2, t = 1: (y^2 - 1)^2}\n",
    )
    assert "saddle" in pinnace("solve", "even.yaml", "-o", "out").stderr
    found = summary("out")
    assert (found["status"], found["cost"]) == ("verified", pytest.approx(0.75, rel=1e-4))
    pinnace("solve", "even.yaml", "-o", "out", "--resume", "--iterations", found["iterations"])
    assert summary("out")["status"] == "verified"


def test_a_path_goes_round_an_obstacle() -> None:
    """The shortest way is two tangents and an arc, at a steady speed."""
    write(
        "round.yaml",
        "domain: {t: [0, 2]}\nstates: [a, b]\ncontrols: [u, v]\nequations: [a_t = u, b_t = v]\n"
        "conditions: {t = 0: [a = -1, b = 0.1], t = 2: [a = 1, b = 0], domain: a^2 + b^2 >= 0.25}\n"
        "minimize: {domain: u^2 + v^2}\n",
    )
    pinnace("solve", "round.yaml", "-o", "out", "--tol", 0.02)
    arc = math.pi - math.atan(0.1) - math.acos(0.5 / math.sqrt(1.01)) - math.acos(0.5)
    length = math.sqrt(1.01 - 0.25) + math.sqrt(0.75) + 0.5 * arc
    assert summary("out")["cost"] == pytest.approx(length**2 / 2, rel=0.01)


def test_the_core_of_a_bar_reaches_a_least_temperature() -> None:
    """Only the axis holds the limit, at the last instant, where the adjoint is infinite."""
    write(
        "bar.yaml",
        "geometry: cylindrical\ndomain: {t: [0, 2], r: [0, 1]}\nstates: [T]\n"
        "controls: {q: {of: [t], min: 0}}\nequations: [T_t = laplace(T)]\n"
        "conditions: {t = 0: T = 0, r = 1: T_n = q, t = 2: T >= 1}\n"
        "minimize: {r = 1: q^2}\nsolver: {tol: 0.01}\n",
    )
    assert "T_adj is infinite on the axis" in pinnace("solve", "bar.yaml", "-o", "out").stdout
    # The axis answers to a pulse of heat by 2 (1 + Σ exp(-k² t)/J0(k)), over the roots k of J1. The square of
    # that has the integral 4 (2 - 0.16223), and the least cost is 2π over it.
    assert summary("out")["cost"] == pytest.approx(2 * math.pi / (4 * (2 - 0.16223)), rel=0.01)
    assert evaluate("out", "t,r\n2,0\n")["T"][0] == pytest.approx(1, abs=0.01)
    history = columns(Path("out/history.csv").read_text())
    assert history["weak form"][0] == 0 and history["weak form"][-1] == history["loss"][-1] > 0

    pinnace("export", "out", "-o", "c", "--name", "bar")
    write("main.c", '#include "c/bar.h"\nint main(void) { return bar_selftest(); }\n')
    run(*STRICT_C, "main.c", "c/bar.c", "c/bar_test.c", "-lm")
    run("./a.out")

    before = summary("out")
    pinnace("solve", "bar.yaml", "-o", "out", "--resume", "--iterations", before["iterations"] + 2)
    assert (summary("out")["status"], summary("out")["cost"]) == ("verified", pytest.approx(before["cost"]))
    pinnace("solve", "bar.yaml", "-o", "out", "--resume", "--tol", 0.005)
    assert summary("out")["status"] == "verified"
