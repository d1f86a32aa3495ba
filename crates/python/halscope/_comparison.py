"""The answer of `compare` for two captures."""

from __future__ import annotations

from typing import Literal

from ._answer import Answer, Sides
from ._common import Failure, Located, Place, RecordedFailure

Verdict = Literal["agrees", "differs", "unfinished", "nothing_compared"]


class WorstDifference(Answer):
    """The element that is furthest beyond its tolerance, or nearest to that."""

    index: tuple[int, ...]
    """Its coordinates."""
    reference: float
    """The reference's value, or the real part of that."""
    value: float
    """The other's, likewise."""
    reference_imag: float | None
    """The imaginary part of the reference's value."""
    value_imag: float | None
    """That of the other's."""


class Difference(Answer):
    """How a tensor differs from its reference."""

    _shown = ("dtype", "shape", "differing", "max_error", "snr")

    dtype: str
    """The element type."""
    shape: tuple[int, ...]
    """The shape."""
    count: int
    """How many elements were compared."""
    differing: int
    """How many are beyond the tolerance."""
    share: float
    """Their share, from 0 to 1."""
    max_error: float
    """The greatest absolute error."""
    relative_error: float
    """The Euclidean norm of the error over that of the reference."""
    cosine: float
    """The cosine similarity."""
    snr: float
    """The signal-to-noise ratio in decibels."""
    worst: WorstDifference | None
    """The worst element, unless all are equal."""


class DispatchPair(Answer):
    """A dispatch and its counterpart in the other capture."""

    a: Place
    """The reference's."""
    b: Place
    """The other's."""
    agrees: bool
    """Whether all that they wrote agrees, or has `healed`."""
    healed: bool
    """Whether they differ, but what is computed from them does not."""
    noise: float
    """How far off the tensor that differs most is, from 0 to 1."""
    difference: Difference | None
    """That of the tensor that differs most, unless neither changed anything."""
    transposed: bool
    """Whether B's tensor was transposed to match A's."""


class ResultPair(Answer):
    """A result and its counterpart in the other capture."""

    a: int
    """Its index among the reference's results."""
    b: int
    """That among the other's."""
    agrees: bool
    """Whether they are of one size and agree."""
    difference: Difference | None
    """Their difference, if they are of one size."""


class Total(Answer):
    """Some ranges of data."""

    count: int
    """How many."""
    bytes: int
    """Their size together."""


class Inputs(Answer):
    """How much of the inputs and weights was found equal, and how much was not compared."""

    equal_inputs: int
    """How many inputs are the same in both."""
    converted_inputs: int
    """How many are the same but for their element type."""
    equal_weights: int
    """How many ranges of weights are the same in both."""
    uncompared_inputs: Sides[Total]
    """The inputs that have no counterpart."""
    uncompared_weights: Sides[Total]
    """The weights that have none, or cannot be read."""


class Coverage(Answer):
    """How much was compared of one side's dispatches that do more than move data."""

    computing: int
    """How many there are."""
    unpaired: tuple[Place, ...]
    """Those that are in no pair."""
    fused: int
    """How many of those write only values that the other side never stores."""
    suspects: tuple[Place, ...]
    """The unpaired dispatches in which the first difference may also arise."""


class Landmark(Located):
    """One of the pairs, by A's dispatch."""

    _shown = ("dispatch", "step", "kernel", "source_line")

    b: Located
    """B's dispatch."""
    pair: int
    """Its index in `Comparison.pairs`."""


class Jump(Landmark):
    """The pair whose error is greatest in proportion to the error of its operands."""

    noise: float
    """How far off it is, from 0 to 1."""
    noise_before: float
    """The greatest noise among the values that it is computed from."""
    suspects: Sides[tuple[Located, ...]]
    """With IR, the unpaired dispatches that lead to it, in which the error may arise instead."""


class SideFailure(Failure):
    """The death of one side's runner."""

    side: Literal["a", "b"]
    """Whose runner it was."""


class Comparison(Answer):
    """What two runs have in common, and what not. A is the reference."""

    _shown = ("verdict", "cause")

    verdict: Verdict
    """What it all comes to."""
    agrees: bool
    """Whether both ran to their ends, and all that was compared agrees."""
    first: Place | None
    """In A, the first pair that differs. That may be only a symptom."""
    cause: Jump | None
    """Where the difference comes from: the pair at which the error jumps most."""
    first_unequal: Landmark | None
    """The first pair that is not equal bit for bit."""
    judged_as: str | None
    """The narrow type that only one side has, if values were judged by its rounding."""
    input_differences: tuple[str, ...]
    """A sentence for each way in which the inputs or weights differ."""
    inputs: Inputs
    """How much of those was compared."""
    pairs: tuple[DispatchPair, ...]
    """The dispatches that were compared, in order."""
    unpaired: Sides[tuple[Place, ...]]
    """The dispatches that have no counterpart."""
    coverage: Sides[Coverage] | None
    """How much was compared, if both have IR."""
    results: tuple[ResultPair, ...]
    """The results, paired from the last."""
    devices: Sides[tuple[str, ...]]
    """The devices that each ran on."""
    failure: SideFailure | None
    """The death of a runner that ended the comparison."""
    recorded_failure: Sides[RecordedFailure | None]
    """The failed call that ended each recording."""
