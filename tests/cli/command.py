"""Running the built command as a user does."""

import csv
import json
import os
import subprocess
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ.get("PINNACE_BUILD", ROOT / "build")).resolve()
PINNACE = BUILD / "pinnace"
STRICT_C = ("cc", "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror")


def run(*words: object, code: int = 0, **more: Any) -> "subprocess.CompletedProcess[str]":
    more.setdefault("stdout", subprocess.PIPE)
    done = subprocess.run(list(map(str, words)), stderr=subprocess.PIPE, text=True, timeout=300, **more)
    assert done.returncode == code, f"{done.stdout}\n{done.stderr}"
    return done


def pinnace(*words: object, code: int = 0, **more: Any) -> "subprocess.CompletedProcess[str]":
    return run(PINNACE, *words, code=code, **more)


def refusal(*words: object, **more: Any) -> str:
    return pinnace(*words, code=2, **more).stderr


def write(path: str | Path, text: str) -> Path:
    Path(path).write_text(text)
    return Path(path)


def summary(folder: str | Path) -> Any:
    return json.loads(Path(folder, "summary.json").read_text())


def columns(text: str) -> dict[str, list[float]]:
    names, *rows = csv.reader(text.splitlines())
    return {name: [float(row[index]) for row in rows] for index, name in enumerate(names)}


def evaluate(folder: str | Path, points: str) -> dict[str, list[float]]:
    return columns(pinnace("eval", folder, "-", input=points).stdout)


def contents(folder: str | Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}
