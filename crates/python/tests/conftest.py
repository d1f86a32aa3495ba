"""What the tests of the package share. They need IREE, and the `halscope` command on PATH."""

import json
import os
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def testdata():
    return Path(__file__).resolve().parents[3] / "testdata"


@pytest.fixture(scope="session")
def command():
    """Runs the `halscope` command."""
    program = shutil.which("halscope")
    assert program, "the halscope command is not on PATH"

    def run(*arguments):
        # The command finds the IREE that the package does.
        folders = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
        line, environment = [program, *map(str, arguments)], {**os.environ, "PATH": folders}
        return subprocess.run(line, env=environment, capture_output=True, text=True, timeout=300)

    return run


@pytest.fixture(scope="session")
def printed(command):
    """Gives the JSON that the command prints, with JSON Lines as a list."""

    def run(name, *arguments):
        text = command(name, *arguments, "--json").stdout
        is_lines = name in ("steps", "trace")
        return list(map(json.loads, text.splitlines())) if is_lines else json.loads(text)

    return run


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """The folder that all temporary files go to."""
    folder = tmp_path / "scratch"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder
