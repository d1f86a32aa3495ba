"""Checks for pytest, or any other test runner."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ._arguments import Path
from ._capture import Capture, Denied, as_capture
from ._common import DispatchPlace, SourceLine
from ._errors import Error, safe
from ._verification import Verification, VerifiedDispatch

__all__ = ["assert_verified"]

_MAX_LISTED = 10


class _NotVerified(Error, AssertionError):
    """No verdict could be reached, which fails a test as a wrong one does."""


def assert_verified(
    capture: Capture | Path, *, deny: Denied | Iterable[Denied] = "unchecked"
) -> Verification:
    """Asserts that every dispatch computes what its IR says, and returns the verdicts.

    It fails on a wrong dispatch, an overflow or an index out of range. What was not checked has not
    passed: it also fails on a damaged capture, a run that failed, a capture without IR, and one in
    which no dispatch was checked.

    Args:
        capture: A capture, or the path of one.
        deny: The other verdicts that fail it. `()` lets some dispatches be `unchecked`, and
            `("unchecked", "suspect")` is the strictest.

    Raises:
        AssertionError: With each verdict and its grounds.
    """
    __tracebackhide__ = True
    capture = as_capture(capture)
    try:
        found = capture.verify(deny=deny)
    except Error as error:
        raise _NotVerified(f"not verified: {error}") from None
    if not found.passes:
        raise AssertionError("\n".join(map(safe, _describe(capture, found))))
    return found


def _describe(capture: Capture, found: Verification) -> Iterator[str]:
    worst_first = ("wrong", "suspect", "unchecked", "rounding", "exact")
    counts = ", ".join(f"{getattr(found.counts, it):,} {it}" for it in worst_first)
    yield f"{capture.path.name} is not verified: {counts}"
    if not found.dispatches:
        yield "it has no dispatch to check"
    if found.damaged:
        yield "the run is incomplete: the file is damaged"
    if call := found.recorded_failure:
        yield f"the run is incomplete: {call.operation} failed with {call.status} when recorded"
    if found.failure:
        yield f"the run is incomplete: {found.failure.message}"

    failed = [each for it in worst_first[:3] for each in found.dispatches if each.verdict == it]
    for dispatch in failed[:_MAX_LISTED]:
        yield f"{dispatch.verdict}  {_place(dispatch, dispatch.source_line)}"
        yield from (f"    {line}" for line in _grounds(dispatch))
    overflows = [hazard for hazard in found.hazards if hazard.kind == "overflow"]
    for hazard in overflows[:_MAX_LISTED]:
        yield f"overflow  {_place(hazard, hazard.source_line)}"
        yield (
            f"    `{hazard.operation}` reaches {hazard.largest:.5g}, and {hazard.dtype}'s largest "
            f"value is {hazard.limit:.5g}"
        )
    if more := len(failed[_MAX_LISTED:]) + len(overflows[_MAX_LISTED:]):
        yield f"{more:,} more; `halscope verify --all` shows them"


def _place(place: DispatchPlace, line: SourceLine | None) -> str:
    return f"dispatch {place.dispatch} (step {place.step})  kernel {place.kernel}  {line or ''}"


def _grounds(dispatch: VerifiedDispatch) -> Iterator[str]:
    for it in dispatch.mismatches:
        count, verdict = (it.wrong, "wrong") if it.wrong else (it.suspect, "suspect")
        ty = "x".join([*map(str, it.shape), it.dtype])
        yield f"result {it.write}, {ty}: {count:,} of {it.checked:,} elements {verdict}, {it.where}"
        yield (
            f"the worst, at {list(it.worst.index)}, is {it.worst.value} where the IR gives "
            f"{it.worst.expected}"
        )
    for stray in dispatch.strays:
        yield f"it changed {stray.changed:,} bytes outside its results, near result {stray.write}"
    if wild := dispatch.out_of_range:
        yield (
            f"index {list(wild.index)} is out of range for the shape {list(wild.shape)} in "
            f"`{wild.operation}`"
        )
    elif dispatch.reason:
        yield dispatch.reason
