"""What pip builds with: maturin, after Cargo has built the executable from the same crates."""

import argparse
import json
import os
import shutil
import subprocess
from collections.abc import Mapping
from typing import Any

import maturin
from maturin import *  # noqa: F403

Settings = Mapping[str, Any] | None

os.environ["MATURIN_NO_MISSING_BUILD_BACKEND_WARNING"] = "1"
# maturin would set this for its own build alone, and every crate would be compiled again.
os.environ.setdefault("MACOSX_DEPLOYMENT_TARGET", "11.0")


def build_wheel(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    _build_executable(config_settings)
    return str(maturin.build_wheel(wheel_directory, config_settings, metadata_directory))


def build_editable(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    _build_executable(config_settings)
    return str(maturin.build_editable(wheel_directory, config_settings, metadata_directory))


def _build_executable(settings: Settings) -> None:
    """Builds it as maturin will the library, and tells build.rs where it is."""
    if not shutil.which("cargo"):
        return  # maturin brings Rust, and build.rs then builds the executable.
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("--profile", default="release")
    parser.add_argument("--target")
    options, _ = parser.parse_known_args(maturin.get_maturin_pep517_args(settings))
    # With both packages named, their dependencies get the features that maturin's build gives them.
    command = "cargo build --locked -p halscope -p halscope-python --bin halscope".split()
    command += [f"--{name}={value}" for name, value in vars(options).items() if value]
    command += ["--message-format=json-render-diagnostics"]
    messages = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines()
    [executable] = filter(None, (json.loads(message).get("executable") for message in messages))
    os.environ["HALSCOPE_EXECUTABLE"] = executable
