"""Times a full trace from Python beside `halscope trace --json`, without and with operands.

Usage: python full_trace.py CAPTURE...

Both are whole processes. Python makes an array of every tensor, and gets the operands the dearer
way, without `reads=True`. The last column leaves out the start of Python and its imports. The
`halscope` command on PATH and the package must be release builds.
"""

import statistics
import subprocess
import sys
import time

import halscope

RUNS = 15

PROGRAM = """
import sys
import halscope, numpy as np
path, reads = sys.argv[1], "--reads" in sys.argv
for dispatch in halscope.open(path).trace():
    for tensor in dispatch.writes + (dispatch.reads or () if reads else ()):
        np.asarray(tensor)
"""


def seconds(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def main() -> None:
    print(f"{'capture':40} {'command':>9} {'Python':>9} {'ratio':>6} {'once imported':>14}")
    for path in sys.argv[1:]:
        has_ir = halscope.open(path).check().ir is not None
        for flags in [[], ["--reads"]][: 1 + has_ir]:
            commands = [
                ["halscope", "trace", path, "--json", *flags],
                [sys.executable, "-c", PROGRAM, path, *flags],
                [sys.executable, "-c", "import halscope"],
            ]
            runs = [[seconds(each) for each in commands] for _ in range(RUNS)]
            command, python, start = map(statistics.median, zip(*runs, strict=True))
            name = " ".join([path.rsplit("/", 1)[-1], *flags])
            print(
                f"{name:40} {command:8.3f}s {python:8.3f}s {python / command:6.2f} "
                f"{(python - start) / command:14.2f}"
            )


if __name__ == "__main__":
    main()
