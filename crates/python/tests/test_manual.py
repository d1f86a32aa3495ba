"""The examples of the manual's page for Python run as they stand."""

import re
import subprocess
import sys

import pytest

HUNT = "## A hunt from PyTorch"


@pytest.mark.parametrize("is_hunt", [False, pytest.param(True, marks=pytest.mark.with_torch)])
def test_the_examples_run(is_hunt, testdata, tmp_path):
    page = (testdata.parent / "docs/python.md").read_text("utf-8")
    sections = [it for it in re.split(r"(?m)^(?=## )", page) if it.startswith(HUNT) == is_hunt]
    examples = re.findall(r"(?ms)^```python\n(.*?)^```$", "".join(sections))
    assert examples
    (tmp_path / "testdata").symlink_to(testdata)
    (tmp_path / "examples.py").write_text("\n".join(examples), "utf-8")
    subprocess.run([sys.executable, "examples.py"], cwd=tmp_path, check=True, timeout=600)
