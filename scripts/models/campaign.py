"""Plants faults in the kernels of small models, and counts how many `halscope verify` blames.

A dispatch is judged on the operands that it really got, so one compilation carries faults in half
of a model's kernels, and the other half show false blame. Whether a fault moved a result is decided
without the reference: the correct kernel is run on the same operands, and NumPy compares the two.

It exits 1 if under 98% of those that moved a result are blamed, or if a correct kernel is.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from random import Random

import numpy as np
from export import export
from faults import KINDS, Kernel, write_past_end
from graph import Array
from record import TILED

BUILDS = {
    "decoder": ("small-decoder", []),
    "decoder-tiled": ("small-decoder", TILED),
    "decoder-dynamic-f16": ("small-decoder-dynamic-f16", []),
    "resnet": ("small-resnet", []),
    "resnet-int8": ("small-resnet-int8", []),
}
# A float has moved beyond rounding if it differs by this many epsilons of its tensor's largest.
ROUNDING = 8
TARGET = 0.98
ALARMS = {"wrong", "suspect"}

COMPILER = Path(sys.executable).with_name("iree-compile")
FUNCTION = re.compile(r'"func\.func".*?sym_name = "(?P<name>[^"]+)".*?"func\.return"', re.DOTALL)


@dataclass
class Outcome:
    """What became of one kernel in one compilation."""

    kernel: str
    fault: str | None
    has_moved: bool
    verdicts: set[str]


def results_of(dispatch: int, saved: Path) -> list[Array]:
    paths = (path for path in saved.iterdir() if re.match(rf"dispatch-0*{dispatch}\D", path.name))
    return [np.load(path) for path in sorted(paths)]


def differs(faulty: Array, correct: Array) -> bool:
    if correct.dtype.kind != "f":
        return not np.array_equal(faulty, correct)
    largest = float(np.abs(correct[np.isfinite(correct)]).max(initial=0))
    tolerance = ROUNDING * float(np.finfo(correct.dtype).eps) * largest
    return not np.allclose(faulty.astype(float), correct.astype(float), 0, tolerance, True)


class Build:
    """A correct capture of a model, in which faulty executables are substituted."""

    def __init__(self, halscope: Path, name: str, folder: Path) -> None:
        self.program, self.name, self.folder = halscope, name, folder
        model, self.flags = BUILDS[name]
        export(model, folder)
        inputs = (f"--input=@{path.name}" for path in sorted(folder.glob("in*.npy")))
        self.halscope(f"record model.onnx -o right.ireereplay {' '.join(inputs)} --", *self.flags)
        self.halscope("extract right.ireereplay --only ir -o ir")
        ir = next(folder.glob("ir/**/*executable-sources.mlir")).read_text("utf-8")
        self.ir = re.sub(r"(?m)^#loc.*\n| loc\((?:[^()]|\([^()]*\))*\)", "", ir)
        maps = re.findall(r"(#map\d*) = affine_map<.*-> \((.*)\)>", self.ir)
        self.maps = {alias: results.split(", ") for alias, results in maps}

    def halscope(self, words: str, *more: str) -> str:
        command = [str(self.program), *words.split(), *more]
        ran = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)
        if ran.returncode not in (0, 1):
            sys.exit(f"{self.name}: halscope {words}\n{ran.stderr}")
        return ran.stdout

    def plant(self, random: Random, planted: Counter[str]) -> tuple[str, dict[str, str]]:
        """The IR with faults, the rarest kinds first, and each faulty kernel's kind."""
        free = {match["name"]: match[0] for match in FUNCTION.finditer(self.ir)}
        ir, faults = self.ir, dict[str, str]()
        while len(faults) < len(free):
            names = random.sample(sorted(free), len(free))
            kind, name, choices = next(
                (kind, name, choices)
                for kind in sorted(KINDS, key=planted.__getitem__)
                for name in names
                if (choices := list(KINDS[kind](Kernel(free[name], self.maps, random))))
            )
            ir = ir.replace(free.pop(name), random.choice(choices))
            faults[name] = kind
            planted[kind] += 1
        return ir, faults

    def compile(self, ir: str) -> str:
        """Returns the flag that puts the executable in place of the correct one."""
        binaries = tempfile.mkdtemp(dir=self.folder)
        phases = ["--compile-from=executable-sources", "--compile-to=hal"]
        outputs = [f"--iree-hal-dump-executable-binaries-to={binaries}", "-o", "/dev/null"]
        command = [str(COMPILER), "-", *self.flags, *phases, *outputs]
        subprocess.run(command, input=ir, text=True, check=True)
        [executable] = Path(binaries).glob("*.so")
        return f"--replay_executable_substitution=all={executable}"

    def has_moved(self, dispatch: int, faulty: str, saved: Path) -> bool:
        """An isolated dispatch has the faulty run's operands, but the recorded executable."""
        self.halscope(f"isolate right.ireereplay --dispatch {dispatch} -o one --force", faulty)
        correct = Path(tempfile.mkdtemp(dir=self.folder))
        self.halscope("trace one --save", str(correct))
        pairs = zip(results_of(dispatch, saved), results_of(0, correct), strict=True)
        return any(differs(*pair) for pair in pairs)

    def trial(self, random: Random, planted: Counter[str]) -> list[Outcome]:
        ir, faults = self.plant(random, planted)
        faulty = self.compile(ir)
        dispatches = json.loads(self.halscope("verify right.ireereplay --json", faulty))
        saved = Path(tempfile.mkdtemp(dir=self.folder))
        self.halscope("trace right.ireereplay --save", str(saved), faulty)
        outcomes: dict[str, Outcome] = {}
        for dispatch in dispatches["dispatches"]:
            name, fault = dispatch["kernel"], faults.get(dispatch["kernel"])
            outcome = outcomes.setdefault(name, Outcome(f"{self.name} {name}", fault, False, set()))
            outcome.verdicts.add(dispatch["verdict"])
            if fault and not outcome.has_moved:
                strays = KINDS[fault] is write_past_end
                outcome.has_moved = strays or self.has_moved(dispatch["dispatch"], faulty, saved)
        return list(outcomes.values())


def report(outcomes: list[Outcome]) -> bool:
    """Prints the figures and each miss, and says whether the targets are met."""
    print("| Fault | Planted | Moved a result | Of those `wrong` | `suspect` | Missed |")
    print("|---|--:|--:|--:|--:|--:|")
    faults = [outcome for outcome in outcomes if outcome.fault]
    for kind in [*KINDS, "all"]:
        planted = [outcome for outcome in faults if kind in (outcome.fault, "all")]
        verdicts = [outcome.verdicts for outcome in planted if outcome.has_moved]
        wrong = sum("wrong" in each for each in verdicts)
        missed = sum(not each & ALARMS for each in verdicts)
        figures = [len(planted), len(verdicts), wrong, len(verdicts) - wrong - missed, missed]
        print(f"| {kind.capitalize()} | {' | '.join(map(str, figures))} |")

    moved = [outcome for outcome in faults if outcome.has_moved]
    misses = [outcome for outcome in moved if not outcome.verdicts & ALARMS]
    correct = [outcome for outcome in outcomes if not outcome.fault]
    blamed = [outcome for outcome in correct if outcome.verdicts & ALARMS]
    print(f"\n{len(blamed)} of {len(correct)} correct kernels were blamed.")
    for outcome in misses + blamed:
        print(f"{outcome.kernel}, {outcome.fault or 'correct'}: {sorted(outcome.verdicts)}")
    return not blamed and len(misses) <= (1 - TARGET) * len(moved)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("halscope", type=Path)
    parser.add_argument("--builds", nargs="+", choices=BUILDS, default=list(BUILDS))
    parser.add_argument("--rounds", type=int, default=5, help="compilations of each build")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    random, planted, outcomes = Random(arguments.seed), Counter[str](), []
    for name in arguments.builds:
        with tempfile.TemporaryDirectory() as folder:
            build = Build(arguments.halscope.resolve(), name, Path(folder))
            for _ in range(arguments.rounds):
                outcomes += build.trial(random, planted)
    sys.exit(not report(outcomes))


if __name__ == "__main__":
    main()
