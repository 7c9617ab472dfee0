"""What `cmake --install` gives, used from outside the checkout."""

import os
from pathlib import Path

import pytest
from command import BUILD, ROOT, STRICT_C, run

EXAMPLE = ROOT / "examples/c"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", BUILD, "--prefix", folder)
    return folder


def test_the_library_exports_only_its_public_calls(prefix: Path) -> None:
    names = run("nm", "-Dj", "--defined-only", next(prefix.rglob("libpinnace.so"))).stdout.split()
    assert "pinnace_solve" in names and all(name.startswith("pinnace_") for name in names)


def test_the_c_example_builds_with_pkg_config_and_with_cmake(prefix: Path) -> None:
    files = next(prefix.rglob("pkgconfig"))
    found = {**os.environ, "PKG_CONFIG_PATH": str(files), "LD_LIBRARY_PATH": str(files.parent)}
    run(
        *STRICT_C,
        EXAMPLE / "solve.c",
        *run("pkg-config", "--cflags", "--libs", "pinnace", env=found).stdout.split(),
    )
    assert "u(0) = -1.728" in run("./a.out", env=found).stdout
    run("cmake", "-S", EXAMPLE, "-B", "built", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", "built")
    assert "verified" in run("built/solve").stdout


@pytest.mark.parametrize("standard", ["c++11", "c++23"])
def test_the_header_serves_cpp(prefix: Path, standard: str) -> None:
    library = next(prefix.rglob("libpinnace.so"))
    Path("main.cpp").write_text("#include <pinnace.h>\nint main() { puts(pinnace_version()); }\n")
    paths = (f"-I{prefix}/include", f"-Wl,-rpath,{library.parent}")
    run("c++", f"-std={standard}", *STRICT_C[2:], *paths, "main.cpp", library)
    assert run(prefix / "bin/pinnace", "--version").stdout == "pinnace " + run("./a.out").stdout


def test_the_manual_and_the_completion_know_the_options(prefix: Path) -> None:
    def complete(*words: str) -> list[str]:
        script = (
            '. "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _pinnace "$1"; echo "${COMPREPLY[@]}"'
        )
        completion = prefix / "share/bash-completion/completions/pinnace"
        return run("bash", "-c", script, "-", completion, prefix / "bin/pinnace", *words).stdout.split()

    assert ".B \\-\\-time\\-limit SECONDS" in (prefix / "share/man/man1/pinnace.1").read_text()
    assert complete("so") == ["solve"]
    assert complete("solve", "--ti") == ["--time-limit"]
    assert complete("solve", "--method", "") == ["pinn", "grid"]
