"""Checks that `halscope compare`, with default flags, finds known faults and passes healthy runs.

Each capture is compared with a good run, with ONNX Runtime's saved layers, and with the good model.
The right dispatch is known from the name of its node alone. This exits 1 if any answer is wrong.
"""

import argparse
import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import decoder
import resnet
from export import export
from record import TILED, inputs

# The first normalisation whose sum of squares does not fit in f16.
OVERFLOWING_NORM = "model.layers.2.input_layernorm"
SMALL_OVERFLOWING_NORM = "model.layers.1.input_layernorm"


@dataclass
class Hunt:
    capture: str
    good: str
    module: str | None = None
    """The module with the fault, or none if the run is healthy."""


def hunts(small: bool) -> list[Hunt]:
    overflowing = SMALL_OVERFLOWING_NORM if small else OVERFLOWING_NORM
    prefix = "small-" if small else ""
    return [
        Hunt(prefix + capture, prefix + good, module)
        for capture, good, module in (
            ("decoder", "decoder", None),
            ("decoder-tiled", "decoder", None),
            ("decoder-f16", "decoder", None),
            ("decoder-epsilon", "decoder", decoder.ODD_NORM),
            ("decoder-first", "decoder-first", None),
            ("decoder-first-f16", "decoder-first", overflowing),
            ("resnet", "resnet", None),
            ("resnet-int8", "resnet", None),
            ("resnet-padding", "resnet", resnet.ODD_CONVOLUTION),
        )
    ]


@dataclass
class Hunter:
    program: Path
    folder: Path

    def halscope(self, *words: str | Path) -> subprocess.CompletedProcess[str]:
        return subprocess.run([self.program, *words], capture_output=True, text=True, check=False)

    def capture(self, name: str) -> Path:
        """Exports and records the model, unless that has been done."""
        path, model = self.folder / f"{name}.ireereplay", self.folder / name.removesuffix("-tiled")
        if not (model / "layers.npz").exists():
            export(model.name, model)
        if not path.exists():
            flags = TILED if name != model.name else []
            words = [*inputs(str(model)), "-o", str(path), "--", *flags]
            subprocess.run([self.program, "record", model / "model.onnx", *words], check=True)
        return path

    def dispatches_of(self, module: str, capture: Path) -> list[int]:
        steps = map(json.loads, self.halscope("steps", capture, "--json").stdout.splitlines())
        return [
            step["dispatch"]
            for step in steps
            if ((step.get("source_line") or {}).get("node") or "").startswith(f"{module}/")
        ]

    def answer(self, key: str, *words: str | Path) -> str:
        """The dispatch that `compare` blames, or `passes`, or what it says instead."""
        ran = self.halscope("compare", *words, "--json")
        if ran.returncode == 0:
            return "passes"
        if ran.returncode == 1 and (place := json.loads(ran.stdout)[key]):
            return str(place["dispatch"])
        return f"exits {ran.returncode} {ran.stderr.strip()}"

    def run(self, hunt: Hunt) -> bool:
        """Prints a row of the table, and says whether all of it is right."""
        capture, good = self.capture(hunt.capture), self.capture(hunt.good)
        right = ["passes"]
        if hunt.module:
            right = list(map(str, self.dispatches_of(hunt.module, capture)))
        answers = [
            self.answer("cause", good, capture),
            self.answer("first", capture, "--reference", self.folder / hunt.good / "layers.npz"),
            self.answer("first", capture, "--reference", self.folder / hunt.good / "model.onnx"),
        ]
        cells = (answer if answer in right else f"WRONG: {answer}" for answer in answers)
        print(f"| {hunt.capture} | {' or '.join(right)} | {' | '.join(cells)} |", flush=True)
        return set(answers) <= set(right)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("halscope", type=Path)
    parser.add_argument("folder", type=Path, nargs="?", default=Path("target/bench-data"))
    parser.add_argument("--small", action="store_true", help="use models that need no download")
    parser.add_argument("--good", help="only the comparisons with this model")
    arguments = parser.parse_args()
    hunter = Hunter(arguments.halscope.resolve(), arguments.folder)
    chosen = [hunt for hunt in hunts(arguments.small) if arguments.good in (None, hunt.good)]
    if not chosen:
        parser.error(f"nothing is compared with {arguments.good}")
    print("| Capture | Right answer | A good run | `layers.npz` | `model.onnx` |")
    print("|---|---|---|---|---|")
    sys.exit(not all([hunter.run(hunt) for hunt in chosen]))


if __name__ == "__main__":
    main()
