"""Records the models that the benchmarks read: `record.py HALSCOPE [FOLDER]`, about 4 GB in all.

Each real model of `export.py` becomes `NAME.ireereplay` and `NAME-tiled.ireereplay`
in `target/bench-data`. all-MiniLM-L6-v2 is also recorded by IREE's tools alone, without IR.
"""

import os
import subprocess
import sys
from pathlib import Path

from export import NETWORKS, export

TILED = [
    "--iree-opt-level=O3",
    "--iree-opt-data-tiling",
    # One kernel of all-MiniLM-L6-v2 needs more than the default.
    "--iree-llvmcpu-stack-allocation-limit=1048576",
]
# No benchmark reads these. `hunts.py` records them.
ONLY_FOR_HUNTS = ("decoder-epsilon", "resnet-padding")


def inputs(name: str) -> list[str]:
    return [f"--input=@{path}" for path in sorted(Path(name).glob("in*.npy"))]


def record(halscope: Path, name: str) -> None:
    # The encoder's name without a suffix is that of its capture without IR.
    stem = "minilm-ir" if name == "minilm" else name
    for suffix, flags in (("", []), ("-tiled", TILED)):
        output = f"{stem}{suffix}.ireereplay"
        command = [f"{name}/model.onnx", *inputs(name), "--force", "-o", output, "--", *flags]
        # For some CPUs, IREE 3.14 cannot compile the dynamic decoders with data tiling.
        subprocess.run([halscope, "record", *command], check=not (flags and "dynamic" in name))


def record_minilm_by_hand() -> None:
    def iree(tool: str, flags: str) -> None:
        subprocess.run([Path(sys.executable).with_name(f"iree-{tool}"), *flags.split()], check=True)

    external = "--externalize-params --save-params-to minilm.irpa"
    cpu = "--iree-hal-target-device=local --iree-hal-local-target-device-backends=llvm-cpu"
    for name, flags in (("inline", ""), ("minilm", external)):
        iree("import-onnx", f"minilm/model.onnx {flags} -o {name}.mlir")
        iree("compile", f"{name}.mlir {cpu} --iree-llvmcpu-target-cpu=host -o {name}.vmfb")

    run = f"--device=local-task --function=torch_jit {' '.join(inputs('minilm'))} --output="
    weights = "--module=minilm.vmfb --parameters=model=minilm.irpa"
    for name, flags in (
        ("minilm", weights),
        ("minilm-ranges", f"{weights} --device_replay_file_policy=capture-ranges"),
        ("minilm-all", f"{weights} --device_replay_file_policy=capture-all"),
        ("minilm-inline", "--module=inline.vmfb"),
    ):
        iree("run-module", f"{run} {flags} --device_replay_output={name}.ireereplay")


def record_minilm_with_external_weights(halscope: Path) -> None:
    """Takes the model and the archive that `record_minilm_by_hand` wrote."""
    model = ["minilm.mlir", "--parameters=model=minilm.irpa", *inputs("minilm")]
    output = ["--force", "-o", "minilm-ir-external.ireereplay"]
    subprocess.run([halscope, "record", *model, *output], check=True)


def main() -> None:
    halscope = Path(sys.argv[1]).resolve()
    folder = Path(sys.argv[2] if len(sys.argv) > 2 else "target/bench-data")
    folder.mkdir(parents=True, exist_ok=True)
    os.chdir(folder)
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for name in NETWORKS:
        if not name.startswith("small") and name not in ONLY_FOR_HUNTS:
            export(name, Path(name))
            record(halscope, name)
    record_minilm_by_hand()
    record_minilm_with_external_weights(halscope)


if __name__ == "__main__":
    main()
