"""`assert_verified` passes only what has been checked."""

import pytest

import halscope

assert_verified = halscope.testing.assert_verified


def failure(capture, **arguments):
    with pytest.raises(AssertionError) as raised:
        assert_verified(capture, **arguments)
    return str(raised.value)


def test_a_healthy_capture_or_its_path_passes(testdata):
    path = testdata / "ir/cache.ireereplay"
    assert assert_verified(path) == assert_verified(halscope.open(path))


def test_a_wrong_dispatch_fails_with_the_commands_grounds(testdata, command):
    path = testdata / "ir/int4.ireereplay"
    counts, heading, _, worst = failure(path).splitlines()
    text = command("verify", path).stdout
    assert counts.split(": ")[1] in text and worst in text
    assert heading.startswith("wrong  dispatch 0 (step 5)  kernel main_dispatch_0_")
    assert "int4.mlir:" in heading


def test_an_overflow_and_a_wild_index_fail(testdata):
    assert "f16's largest value is 65504" in failure(testdata / "ir/norm-f16.ireereplay")
    assert "is out of range" in failure(testdata / "ir/wild-index.ireereplay", deny=())


def test_unchecked_fails_unless_it_is_let_through_and_something_was_checked(testdata, tmp_path):
    text, ir = (testdata / "ir/mlp.mlir").read_text(), tmp_path / "ir.mlir"
    ir.write_text(text.replace("arith.maximumf", "vendor.mystery", 1))
    run = halscope.open(testdata / "captures/mlp.ireereplay", ir=ir)
    assert "vendor.mystery" in failure(run)
    assert assert_verified(run, deny=()).counts.unchecked == 1
    assert "1 unchecked" in failure(run.isolate(0, tmp_path / "one.ireereplay"), deny=())


def test_no_ir_and_an_unfinished_run_fail(testdata, tmp_path, monkeypatch):
    assert "has no IR" in failure(testdata / "captures/mlp.ireereplay")
    path, damaged = testdata / "ir/cache.ireereplay", tmp_path / "damaged.ireereplay"
    damaged.write_bytes(path.read_bytes() + b"more")
    with pytest.warns(halscope.CaptureWarning):
        assert "the file is damaged" in failure(damaged, deny=())
    monkeypatch.setenv("HALSCOPE_RUNNER", "false")
    assert "the runner" in failure(path, deny=())
