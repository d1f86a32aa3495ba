"""Recording programs that use `iree.runtime`, with `halscope.recording` and with the command."""

import json
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import iree.compiler
import iree.runtime as rt
import ml_dtypes
import numpy as np
import pytest
from iree.compiler import api
from iree.runtime import create_hal_module

import halscope

SCRIPTS = Path(__file__).parents[3] / "testdata/scripts"
X = np.array([1, 2, 3, 4], np.float32)
CPU = {"target_backends": ["llvm-cpu"], "extra_args": ["--iree-llvmcpu-target-cpu=generic"]}
PAIR = """
func.func @main(%a: tensor<4xf32>, %b: tensor<4xf32>) -> tensor<4xf32> {{
  %c = arith.{} %a, %b : tensor<4xf32>
  return %c : tensor<4xf32>
}}"""
WEIGHTED = """
util.global private @w = #stream.parameter.named<"model"::"w"> : tensor<4xf32>
func.func @main(%a: tensor<4xf32>) -> tensor<4xf32> {
  %w = util.global.load @w : tensor<4xf32>
  %c = arith.mulf %a, %w : tensor<4xf32>
  return %c : tensor<4xf32>
}"""

pytestmark = pytest.mark.filterwarnings("error::halscope.CaptureWarning")


def command(*arguments, status=0, **options):
    # The command's Python is the first on PATH, unless one is installed beside it.
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    done = subprocess.run(
        [shutil.which("halscope"), *map(str, arguments)],
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
        **options,
    )
    assert done.returncode == status, done.stderr
    return done


def answer(*arguments):
    return json.loads(command(*arguments, "--json").stdout)


def results(capture):
    folder = capture.with_suffix(".results")
    command("run", capture, "--out", folder)
    return [np.load(file) for file in sorted(folder.iterdir())]


def assert_results(capture, *expected):
    for found, wanted in zip(results(capture), map(np.asarray, expected), strict=True):
        assert (found.dtype, found.shape) == (wanted.dtype, wanted.shape)
        assert found.tobytes() == wanted.tobytes()


def assert_all_verified(capture):
    verdicts = {dispatch["verdict"] for dispatch in answer("verify", capture)["dispatches"]}
    assert verdicts and verdicts <= {"exact", "rounding"}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.ireereplay"


@pytest.fixture(scope="module")
def kinds(tmp_path_factory):
    path = tmp_path_factory.mktemp("kinds") / "kinds.vmfb"
    iree.compiler.compile_file(str(SCRIPTS / "kinds.mlir"), output_file=str(path), **CPU)
    return path


def load(path):
    return rt.load_vm_flatbuffer_file(path, driver="local-sync")


def test_a_decode_loop_is_the_same_through_both_front_ends(out, tmp_path):
    steps, other = 100, tmp_path / "other.ireereplay"
    with halscope.recording(out):
        logits = runpy.run_path(str(SCRIPTS / "decode.py"))["decode"](steps)
    saved = tmp_path / "logits.npy"
    done = command("record", SCRIPTS / "decode.py", "-o", other, "--", steps, saved)
    assert done.stderr.startswith("note: wrote")
    assert f"{steps} calls" in done.stderr and "the one that the script got" in done.stderr

    assert np.array_equal(np.load(saved), logits)
    returned = results(out)
    assert np.array_equal(returned[1::2], logits)
    assert [cache.any(axis=1).sum() for cache in returned[::2]] == list(range(1, steps + 1))
    assert out.stat().st_size < steps * returned[0].nbytes / 2
    assert_all_verified(other)
    assert answer("compare", out, other)["agrees"]


def test_modules_of_one_name_keep_their_own_ir(out, tmp_path):
    plain = iree.compiler.compile_str(PAIR.format("addf"), **CPU)
    file = tmp_path / "product.vmfb"
    with halscope.recording(out):
        code = iree.compiler.compile_str(PAIR.format("addf"), **CPU)
        iree.compiler.tools.compile_str(PAIR.format("mulf"), output_file=str(file), **CPU)
        add, multiply = rt.load_vm_flatbuffer(code, driver="local-task"), load(file)
        add.main(multiply.main(add.main(X, X), X), X)
    assert code == plain
    assert_results(out, 2 * X, 2 * X * X, 2 * X * X + X)
    assert_all_verified(out)


@pytest.mark.parametrize("to_file", [False, True])
def test_the_compiler_in_this_process_gives_its_ir_too(out, tmp_path, to_file):
    file = tmp_path / "sum.vmfb"
    with halscope.recording(out):
        session = api.Session()
        session.set_flags("--iree-hal-target-backends=vmvx")
        invocation = session.invocation()
        invocation.parse_source(api.Source.wrap_buffer(session, PAIR.format("addf").encode()))
        assert invocation.execute()
        with api.Output.open_file(str(file)) if to_file else api.Output.open_membuffer() as output:
            invocation.output_vm_bytecode(output)
            output.keep() if to_file else file.write_bytes(output.map_memory())
        load(file).main(X, X)
    assert_all_verified(out)


def test_ir_is_not_lent_to_a_namesake_without_any(out):
    earlier = iree.compiler.compile_str(PAIR.format("addf"), **CPU)
    with halscope.recording(out):
        for code in (earlier, iree.compiler.compile_str(PAIR.format("mulf"), **CPU)):
            rt.load_vm_flatbuffer(code, driver="local-sync").main(X, X)
    assert answer("info", out)["ir"] == {"kernels": 2, "covered": 1}


def test_given_ir_is_stored_for_one_module_only(out, kinds, tmp_path):
    dump = [f"--dump-compilation-phases-to={tmp_path / 'phases'}", "--mlir-print-op-generic"]
    code = iree.compiler.compile_str(PAIR.format("addf"), target_backends=["vmvx"], extra_args=dump)
    with halscope.recording(out, ir=tmp_path / "phases"):
        rt.load_vm_flatbuffer(code, driver="local-sync").main(X, X)
    assert_all_verified(out)
    with pytest.warns(halscope.CaptureWarning, match="which of the script's modules"):
        with halscope.recording(out, ir=tmp_path / "phases", force=True):
            load(kinds).accumulate(rt.load_vm_flatbuffer(code, driver="local-sync").main(X, X))


def test_each_context_has_its_own_globals(out, kinds):
    with halscope.recording(out):
        first, second = load(kinds), load(kinds)
        for module in (first, first, second, first):
            module.accumulate(X)
    assert_results(out, X, 2 * X, X, 3 * X)
    assert answer("info", out)["ir"] is None


def test_scalars_and_shapes(out, kinds):
    matrices = [np.ones(shape, np.float32) * 3 for shape in [(2, 3), (0, 5), (300, 200)]]
    with halscope.recording(out):
        module = load(kinds)
        module.numbers(X, -7, -(1 << 40), 0.25)
        for matrix in matrices:
            module.square(matrix)
    scalars = np.int32(49), np.int64(-(1 << 41)), np.float32(0.5)
    assert_results(out, *scalars, *(matrix * 3 for matrix in matrices))


def test_element_types(out, kinds):
    types = [bool, "i1", "u2", "i8", "f2", ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, "c8"]
    with halscope.recording(out):
        device = rt.get_device("local-sync")
        load(kinds).types(*(rt.asdevicearray(device, np.arange(2).astype(it)) for it in types))
    names = ["i1", "i8", "ui16", "i64", "f16", "bf16", "f8E4M3FN", "complex<f32>"]
    assert [result["dtype"] for result in answer("run", out)["results"]] == names


def test_buffers_that_change_in_place(out, kinds):
    with halscope.recording(out):
        module, device = load(kinds), rt.get_device("local-sync")
        x, storage = rt.asdevicearray(device, X), rt.asdevicearray(device, X)
        module.square_into(x, storage)
        module.accumulate(storage)
        assert not x.is_host_accessible
        x.to_host()[:] = 10
        module.accumulate(x)
    assert_results(out, X * X, X * X, X * X + 10)


@pytest.mark.parametrize("loader", ["copy_buffer", "from_buffer", "from_flatbuffer"])
def test_a_bare_context(out, kinds, loader):
    with halscope.recording(out):
        instance, device = rt.VmInstance(), rt.get_driver("local-sync").create_default_device()
        options = {} if loader == "copy_buffer" else {"warn_if_copy": False}
        module = getattr(rt.VmModule, loader)(instance, kinds.read_bytes(), **options)
        context = rt.VmContext(instance, modules=[create_hal_module(instance, device), module])
        values = rt.VmVariantList(1)
        values.push_ref(rt.asdevicearray(device, X)._buffer_view)
        for _ in range(3):
            inputs, values = values, rt.VmVariantList(1)
            context.invoke(module.lookup_function("accumulate"), inputs, values)
    assert_results(out, X, 2 * X, 4 * X)


def test_parameters(out, tmp_path):
    config, archive = rt.Config("local-sync"), tmp_path / "weights.irpa"
    rt.save_archive_file({"w": X}, archive)
    code = iree.compiler.compile_str(WEIGHTED, **CPU)

    def call(index):
        context, provider = rt.SystemContext(config=config), index.create_provider(scope="model")
        context.add_vm_module(rt.create_io_parameters_module(config.vm_instance, provider))
        context.add_vm_module(rt.VmModule.copy_buffer(config.vm_instance, code))
        context.modules.module.main(X)

    loaded, splat = rt.ParameterIndex(), rt.ParameterIndex()
    loaded.load(str(archive))
    splat.add_splat("w", np.float32(5), 16)
    with pytest.warns(halscope.CaptureWarning, match="call 1 .* other parameters"):
        with halscope.recording(out):
            call(loaded)
            call(splat)
    archive.unlink()
    assert_results(out, X * X)
    with halscope.recording(tmp_path / "splat.ireereplay"):
        call(splat)
    assert_results(tmp_path / "splat.ireereplay", 5 * X)


def test_a_large_archive_is_named_and_not_embedded(out, tmp_path, monkeypatch):
    monkeypatch.setattr("halscope._watcher.contexts.MAX_EMBEDDED_BYTES", 0)
    archive, code = tmp_path / "weights.irpa", iree.compiler.compile_str(WEIGHTED, **CPU)
    rt.save_archive_file({"w": X}, archive)
    with halscope.recording(out):
        config, index = rt.Config("local-sync"), rt.ParameterIndex()
        index.load(str(archive))
        instance, provider = config.vm_instance, index.create_provider(scope="model")
        modules = (
            rt.create_io_parameters_module(instance, provider),
            rt.VmModule.copy_buffer(instance, code),
        )
        for _ in range(2):
            rt.load_vm_modules(*modules, config=config)[1].main(X)
    assert str(archive) in command("info", out).stdout
    assert_results(out, X * X, X * X)


def test_an_earlier_module_is_recorded_and_its_state_is_noticed(out, kinds):
    module = load(kinds)
    with halscope.recording(out):
        module.accumulate(X)
    assert_results(out, X)
    with pytest.warns(halscope.CaptureWarning, match="does not give .* loaded before"):
        with halscope.recording(out, force=True):
            module.accumulate(X)


def test_calls_that_are_left_out_are_named(out, kinds):
    with pytest.warns(halscope.CaptureWarning) as warnings, halscope.recording(out):
        module = load(kinds)
        with pytest.raises(ValueError):
            module.accumulate(X[:3])
        values, counted = rt.VmVariantList(1), rt.VmVariantList(1)
        values.push_list(rt.VmVariantList(0))
        module._context.vm_context.invoke(module.count.vm_function, values, counted)
        module.accumulate(X)
    raised, listed = (str(warning.message) for warning in warnings)
    assert "call 0 (module.accumulate at test_recording.py:" in raised and "ValueError" in raised
    assert "call 1 (module.count" in listed and "vm.list" in listed
    assert_results(out, X)


def test_a_block_that_raises_keeps_its_calls_and_nothing_stays_patched(out, kinds):
    def patched():
        core = iree.compiler.tools.core
        methods = [dict(vars(it)) for it in (rt.VmContext, rt.DeviceArray, rt.ParameterIndex)]
        return methods, create_hal_module, core.invoke_immediate, list(sys.meta_path)

    before = patched()
    with pytest.raises(KeyError), halscope.recording(out):
        load(kinds).accumulate(X)
        raise KeyError
    assert patched() == before
    assert_results(out, X)


def test_no_call_and_an_existing_output_are_errors(out):
    with pytest.raises(halscope.Error, match="no call"), halscope.recording(out):
        pass
    assert list(out.parent.iterdir()) == []
    out.write_text("mine")
    with pytest.raises(FileExistsError), halscope.recording(out):
        pytest.fail("the block ran")
    script = out.with_name("script.py")
    script.write_text("print('ran')")
    assert command("record", script, "-o", out, status=2).stdout == ""
    assert "no call" in command("record", script, "-o", out, "--force", status=2).stderr
    assert out.read_text() == "mine"


def test_a_script_behaves_as_it_does_alone(out, kinds, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(f"""
import os, sys
print(__name__, __file__, sys.argv, sys.path, os.environ.get("PYTHONPATH"), input())
print("numpy" in sys.modules)
import iree.runtime as rt, numpy as np
os.chdir("/")
rt.load_vm_flatbuffer_file({str(kinds)!r}, driver="local-sync").accumulate(np.ones(4, "f4"))
raise KeyError("late")
""")
    options = {"input": "typed\n", "cwd": tmp_path}
    alone = subprocess.run(
        [sys.executable, "script.py", "-o", "a b"], capture_output=True, text=True, **options
    )
    done = command("record", "script.py", "-o", out.name, "--", "-o", "a b", status=1, **options)
    assert done.stdout == alone.stdout and done.stderr.startswith(alone.stderr)
    assert "the script failed (exit status 1)" in done.stderr
    assert_results(out, np.ones(4, np.float32))


def test_a_module_that_uses_no_device_is_recorded_only_beside_one_that_does(out, kinds):
    text = "func.func @main(%a: i32) -> i32 { %b = arith.muli %a, %a : i32 return %b : i32 }"
    code, instance = iree.compiler.compile_str(text, **CPU), rt.VmInstance()
    with pytest.raises(halscope.Error, match="nothing to record"), halscope.recording(out):
        rt.load_vm_flatbuffer(code, driver="local-sync").main(7)
    with pytest.warns(halscope.CaptureWarning, match="call 2 .* no HAL module"):
        with halscope.recording(out):
            rt.load_vm_flatbuffer(code, driver="local-sync").main(7)
            load(kinds).accumulate(X)
            module = rt.VmModule.copy_buffer(instance, code)
            context, device = rt.VmContext(instance, [module]), rt.get_device("local-sync")
            assert rt.FunctionInvoker(context, device, module.lookup_function("main"))(3) == 9
    assert_results(out, np.int32(49), X)


def test_asynchronous_calls(out):
    flags = [*CPU["extra_args"], "--iree-execution-model=async-external"]
    text = PAIR.format("addf").replace("@main", "@main$async")
    with pytest.warns(halscope.CaptureWarning, match="call 2 .* signalled later"):
        with halscope.recording(out):
            code = iree.compiler.compile_str(text, **CPU | {"extra_args": flags})
            module = rt.load_vm_flatbuffer(code, driver="local-task")
            device = rt.get_device("local-task")
            timeline, x = device.create_semaphore(0), rt.asdevicearray(device, X)._buffer_view
            for wait in (0, 1, 3):
                inputs, outputs = rt.VmVariantList(4), rt.VmVariantList(1)
                for item in x, x, *(rt.HalFence.create_at(timeline, wait + it) for it in (0, 1)):
                    inputs.push_ref(item)
                module._context.vm_context.invoke(module["main$async"].vm_function, inputs, outputs)
                x = outputs.get_as_object(0, rt.HalBufferView)
            timeline.signal(3)
            timeline.wait(4)
    assert np.array_equal(rt.DeviceArray(device, x).to_host(), 8 * X)
    assert_results(out, 2 * X, 4 * X)
    assert_all_verified(out)


def test_what_was_made_too_early_is_named_with_the_way_out(out, kinds):
    config, index = rt.Config("local-sync"), rt.ParameterIndex()
    instance, provider = config.vm_instance, index.create_provider(scope="model")
    module = rt.VmModule.mmap(instance, str(kinds))
    context = rt.VmContext(instance, [*config.default_vm_modules, module])
    with pytest.raises(halscope.Error, match="VmContext was made before .* `with` block"):
        with halscope.recording(out):
            rt.FunctionInvoker(context, config.device, module.lookup_function("accumulate"))(X)
    with pytest.raises(halscope.Error, match="provider .* `with` block"), halscope.recording(out):
        parameters = rt.create_io_parameters_module(instance, provider)
        rt.load_vm_modules(parameters, module, config=config)[1].accumulate(X)


def test_threads_a_fork_and_a_change_of_folder(kinds, tmp_path):
    folder = tmp_path / "größe 模型"
    folder.mkdir()
    shutil.copy(kinds, folder / "é.vmfb")
    (folder / "é.py").write_text(
        """
import os, sys, threading, warnings
import halscope, iree.runtime as rt, numpy as np
warnings.simplefilter("ignore", DeprecationWarning)
with halscope.recording("é.ireereplay"):
    # Once IREE has a device, a child hangs as it exits, with or without halscope.
    if (child := os.fork()) == 0:
        sys.exit()
    assert os.waitpid(child, 0)[1] == 0
    module, x = rt.load_vm_flatbuffer_file("é.vmfb", driver="local-sync"), np.ones(4, "f4")
    os.chdir("..")
    module.accumulate(x)
    threads = [threading.Thread(target=module.accumulate, args=[x]) for _ in range(3)]
    [it.start() for it in threads], [it.join() for it in threads]
""",
        "utf-8",
    )
    environment = os.environ | {"TMPDIR": str(folder)}
    subprocess.run([sys.executable, "é.py"], cwd=folder, env=environment, check=True, timeout=300)
    assert {it.suffix for it in folder.iterdir()} == {".vmfb", ".py", ".ireereplay"}
    assert_results(folder / "é.ireereplay", *(np.full(4, it, "f4") for it in (1, 2, 3, 4)))
