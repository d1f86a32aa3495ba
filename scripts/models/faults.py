"""Faults to plant in a kernel, which is the text of a `func.func` in MLIR's generic form.

Each kind yields every faulty kernel that it can make of a correct one. The compiler prints one
operation a line, so patterns are enough, and nothing of halscope's own reading of IR is shared.
"""

import math
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from random import Random

BITS = {"f32": 32, "f16": 16, "i64": 64, "i32": 32, "i8": 8}
OTHER_OPERATION = {
    "arith.addf": "arith.subf",
    "arith.subf": "arith.addf",
    "arith.mulf": "arith.addf",
    "arith.divf": "arith.mulf",
    "arith.maximumf": "arith.minimumf",
    "arith.minimumf": "arith.maximumf",
    "math.rsqrt": "math.sqrt",
    "math.exp": "math.expm1",
    "math.roundeven": "math.floor",
}
# Subspans are aligned to this many bytes.
ALIGNMENT = 64

LOOPS = re.compile(
    r'"linalg\.(?P<name>generic|matmul|batch_matmul)"(?P<head>.*)\n *\^bb0\((?P<arguments>.*)\):\n'
    r'(?P<body>(?:.*\n)*?)(?P<yields> *"linalg\.yield"\((?P<value>[^),]*).*\n)(?P<types>.*)'
)
SUBSPAN = re.compile(
    r'(?P<name>%\w+) = "hal\.interface\.binding\.subspan"\((?P<offset>[^),]+)\)(?P<rest>.*) -> '
    r"!\S+<(?P<mode>read|write)only:tensor<(?P<shape>(?:\d+x)+)(?P<element>\w+)>>"
)


@dataclass
class Kernel:
    """A kernel's text without locations, and the results of each of the module's affine maps."""

    text: str
    maps: Mapping[str, list[str]]
    random: Random

    def replaced(self, match: re.Match[str], new: str) -> str:
        return self.text[: match.start()] + new + self.text[match.end() :]

    def loops(self) -> Iterator["Loops"]:
        # The compiler tiles an encoded operation only if it still knows it for a product.
        matches = (match for match in LOOPS.finditer(self.text) if "#enc" not in match["types"])
        return (Loops(self, match) for match in matches)


class Loops:
    """A `linalg` operation with a scalar body."""

    def __init__(self, kernel: Kernel, match: re.Match[str]) -> None:
        self.kernel, self.match = kernel, match
        self.body, self.value = match["body"], match["value"]
        self.type = re.findall(r": \((\w+)", match["yields"])[0]
        self.accumulator = re.findall(r"%\w+", match["arguments"])[-1]
        self.kinds = re.findall(r"iterator_type<(\w+)>", match["head"])
        if match["name"] != "generic":
            self.kinds = ["parallel"] * (2 if match["name"] == "matmul" else 3) + ["reduction"]
        self.extents: dict[str, int] = {}
        shapes = re.findall(r"tensor<((?:[\d?]+x)*)", match["types"])
        for name, shape in zip(re.findall(r"#map\d*", match["head"]), shapes, strict=False):
            for result, extent in zip(kernel.maps[name], shape.split("x"), strict=False):
                if extent.isdigit():
                    self.extents[result] = int(extent)

    def with_body(self, body: str, value: str | None = None) -> str:
        """A named operation becomes generic, since the compiler does not read its body."""
        head, yields = self.match["head"], self.match["yields"]
        if self.match["name"] != "generic":
            kinds = ", ".join(f"#linalg.iterator_type<{kind}>" for kind in self.kinds)
            head = head.replace("operandSegment", f"iterator_types = [{kinds}], operandSegment")
        yields = yields.replace(self.value, value or self.value, 1)
        block = f"^bb0({self.match['arguments']}):\n{body}{yields}"
        text = f'"linalg.generic"{head}\n{block}{self.match["types"]}'
        return self.kernel.replaced(self.match, text)

    def yielding_at(self, indices: Mapping[int, int], value: str, lines: str = "") -> str:
        """Yields `value` in the iterations whose loops have these indices."""
        for loop, index in indices.items():
            lines += f"""%index{loop} = linalg.index {loop} : index
                %wanted{loop} = arith.constant {index} : index
                %is{loop} = arith.cmpi eq, %index{loop}, %wanted{loop} : index
                %chosen{loop} = arith.select %is{loop}, {value}, {self.value} : {self.type}\n"""
            value = f"%chosen{loop}"
        return self.with_body(self.body + lines, value)


def another_operation(kernel: Kernel) -> Iterator[str]:
    for loops in kernel.loops():
        for old, new in OTHER_OPERATION.items():
            if f'"{old}"' in loops.body:
                yield loops.with_body(loops.body.replace(f'"{old}"', f'"{new}"', 1))


def swapped_operands(kernel: Kernel) -> Iterator[str]:
    operands = r'"arith\.(?:subf|divf|subi|cmpf|select)"\((?:%\w+, )?(%\w+), (%\w+)\)'
    for loops in kernel.loops():
        for match in re.finditer(operands, loops.body):
            before, after = loops.body[: match.start(1)], loops.body[match.end(2) :]
            yield loops.with_body(f"{before}{match[2]}, {match[1]}{after}")


def constant_off(kernel: Kernel) -> Iterator[str]:
    for match in re.finditer(r"(?<=value = )-?\d+\.\S+(?= : f)", kernel.text):
        if float(match[0]) != 0:
            yield kernel.replaced(match, f"{float(match[0]) * 1.01:e}")


def lost_low_bits(kernel: Kernel) -> Iterator[str]:
    for loops in kernel.loops():
        if loops.type in BITS and "reduction" not in loops.kinds:
            bits = BITS[loops.type]
            lost = kernel.random.randint(bits // 4, bits // 2) if loops.type[0] == "f" else 1
            lines = f"""%bits = arith.bitcast {loops.value} : {loops.type} to i{bits}
                %mask = arith.constant {-(2**lost)} : i{bits}
                %kept = arith.andi %bits, %mask : i{bits}
                %coarse = arith.bitcast %kept : i{bits} to {loops.type}\n"""
            yield loops.with_body(loops.body + lines, "%coarse")


def dirty_accumulator(kernel: Kernel) -> Iterator[str]:
    for match in re.finditer(r'(%\w+) = "linalg\.fill"\(%\w+(.*\n.*?: (\w+).*)', kernel.text):
        name, rest, element = match.groups()
        dirt = f"{10 ** kernel.random.uniform(-3, 0):e}" if element[0] == "f" else "100"
        constant = f"%dirt = arith.constant {dirt} : {element}"
        yield kernel.replaced(match, f'{constant}\n{name} = "linalg.fill"(%dirt{rest}')


def dropped_last_term(kernel: Kernel) -> Iterator[str]:
    for loops in kernel.loops():
        reduced = [loop for loop, kind in enumerate(loops.kinds) if kind == "reduction"]
        if reduced and all(f"d{loop}" in loops.extents for loop in reduced):
            last = {loop: loops.extents[f"d{loop}"] - 1 for loop in reduced}
            yield loops.yielding_at(last, loops.accumulator)


def wrong_offset(kernel: Kernel) -> Iterator[str]:
    for match in SUBSPAN.finditer(kernel.text):
        # Shifted indices could be out of range, and crash the run for all other faults.
        if match["mode"] == "read" and match["element"] != "i64":
            lines = f"""%shift = arith.constant {ALIGNMENT} : index
                %shifted = arith.addi {match["offset"]}, %shift : index\n"""
            shifted = match[0].replace(f"({match['offset']})", "(%shifted)")
            yield kernel.replaced(match, lines + shifted)


def one_bad_element(kernel: Kernel) -> Iterator[str]:
    for loops in kernel.loops():
        if loops.type in BITS and loops.kinds and "reduction" not in loops.kinds:
            extents = (loops.extents.get(f"d{loop}", 1) for loop in range(len(loops.kinds)))
            indices = dict(enumerate(map(kernel.random.randrange, extents)))
            error, add = (f"{10 ** kernel.random.uniform(-3, 0):e}", "addf")
            if loops.type[0] == "i":
                error, add = ("3", "addi")
            lines = f"""%error = arith.constant {error} : {loops.type}
                %bad = arith.{add} {loops.value}, %error : {loops.type}\n"""
            yield loops.yielding_at(indices, "%bad", lines)


def write_past_end(kernel: Kernel) -> Iterator[str]:
    """One byte after the kernel's only result, every element of which stays right."""
    results = [match for match in SUBSPAN.finditer(kernel.text) if match["mode"] == "write"]
    if len(results) != 1 or kernel.text.count("tensor.store") != 1:
        return
    result = results[0]
    size = math.prod(map(int, result["shape"].split("x")[:-1])) * BITS[result["element"]] // 8
    memory = f"memref<{2**30}xi8, #hal.descriptor_type<storage_buffer>>"
    view = f"""%start = arith.constant 0 : index
        %memory = "hal.interface.binding.subspan"(%start){result["rest"]} -> {memory}
        %size = arith.constant {size} : index
        %end = arith.addi {result["offset"]}, %size : index
        %stray = arith.constant 90 : i8\n"""
    for loops in kernel.loops():
        if "reduction" not in loops.kinds:
            store = f"memref.store %stray, %memory[%end] : {memory}\n"
            yield loops.with_body(loops.body + store).replace(result[0], view + result[0])


KINDS: dict[str, Callable[[Kernel], Iterator[str]]] = {
    "another operation": another_operation,
    "swapped operands": swapped_operands,
    "a constant off by 1%": constant_off,
    "lost low bits": lost_low_bits,
    "a dirty accumulator": dirty_accumulator,
    "a dropped last term": dropped_last_term,
    "a wrong offset": wrong_offset,
    "one bad element": one_bad_element,
    "a write past the end": write_past_end,
}
