"""The declared types are those of the command's JSON, key for key, and all are documented."""

import ast
import inspect
import re
import types
import typing
from pathlib import Path

import numpy as np
import pytest

import halscope
from halscope._answer import Answer, Element, Fields, Sides, keys_of

pytestmark = pytest.mark.filterwarnings("ignore::halscope.CaptureWarning")

# Keys that are about flags which Python lacks, and are always null.
NOT_OFFERED = {"path", "expected", "expected_array"}


def conforms(value, hint, seen):
    """Asserts that `value` is a `hint` all the way down, and notes the keys that it has."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if hint == Element:
        assert isinstance(value, Element)
    elif origin in (types.UnionType, typing.Union):
        present = [it for it in arguments if it is not types.NoneType]
        if value is not None:
            conforms(value, present[0] if len(present) == 1 else Element, seen)
    elif origin is typing.Literal:
        assert value in arguments
    elif origin is Sides:
        assert list(value.to_dict()) == ["a", "b"]
        for side in (value.a, value.b):
            conforms(side, arguments[0], seen)
    elif origin is tuple:
        assert type(value) is tuple
        for item in value:
            conforms(item, arguments[0], seen)
    else:
        assert isinstance(value, origin or hint), (value, hint)
        if isinstance(value, Answer):
            keys_conform(value, seen)


def keys_conform(answer, seen):
    json, keys = answer.to_dict(), keys_of(type(answer)).values()
    undeclared = set(json) - {key.key for key in keys}
    if isinstance(answer, halscope.TracedDispatch) and "reads" in json:
        undeclared.remove("reads")
        for read in answer.reads:
            keys_conform(read, seen)
    if not isinstance(answer, Fields):
        assert all(key in NOT_OFFERED and json[key] is None for key in undeclared), undeclared
    for key in keys:
        conforms(getattr(answer, key.name), key.hint, seen)
        if key.key in json:
            seen.add(key)
    assert len(repr(answer)) < 2000


def subclasses(cls):
    return {it for child in cls.__subclasses__() for it in (child, *subclasses(child))}


@pytest.fixture(scope="module")
def answers(testdata, printed, tmp_path_factory):
    """Many answers, each with the JSON that the command prints for the same question."""
    folder, captures = tmp_path_factory.mktemp("answers"), testdata / "captures"
    nan_inputs = [captures / "nan.in0.npy", captures / "nan.in1.npy"]
    nan = halscope.record(
        captures / "nan.mlir", nan_inputs, compiler_flags="--iree-opt-data-tiling"
    )
    parameters = {"model": captures / "params.irpa"}
    weights = halscope.record(
        captures / "params.mlir", captures / "params.in0.npy", parameters=parameters
    )
    with_ir = [nan.path, weights.path]
    with_ir += [testdata / f"ir/{it}.ireereplay" for it in ("int4", "v1", "cache", "wild-index")]
    without_ir = [testdata / "faults/failed-call.ireereplay", captures / "nan.ireereplay"]

    found = []
    for path in with_ir + without_ir:
        run, reads = halscope.open(path), ["--reads"] * (path in with_ir)
        steps = [step for step in printed("steps", path) if step["kind"] == "dispatch"]
        found += zip(run.dispatches, steps, strict=True)
        found += [(run.run(), printed("run", path)), (run.check(), printed("check", path))]
        trace = run.trace(reads=bool(reads), stop_at="nan")
        found += zip(trace, printed("trace", path, "--stop-at=nan", *reads), strict=True)
        if path in with_ir:
            found.append((run.verify(narrow="f16"), printed("verify", path, "--narrow=f16")))
    path = testdata / "damaged/use-after-dealloca.ireereplay"
    found.append((halscope.open(path).check(), printed("check", path)))
    path = testdata / "ir/norm-f16.ireereplay"
    found.append((halscope.open(path).verify(), printed("verify", path)))

    model, ones = testdata / "ir/dense.onnx", np.ones((2, 8), np.float32)
    a, b = (halscope.record(model, it) for it in (ones, ones * 2))
    found.append((a.compare(b), printed("compare", a.path, b.path)))

    names = ("hidden", "output")
    layers = {name: np.array(it.writes[0]) for name, it in zip(names, a.trace(), strict=True)}
    layers["output"][0, 0] += 1
    saved = tmp_path_factory.mktemp("layers") / "layers.npz"
    np.savez(saved, **layers)
    expected = printed("compare", a.path, "--reference", saved)
    assert expected["first_layer"] == "output"
    found += [(a.compare(reference=it), expected) for it in (layers, saved, np.load(saved))]

    (folder / "torn.hwx").write_bytes((testdata / "ane/h13.hwx").read_bytes()[:200])
    (folder / "syntax.mil").write_bytes((testdata / "ane/syntax.mil").read_bytes())
    (folder / "dangling").symlink_to("nowhere")
    found.append((halscope.inspect(folder), printed("inspect", folder)))
    return found


@pytest.fixture(scope="module")
def profiles(testdata):
    """Answers that are never the same twice."""
    a, b = (halscope.open(testdata / f"ir/{it}.ireereplay") for it in ("v1", "int4"))
    return [a.profile(repeat=1, peak_gflops=1, peak_gbps=1), a.profile(b, repeat=2)]


def test_each_answer_is_the_commands(answers):
    for answer, json in answers:
        assert answer.to_dict() == json


def test_the_declared_keys_are_those_of_the_json(answers, profiles, testdata):
    seen = set()
    for answer in [answer for answer, _ in answers] + profiles:
        conforms(answer, type(answer), seen)
    # What no answer here has must at least be in the manual, which is held against the command.
    manual = set(re.findall(r"\w+", (testdata.parent / "docs/json.md").read_text()))
    declared = {key for cls in subclasses(Answer) - {Sides} for key in keys_of(cls).values()}
    unseen = [key for key in declared - seen if key.key not in manual]
    # Only GPUs have swizzles, whose keys the manual leaves out.
    assert {key.owner.__name__ for key in unseen} <= {"Swizzle"}


def test_numbers_that_json_spells_as_strings_are_numbers():
    from halscope._verification import WorstMismatch

    worst = WorstMismatch._of({"value": ["-inf", 2.0], "expected": "NaN", "bound": "inf"})
    assert (worst.value, worst.bound) == (complex(-np.inf, 2), np.inf)
    assert np.isnan(worst.expected)


def test_every_class_key_and_public_function_has_a_docstring():
    assert all(inspect.getdoc(getattr(halscope, name)) for name in halscope.__all__)
    for path in Path(halscope.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ClassDef) and any(
                it.__name__ == node.name for it in subclasses(Answer)
            ):
                assert ast.get_docstring(node), node.name
                for line, following in zip(node.body, [*node.body[1:], None], strict=True):
                    if isinstance(line, ast.AnnAssign):
                        assert isinstance(following, ast.Expr), (node.name, line.target.id)
