"""Prints seeded random MIL programs as JSON lines, each with coremltools' verdict and types.

    programs.py SEED COUNT FOLDER

A program is a chain of operations. The last one is built as it should be, and then mutated. Every
tenth valid program is also saved into FOLDER as a package, after the whole conversion.
"""

import json
import logging
import random
import sys
import warnings
from dataclasses import dataclass

logging.disable()
warnings.simplefilter("ignore")

import coremltools as ct  # noqa: E402
import numpy as np  # noqa: E402
from coremltools.converters.mil import Builder as mb  # noqa: E402
from coremltools.converters.mil.mil import Function, Program, get_new_symbol, types  # noqa: E402
from recipes import RECIPES, Input, ints  # noqa: E402

OPSETS = {15: ct.target.iOS15, 16: ct.target.iOS16, 17: ct.target.iOS17, 18: ct.target.iOS18}
ELEMENTS = ["fp16", "fp32", "int32", "bool", "int8", "uint16"]
# Without them Apple's compiler refuses what coremltools takes.
NEEDED_BY_APPLE = {"epsilon", "pad", "validate_indices"}


@dataclass
class Statement:
    kind: str
    arguments: dict
    results: list


def each(value, change):
    return tuple(map(change, value)) if isinstance(value, tuple) else change(value)


def inputs_of(arguments):
    found = []
    for value in arguments.values():
        each(value, found.append)
    return [value for value in found if isinstance(value, Input)]


def placeholder(value):
    shape = [get_new_symbol() if extent is None else extent for extent in value.shape]
    dtype = types.string_to_builtin(value.element)
    return mb.placeholder(shape, dtype, allow_rank0_input=True)


def add(kind, arguments, variables):
    def operand(value):
        return variables[value.name] if isinstance(value, Input) else value

    results = getattr(mb, kind)(**{name: each(it, operand) for name, it in arguments.items()})
    return list(results) if isinstance(results, list | tuple) else [results]


def build(kind, arguments, opset):
    """The statement with the types that coremltools infers. Raises if it is invalid."""
    placeholders = {it.name: placeholder(it) for it in inputs_of(arguments)}
    with Function(placeholders, opset_version=OPSETS[opset]) as function:
        results = add(kind, arguments, function.inputs)

    def typed(result):
        shape = [None if types.symbolic.is_symbolic(it) else int(it) for it in result.shape]
        assert all(extent is None or extent >= 0 for extent in shape), "a negative extent"
        return Input(shape, types.builtin_to_string(result.dtype))

    return Statement(kind, arguments, [typed(result) for result in results])


def type_text(element, shape):
    extents = ", ".join("?" if extent is None else str(extent) for extent in shape)
    return f"tensor<{element}, [{extents}]>" if len(shape) else element


def value_text(value):
    if isinstance(value, tuple):
        return f"({', '.join(map(value_text, value))})"
    if isinstance(value, Input):
        return value.name
    if isinstance(value, str):
        return f'string("{value}")'
    element = types.builtin_to_string(types.numpy_type_to_builtin_type(value.dtype))
    return f"{type_text(element, value.shape)}({json.dumps(value.tolist())})"


def declaration(value):
    return f"{type_text(value.element, value.shape)} {value.name}"


def free_inputs(statements):
    defined = {result.name for it in statements for result in it.results}
    used = {value.name: value for it in statements for value in inputs_of(it.arguments)}
    return [value for name, value in used.items() if name not in defined]


def text(statements, opset):
    lines = [f"func main<ios{opset}>({', '.join(map(declaration, free_inputs(statements)))}) {{"]
    for it in statements:
        arguments = ", ".join(f"{name} = {value_text(v)}" for name, v in it.arguments.items())
        lines.append(f"{', '.join(map(declaration, it.results))} = {it.kind}({arguments});")
    return "\n".join(["program(1.3) {", *lines, f"}} -> ({statements[-1].results[0].name}); }}"])


def save(statements, opset, path):
    placeholders = {it.name: placeholder(it) for it in free_inputs(statements)}
    with Function(placeholders, opset_version=OPSETS[opset]) as function:
        variables = dict(function.inputs)
        for it in statements:
            results = add(it.kind, it.arguments, variables)
            variables.update(zip((result.name for result in it.results), results, strict=True))
        function.set_outputs(results)
    program = Program()
    program.add_function("main", function)
    ct.convert(program, minimum_deployment_target=OPSETS[opset], skip_model_load=True).save(path)


def mutated_shape(shape, rng):
    shape, axis = list(shape), rng.randrange(len(shape) + 1)
    if axis == len(shape) or shape[axis] is None:
        return [*shape, 2]
    return shape[:axis] + rng.choice([[shape[axis] + 1], [1], []]) + shape[axis + 1 :]


def mutated_value(value, rng):
    if isinstance(value, tuple):
        return (*value[:-1], mutated_value(value[-1], rng))
    if isinstance(value, str):
        return rng.choice([value + "x", "same_lower", "int8", ints(1)])
    if isinstance(value, Input):
        if rng.random() < 0.5:
            return Input(value.shape, rng.choice(ELEMENTS))
        return Input(mutated_shape(value.shape, rng), value.element)
    element = types.builtin_to_string(types.numpy_type_to_builtin_type(value.dtype))
    match rng.randrange(5):
        case 0:
            return Input(list(value.shape), element)
        case 1:
            other = types.nptype_from_builtin(types.string_to_builtin(rng.choice(ELEMENTS)))
            return value.astype(other)
        case 2 if value.ndim:
            return np.resize(value, mutated_shape(value.shape, rng))
        case _ if value.size and element == "int32":
            changed = np.array(value)
            changed.flat[rng.randrange(value.size)] += rng.choice([-7, -2, -1, 1, 2, 7])
            return changed[()]
    return ~value if element == "bool" else value


def mutated(arguments, rng):
    arguments, name = dict(arguments), rng.choice(list(arguments))
    match rng.randrange(10):
        case 0 if name not in NEEDED_BY_APPLE:
            del arguments[name]
        case 1:
            arguments[name + "_"] = arguments.pop(name)
        case _:
            arguments[name] = mutated_value(arguments[name], rng)
    return arguments


def chain(kind, opset, rng):
    """Valid statements, the last of which is of `kind`; or nothing if the recipe found none."""
    statements = []
    element, rank = rng.choice(["fp16", "fp16", "fp32"]), rng.choice([1, 2, 3, 3, 4, 4, 4, 5])
    x = Input([rng.choice([1, 2, 3, 4, 4, 6, 8, 9]) for _ in range(rank)], element)
    if rng.random() < 0.1:
        x.shape[0] = None
    for step in [*rng.choices(list(RECIPES), k=rng.randrange(3)), kind]:
        try:
            statements.append(build(step, RECIPES[step](x, opset, rng), opset))
        except Exception:
            continue
        result = statements[-1].results[0]
        if result.element.startswith("fp") and all(result.shape[1:]) and result.shape[:1] != [0]:
            x = result
    return statements if statements and statements[-1].kind == kind else None


def main(seed, count, folder):
    rng, kinds = random.Random(seed), list(RECIPES)
    for index in range(count):
        kind = kinds[index % len(kinds)]
        for _ in range(100):
            opset = rng.choice(list(OPSETS))
            if statements := chain(kind, opset, rng):
                break
        else:
            sys.exit(f"the recipe for {kind} gives no valid program")
        *before, last = statements
        case = {"kind": kind, "mil": text(statements, opset), "mutants": []}
        case["type"] = type_text(last.results[0].element, last.results[0].shape)
        case["result"] = last.results[0].name
        if index % 10 == 0:
            try:
                save(statements, opset, f"{folder}/{index}.mlpackage")
            except Exception:
                pass  # Core ML's inputs cannot have every type that MIL's can.
        for _ in range(4):
            arguments = mutated(last.arguments, rng)
            try:
                mutant, error = build(kind, arguments, opset), None
            except Exception as raised:
                mutant, error = Statement(kind, arguments, last.results), repr(raised)
            case["mutants"].append({"mil": text([*before, mutant], opset), "error": error})
        print(json.dumps(case))


main(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3])
