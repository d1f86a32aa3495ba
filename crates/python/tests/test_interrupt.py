"""Ctrl-C, abandoned traces, threads, forks and exits leave no runner and no scratch file."""

import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import halscope

PATIENCE = 120


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class Hanging:
    """A program that notes its process id, and then never ends."""

    def __init__(self, folder):
        self.path, self.log = folder / "hanging", folder / "ids"
        self.log.touch()
        self.path.write_text(f"#!/bin/sh\necho $$ >> '{self.log}'\nexec sleep 600\n")
        self.path.chmod(0o755)

    def started(self):
        return [int(line) for line in self.log.read_text().split()]

    def alive(self):
        def is_alive(process):
            try:
                os.kill(process, 0)
            except ProcessLookupError:
                return False
            return True

        return list(filter(is_alive, self.started()))


@pytest.fixture
def hanging(tmp_path):
    return Hanging(tmp_path)


@pytest.fixture
def run(testdata):
    return halscope.open(testdata / "ir/int4.ireereplay")


def interrupt(call, when):
    """Presses Ctrl-C from another thread, which runs only if the call has released the lock."""

    def press():
        wait_until(when)
        os.kill(os.getpid(), signal.SIGINT)

    # A shell starts its background jobs with the signal ignored.
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt) as raised:
            threading.Thread(target=press).start()
            call()
    finally:
        signal.signal(signal.SIGINT, earlier)
    return raised


@pytest.mark.parametrize("name", ["run", "trace", "verify", "compare", "isolate", "record"])
def test_ctrl_c_cleans_up_and_the_interpreter_goes_on(
    name, run, testdata, hanging, scratch, monkeypatch
):
    call = {
        "run": run.run,
        "trace": lambda: list(run.trace()),
        "verify": run.verify,
        "compare": lambda: run.compare(run),
        "isolate": lambda: run.isolate(1, scratch / "one.ireereplay"),
        "record": lambda: halscope.record(testdata / "ir/int4.mlir", [[[1.0]]]),
    }[name]
    with monkeypatch.context() as patch:
        patch.setenv(
            "HALSCOPE_COMPILER" if name == "record" else "HALSCOPE_RUNNER", str(hanging.path)
        )
        # As in a notebook, the traceback is kept.
        raised = interrupt(call, when=hanging.started)
    assert raised.tb and hanging.alive() == [] and os.listdir(scratch) == []
    assert run.verify().first.dispatch == 0


def test_ctrl_c_spares_the_calls_of_other_threads(testdata, hanging, scratch, monkeypatch):
    monkeypatch.setenv("HALSCOPE_RUNNER", str(hanging.path))
    run = halscope.open(testdata / "ir/int4.ireereplay", timeout=PATIENCE)
    with ThreadPoolExecutor() as pool:
        other = pool.submit(run.run)
        wait_until(hanging.started)
        interrupt(run.run, when=lambda: len(hanging.started()) == 2)
        assert hanging.alive() == hanging.started()[:1] and not other.done()
        assert len(os.listdir(scratch)) == 1
        hanging.path.unlink()
        os.kill(hanging.started()[0], signal.SIGKILL)
        assert isinstance(other.exception(), halscope.Error)


def test_threads_share_a_capture(run):
    with ThreadPoolExecutor(4) as pool:
        traces = list(pool.map(lambda _: [it.reads for it in run.trace()], range(4)))
    assert traces == [traces[0]] * 4


@pytest.fixture(scope="module")
def long_run(tmp_path_factory):
    """Four dispatches whose tensors are too large for a trace to finish ahead of its reader."""
    model, ty = tmp_path_factory.mktemp("long") / "chain.mlir", "tensor<300000xf32>"
    links = "".join(
        f"%n{at} = arith.negf %x{at} : {ty} %x{at + 1} = util.optimization_barrier %n{at} : {ty} "
        for at in range(4)
    )
    model.write_text(f"func.func @main(%x0: {ty}) -> {ty} {{ {links} return %x4 : {ty} }}")
    return halscope.record(model, "300000xf32=1", model.with_suffix(".ireereplay")).path


def test_a_trace_starts_late_and_ends_when_abandoned(long_run, scratch):
    run = halscope.open(long_run)
    trace = run.trace()
    assert os.listdir(scratch) == []
    kept = next(trace)
    assert os.listdir(scratch) != [] and repr(trace) == "<Trace at 1 of 4 dispatches>"
    trace.close()
    assert os.listdir(scratch) == [] and list(trace) == []
    for kept in run.trace():
        assert kept.reads[0].max == 1
        break
    assert os.listdir(scratch) == [] and kept.dispatch == 0


def python(program, *arguments):
    ran = subprocess.run(
        [sys.executable, "-c", program, *arguments], capture_output=True, timeout=PATIENCE
    )
    assert (ran.returncode, ran.stderr) == (0, b"")


def test_the_interpreter_exits_cleanly_amid_calls(long_run, hanging, scratch):
    program = """if True:
        import halscope, os, sys, threading, time
        path, runner, log = sys.argv[1:]
        run = halscope.open(path)
        trace = run.trace()
        next(trace)
        os.environ["HALSCOPE_RUNNER"] = runner
        out = os.environ["TMPDIR"] + "/one.ireereplay"
        threading.Thread(target=run.isolate, args=(1, out), daemon=True).start()
        while not os.path.getsize(log):
            time.sleep(0.01)
    """
    python(program, long_run, hanging.path, hanging.log)
    assert hanging.alive() == [] and os.listdir(scratch) == []


def test_a_forked_child_works_and_leaves_its_parents_trace_alone(testdata, long_run, scratch):
    program = """if True:
        import halscope, os, sys, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        run = halscope.open(sys.argv[1])
        run.verify()
        trace = halscope.open(sys.argv[2]).trace()
        next(trace)
        if (child := os.fork()) == 0:
            sys.exit(run.verify().first.dispatch)
        assert os.waitpid(child, 0)[1] == 0
        assert os.listdir(os.environ["TMPDIR"]) and len(list(trace)) == 3
    """
    python(program, testdata / "ir/int4.ireereplay", long_run)
