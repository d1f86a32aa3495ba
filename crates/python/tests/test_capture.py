"""Opening a capture, and its questions, errors and warnings."""

import gc
import html.parser
import os
import pickle
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest

import halscope
from halscope import _dispatches


def test_one_session_from_open_to_isolate(testdata, tmp_path):
    run = halscope.open(str(testdata / "ir/int4.ireereplay"))
    assert repr(run) == "<Capture int4.ireereplay: 3 dispatches, with IR>"
    assert "matmul" in run.dispatches[2].kernel
    (product,) = run.trace(kernel="*matmul*")
    result = np.asarray(run.run()[-1])
    np.testing.assert_array_equal(product.writes[0], result)
    np.testing.assert_allclose(np.matmul(*map(np.asarray, product.reads)), result, rtol=1e-5)
    assert run.check().errors == 0
    assert run.compare(run).agrees

    first = run.verify().first
    assert (first.dispatch, first.kernel) == (0, run.dispatches[0].kernel)
    one = run.isolate(first, tmp_path / "one.ireereplay")
    assert [each.kernel for each in one.dispatches] == [first.kernel]
    last = run.isolate(-1, tmp_path / "one.ireereplay", force=True)
    assert last.run()[-1].fingerprint == product.writes[0].fingerprint


def test_answers_are_frozen_values(testdata):
    run = halscope.open(testdata / "ir/int4.ireereplay")
    answer = run.verify()
    with pytest.raises(AttributeError, match="frozen"):
        answer.first = None
    answer.to_dict()["first"]["dispatch"] = 9
    assert answer.first.dispatch == 0
    assert pickle.loads(pickle.dumps(answer)) == answer == run.verify()
    assert len({run.dispatches[0], run.dispatches[0], run.dispatches[1]}) == 2
    start = "Verification(passes=False, first=Place(dispatch=0, step=5, kernel='main_"
    assert repr(answer).startswith(start)


def test_dispatches_are_a_sequence_across_pages(testdata, printed, monkeypatch):
    monkeypatch.setattr(_dispatches, "PAGE", 2)
    monkeypatch.setattr(_dispatches, "MAX_PAGES", 1)
    path = testdata / "captures/loop.ireereplay"
    listed = [step for step in printed("steps", path) if step["kind"] == "dispatch"]
    assert len(listed) > 4
    for chosen in (slice(None), slice(None, None, -1), slice(1, 2), slice(-3, None), slice(2, 99)):
        assert [it.to_dict() for it in halscope.open(path).dispatches[chosen]] == listed[chosen]
    dispatches = halscope.open(path).dispatches
    assert [it.to_dict() for it in dispatches] == listed
    assert dispatches[np.int64(-1)].to_dict() == listed[-1]
    for beyond in (len(listed), -len(listed) - 1, 2**70):
        with pytest.raises(IndexError, match="there is no dispatch"):
            dispatches[beyond]


def test_an_early_dispatch_of_ten_million_takes_no_pass_over_all(testdata):
    dispatches = halscope.open(testdata / "faults/1e7-dispatches.ireereplay.gz").dispatches
    assert dispatches[17].dispatch == 17
    assert [it.dispatch for it in dispatches[:3]] == [0, 1, 2]
    assert dispatches._count is None and len(dispatches._pages) == 1


@pytest.mark.parametrize(
    ("selector", "chosen"),
    [
        ({"dispatch": 0}, [0]),
        ({"dispatch": [np.int32(0), "2.."]}, [0, 2]),
        ({"dispatch": range(1, 3), "kernel": "*matmul*"}, [2]),
        ({"dispatch": range(0, 3, 2)}, [0, 2]),
        ({"step": slice(None, 6)}, [0]),
        ({"downstream_of": 5}, [0, 2]),
    ],
)
def test_the_selector_is_the_commands(testdata, selector, chosen):
    run = halscope.open(testdata / "ir/int4.ireereplay")
    assert [it.dispatch for it in run.trace(**selector)] == chosen
    assert [it.dispatch for it in run.verify(**selector).dispatches] == chosen


@pytest.mark.parametrize(
    "arguments",
    [{"dispatch": []}, {"dispatch": -1}, {"step": "3..3"}, {"kernel": "["}, {"stop_at": "zero"}],
)
def test_a_bad_value_is_refused_by_its_arguments_name(testdata, arguments):
    with pytest.raises(ValueError, match=f"invalid value for {next(iter(arguments))}"):
        halscope.open(testdata / "ir/int4.ireereplay").trace(**arguments)


def test_reads_are_the_same_whenever_they_are_asked_for(testdata):
    run = halscope.open(testdata / "ir/int4.ireereplay")
    expected = [it.reads for it in run.trace(reads=True)]
    assert [len(reads) for reads in expected] == [1, 1, 2]
    assert [it.reads for it in run.trace()] == expected
    assert [it.reads for it in reversed(list(run.trace()))] == expected[::-1]
    assert [it.dispatch == 1 and it.reads for it in run.trace()] == [False, expected[1], False]
    assert [it.reads for it in run.trace(dispatch=[0, 2])] == expected[::2]
    assert next(halscope.open(testdata / "captures/mlp.ireereplay").trace()).reads is None


def test_a_search_ends_at_its_hit_even_if_reads_are_asked_for_there(testdata):
    folder = testdata / "captures"
    run = halscope.record(folder / "nan.mlir", [folder / "nan.in0.npy", folder / "nan.in1.npy"])
    *_, (last, _) = [(it, it.stop and it.reads) for it in run.trace(stop_at="nan")]
    assert last.dispatch < len(run.dispatches) - 1
    assert np.isnan(np.asarray(last.writes[last.stop.write])[last.stop.first])


@pytest.mark.parametrize(
    ("file", "call", "words"),
    [
        ("missing", lambda run: run, ["info"]),
        ("executables/mlp.vmfb", lambda run: run, ["info"]),
        ("captures/mlp.ireereplay", lambda run: run.verify(), ["verify"]),
        ("captures/mlp.ireereplay", lambda run: run.trace(reads=True), ["trace", "--reads"]),
        ("captures/mlp.ireereplay", lambda run: run.trace(kernel="x"), ["trace", "--kernel=x"]),
        ("damaged/copy-past-end.ireereplay", lambda run: run.run(), ["run"]),
        (
            "captures/mlp.ireereplay",
            lambda run: run.isolate(17, "unwritten"),
            ["isolate", "--dispatch=17", "-o", "unwritten"],
        ),
    ],
)
def test_an_error_has_the_commands_words(testdata, command, file, call, words):
    with pytest.raises(halscope.Error) as raised:
        call(halscope.open(testdata / file))
    assert command(*words, testdata / file).stderr == f"error: {raised.value}\n"
    assert isinstance(raised.value, FileNotFoundError) == (file == "missing")


def test_a_failed_runner_is_an_error_and_never_a_verdict(testdata, tmp_path, monkeypatch):
    runner = tmp_path / "runner"
    runner.write_text("#!/bin/sh\nprintf 'no \\033[31mdevice\\n'; exit 1\n")
    runner.chmod(0o755)
    monkeypatch.setenv("HALSCOPE_RUNNER", str(runner))
    run = halscope.open(testdata / "ir/int4.ireereplay")
    for call in (run.run, run.verify, lambda: list(run.trace()), lambda: run.compare(run)):
        with pytest.raises(halscope.Error, match=r"(?s)--device chooses.*no \\x1b\[31mdevice"):
            call()


def test_damage_is_a_warning_at_the_users_line(testdata, tmp_path):
    torn = tmp_path / "torn.ireereplay"
    torn.write_bytes((testdata / "captures/mlp.ireereplay").read_bytes()[:-9])
    for call in (lambda run: run.run(), lambda run: len(run.dispatches)):
        with pytest.warns(halscope.CaptureWarning, match="torn.ireereplay: damaged") as caught:
            call(halscope.open(torn))
        assert caught[0].filename == __file__


def test_an_output_replaces_nothing_unasked(testdata, tmp_path):
    run, out = halscope.open(testdata / "captures/mlp.ireereplay"), tmp_path / "copy.zst"
    run.save(out)
    with pytest.raises(FileExistsError, match="--force replaces it"):
        run.isolate(0, out)
    copy = halscope.open(out)
    with pytest.raises(halscope.Error, match="inputs are never changed"):
        copy.save(out, force=True)
    assert copy.run() == run.run()


def test_a_capture_notices_what_happens_to_its_file(testdata, tmp_path):
    # Large enough for a replay to read the input from the original, and not from a copy.
    model, out = tmp_path / "negate.mlir", tmp_path / "out.ireereplay"
    ty = "tensor<1000000xf32>"
    model.write_text(
        f"func.func @f(%x: {ty}) -> {ty} {{ %y = arith.negf %x : {ty} return %y : {ty} }}"
    )
    old = halscope.record(model, "1000000xf32=1", out)
    new = halscope.record(model, "1000000xf32=2", out, force=True)
    assert (old.run()[0].max, new.run()[0].max) == (-1, -2)
    shutil.copyfile(testdata / "captures/mlp.ireereplay", out)
    with pytest.raises(halscope.Error, match="has changed since it was opened"):
        new.run()


def test_record_takes_inputs_as_users_have_them(testdata, tmp_path):
    model = tmp_path / "mixed.mlir"
    types = "tensor<2x3xf32>, tensor<f32>, tensor<2xbf16>, tensor<2xi32>, tensor<2xi1>"
    model.write_text(f"""
        func.func @other() {{ return }}
        func.func @mixed(%a: tensor<2x3xf32>, %b: tensor<f32>, %c: tensor<2xbf16>,
                         %d: tensor<2xi32>, %e: tensor<2xi1>, %n: i32) -> ({types}) {{
          %empty = tensor.empty() : tensor<2xi32>
          %s = linalg.fill ins(%n : i32) outs(%empty : tensor<2xi32>) -> tensor<2xi32>
          %sum = arith.addi %d, %s : tensor<2xi32>
          return %a, %b, %c, %sum, %e : {types}
        }}""")
    import ml_dtypes

    awkward = np.arange(6, dtype=">f4").reshape(3, 2).T
    halves, truths = np.array([1.5, -2], ml_dtypes.bfloat16), np.array([True, False])
    inputs = [awkward, np.float32(0.5), halves, "2xi32=1,2", truths, 10]
    results = halscope.record(model, inputs, function="mixed").run()
    expected = [awkward.astype("f4"), inputs[1], halves, np.int32([11, 12]), truths]
    assert [np.asarray(it).tobytes() for it in results] == [it.tobytes() for it in expected]
    with pytest.raises(halscope.Error, match="--function chooses one"):
        halscope.record(model, inputs)
    with pytest.raises(ValueError, match="input 1: an array of object"):
        halscope.record(model, [awkward, None])


def test_a_recording_without_a_path_lasts_as_long_as_it_is_used(testdata, scratch):
    run = halscope.record(testdata / "ir/dense.onnx", np.ones((2, 8), np.float32))
    assert run.dispatches[0].source_line.node.startswith("/fc/")
    trace, path = run.trace(), run.path
    del run
    assert len([it.reads for it in trace]) == 2
    assert path.exists()
    del trace
    gc.collect()
    assert os.listdir(scratch) == []

    with pytest.raises(halscope.Error, match="is 2x8xf64, but must be 2x8xf32"):
        halscope.record(testdata / "ir/dense.onnx", np.ones((2, 8)))
    assert os.listdir(scratch) == []


def test_a_newcomers_mistakes_name_the_way_out(testdata, tmp_path):
    model, x = testdata / "ir/dense.onnx", np.ones((2, 8), np.float32)
    run = halscope.open(testdata / "ir/v1.ireereplay")
    for mistake, way_out in [
        (lambda: halscope.record(object(), [x]), "export it first"),
        (lambda: halscope.record(model, x, x), "several inputs as a list"),
        (lambda: run.compare(reference=[x]), "a path or a dict of arrays"),
        (lambda: run.isolate(None, tmp_path / "one"), "when nothing was found"),
    ]:
        with pytest.raises(TypeError, match=way_out):
            mistake()


def test_record_takes_parameters_and_flags(testdata):
    folder = testdata / "captures"
    scope = re.search(r'named<"(\w+)"::', (folder / "params.mlir").read_text())[1]
    arguments = (folder / "params.mlir", folder / "params.in0.npy")
    run = halscope.record(*arguments, parameters={scope: folder / "params.irpa"})
    expected = np.load(folder / "params-ref.out0.npy")
    np.testing.assert_allclose(run.run()[-1], expected, rtol=1e-4, atol=1e-5)
    with pytest.raises(halscope.Error, match="no-such-flag"):
        halscope.record(*arguments, compiler_flags="--no-such-flag")


@pytest.mark.with_torch
def test_record_takes_a_torch_tensor(testdata):
    import torch

    tensor = torch.ones(8, 2, requires_grad=True).T
    runs = [halscope.record(testdata / "ir/dense.onnx", it) for it in (tensor, "2x8xf32=1")]
    assert runs[0].run()[-1].fingerprint == runs[1].run()[-1].fingerprint


def test_a_notebook_gets_the_report_in_a_sandbox_and_nothing_runs(testdata, command, monkeypatch):
    monkeypatch.setenv("HALSCOPE_RUNNER", "/nonexistent")
    path, tags = testdata / "synthetic/awkward-names.ireereplay", []
    parser = html.parser.HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(halscope.open(path)._repr_html_())
    ((tag, attributes),) = tags
    assert (tag, attributes["sandbox"]) == ("iframe", "allow-scripts")
    assert attributes["srcdoc"] == command("report", path, "-o", "-").stdout


def test_iree_is_found_in_an_environment_that_is_not_active(testdata, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path], check=True)
    runner = tmp_path / "bin/iree-run-replay"
    runner.write_text("#!/bin/sh\necho the runner of the environment; exit 1\n")
    runner.chmod(0o755)
    program = "import halscope, sys; halscope.open(sys.argv[1]).run()"
    ran = subprocess.run(
        [tmp_path / "bin/python", "-c", program, testdata / "captures/mlp.ireereplay"],
        env={"PATH": "", "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        capture_output=True,
        text=True,
    )
    assert "the runner of the environment" in ran.stderr


def test_inspect_gives_each_formats_keys(testdata, printed):
    for path in ("ane/h13.hwx", "executables/mlp.vmfb", "coreml/matmul.mlpackage"):
        assert halscope.inspect(testdata / path).to_dict() == printed("inspect", testdata / path)
    (file,) = halscope.inspect(testdata / "ane/h13.hwx").files
    assert (file.format, file.chip, file.ports[0].direction) == ("hwx", "h13", "input")
    assert "ports" in list(file) and not hasattr(file, "kernels")
    with pytest.raises(FileNotFoundError):
        halscope.inspect(testdata / "missing")


def test_an_answer_stands_for_its_dispatch_or_its_step(testdata):
    run = halscope.open(testdata / "ir/int4.ireereplay")
    chosen = run.dispatches[1]
    assert chosen.step != chosen.dispatch
    for selector in ({"dispatch": chosen}, {"step": [chosen]}, {"downstream_of": chosen}):
        assert next(run.trace(**selector)).dispatch == 1


def test_the_import_leaves_out_what_only_a_recording_needs():
    program = "import halscope, sys; sys.exit('halscope._watcher' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
