"""`Capture.profile`. Times vary, so only their structure and sums are asserted."""

import pytest

import halscope


@pytest.fixture(scope="module")
def run(testdata):
    return halscope.open(testdata / "ir/v1.ireereplay")


def test_one_capture_has_the_commands_keys_and_parts_that_sum(run, printed):
    found = run.profile(repeat=2, peak_gflops=100, peak_gbps=10)
    assert list(found.to_dict()) == list(printed("profile", run.path, "--repeat=1"))
    assert [it.step for it in found.dispatches] == [it.step for it in run.dispatches]
    parts = found.dispatch_nanoseconds + found.transfer_nanoseconds + found.gap_nanoseconds
    assert parts == found.total_nanoseconds > 0
    assert (found.peaks.gflops, found.peaks.gbps) == (100, 10)
    assert [it.dispatch for it in run.profile(dispatch=0, repeat=1).dispatches] == [0]


def test_two_captures_have_the_commands_keys_and_parts_that_sum(run, printed):
    found = run.profile(run.path, repeat=2)
    assert list(found.to_dict()) == list(printed("profile", run.path, run.path, "--repeat=2"))
    parts = found.transfer_nanoseconds + found.gap_nanoseconds + found.noise_nanoseconds
    parts += sum(it.nanoseconds for it in found.changes)
    assert parts == found.b.total_nanoseconds - found.a.total_nanoseconds


def test_bad_arguments_are_named(run):
    with pytest.raises(ValueError, match="repeat"):
        run.profile(repeat=0)
    with pytest.raises(ValueError, match="peak_gbps"):
        run.profile(peak_gbps=-1)
    with pytest.raises(TypeError, match="one capture"):
        run.profile(run, dispatch=0)
    with pytest.raises(halscope.Error, match="matches none"):
        run.profile(kernel="nothing")
