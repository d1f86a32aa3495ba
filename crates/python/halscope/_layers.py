"""The answer of `compare` for a capture and a framework's tensors."""

from __future__ import annotations

from typing import Literal

from ._answer import Answer
from ._common import Failure, Located, RecordedFailure
from ._comparison import Difference, Verdict


class Layer(Answer):
    """One tensor of the framework's."""

    _shown = ("name", "status", "place", "difference")

    name: str
    """What the framework calls it."""
    status: Literal["agrees", "departs", "hidden", "unmatched", "input"]
    """No dispatch stores a `hidden` one. An `unmatched` one could not be compared."""
    place: Located | None
    """The dispatch that it was compared with."""
    difference: Difference | None
    """How far what that wrote is from it."""
    transposed: bool
    """Whether the dispatch has the elements in another order."""
    ambiguous: bool
    """Whether its values would fit another dispatch as well, so that it is no evidence."""


class LayerComparison(Answer):
    """How a run compares with the framework's."""

    _shown = ("verdict", "first_layer", "first", "last_agreeing", "doubts")

    verdict: Verdict
    """What it all comes to."""
    agrees: bool
    """Whether the run came to its end, and no layer departs."""
    first: Located | None
    """The first dispatch that departs."""
    first_layer: str | None
    """The layer that it should have written, if the reference has that."""
    last_agreeing: str | None
    """The last layer that agrees on the way to it, or at all."""
    suspects: tuple[Located, ...]
    """The dispatches that no layer checks, and where the fault may be instead."""
    doubts: tuple[str, ...]
    """Sentences on what is not sure, and what was not checked."""
    layers: tuple[Layer, ...]
    """Every layer, in the order of execution as far as that is known."""
    hidden: int
    """How many of them no dispatch stores."""
    judged_as: str | None
    """The narrow type whose rounding was allowed for."""
    failure: Failure | None
    """The death of the runner, if that ended the comparison."""
    recorded_failure: RecordedFailure | None
    """The failed call that ended the recording."""
