"""Thin sessions: each calls the installed `tfconform` command, or a tool in `tools/`."""

import hashlib
from pathlib import Path

import nox

nox.needs_version = ">=2024.4.15"
nox.options.sessions = ["lint", "tests"]
nox.options.reuse_venv = "yes"


def install(session: nox.Session, *tools: str, dev: bool = False) -> None:
    """Install only when the requirements have changed, since pip takes seconds to find nothing to do."""
    wanted = hashlib.sha256(
        Path("pyproject.toml").read_bytes() + repr((Path.cwd(), tools)).encode()
    ).hexdigest()
    if session.venv_backend == "none":
        return
    stamp = Path(session.virtualenv.location) / "installed"
    if not stamp.exists() or stamp.read_text() != wanted:
        session.install("-e", ".[dev]" if dev else ".", *tools)
        stamp.write_text(wanted)


def tfconform(session: nox.Session, *arguments: str) -> None:
    install(session)
    # Paths in the arguments, and tfconform.toml, are relative to where the user stands.
    with session.chdir(session.invoked_from):
        session.run("tfconform", *arguments, *session.posargs)


def tool(session: nox.Session, name: str, *tools: str) -> None:
    install(session, *tools, dev=True)
    session.run("python", "-m", f"tools.{name}", *session.posargs)


@nox.session
def conformance(session: nox.Session) -> None:
    """Check the targets given, or the latest build, or the pinned release."""
    tfconform(session, "check")


@nox.session(name="build-cpu")
def build_cpu(session: nox.Session) -> None:
    """Build a CPU wheel in Docker, then check it."""
    tfconform(session, "build", "cpu")


@nox.session(name="build-cuda")
def build_cuda(session: nox.Session) -> None:
    """Build a CUDA wheel in Docker, then check it."""
    tfconform(session, "build", "cuda")


@nox.session(name="build-windows")
def build_windows(session: nox.Session) -> None:
    """Build a Windows wheel in Docker, then check it."""
    tfconform(session, "build", "windows")


@nox.session
def libtensorflow(session: nox.Session) -> None:
    """Make a C package from a wheel, then check it."""
    tfconform(session, "package")


@nox.session(name="source-checks")
def source_checks(session: nox.Session) -> None:
    """Run the bats checks on a source tree."""
    tfconform(session, "source-checks")


@nox.session
def nightly(session: nox.Session) -> None:
    """Check the newest nightly, compare it with the last good one, and write the site."""
    tfconform(session, "nightly")


@nox.session
def tests(session: nox.Session) -> None:
    """Run the project's own tests."""
    install(session, dev=True)
    session.run("pytest", "--numprocesses=2", "--dist=loadgroup", *session.posargs)


@nox.session
def lint(session: nox.Session) -> None:
    """Run ruff on all code, mypy on the source, and the check on import layers."""
    install(session, dev=True)
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("mypy")
    session.run("lint-imports")


@nox.session
def bench(session: nox.Session) -> None:
    """Time tfconform beside upstream's wheel gate."""
    tool(session, "bench", "auditwheel")


@nox.session
def mutation(session: nox.Session) -> None:
    """Plant faults in a real library and count those that the checks catch."""
    tool(session, "mutation")


@nox.session
def corpus(session: nox.Session) -> None:
    """Find each fault that has really shipped, on the artifact that has it."""
    tool(session, "corpus")


@nox.session
def declarations(session: nox.Session) -> None:
    """Generate the binding's declarations from real headers."""
    tool(session, "declarations")


@nox.session(name="release-lines")
def release_lines(session: nox.Session) -> None:
    """Record the functions and kernels of each official release line."""
    tool(session, "release_lines")


@nox.session
def docs(session: nox.Session) -> None:
    """Generate the pages that list the checks and the known defects."""
    tool(session, "docs")
