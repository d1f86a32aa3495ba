"""Python's values, spelt as the command's flags are."""

from __future__ import annotations

import operator
import os
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, Literal, SupportsIndex, TypeAlias

from ._common import DispatchPlace, Place

Path: TypeAlias = str | os.PathLike[str]
Names: TypeAlias = str | Iterable[str]
"""One name, or several."""
Index: TypeAlias = SupportsIndex | Place | DispatchPlace
"""A number, or an answer that names a dispatch, such as a `first`."""
Among: TypeAlias = Literal["step", "dispatch"]
Indices: TypeAlias = Index | str | slice | Iterable[Index | str | slice | range]
"""`7`, `range(10, 20)`, `slice(10, None)`, the command's `"10..20"`, or a list of those."""


def names(given: Names | None) -> list[str]:
    """Returns a list, also of one name or of none."""
    return [] if given is None else [given] if isinstance(given, str) else list(given)


def assignments(given: Path | Iterable[Path] | Mapping[Any, Path] | None) -> list[str]:
    """Spells each item of a mapping as `KEY=PATH`. Paths and strings are left as they are."""
    if isinstance(given, Mapping):
        return [f"{os.fsdecode(key)}={os.fsdecode(path)}" for key, path in given.items()]
    if isinstance(given, str | os.PathLike):
        return [os.fsdecode(given)]
    return [os.fsdecode(each) for each in given or ()]


def index(given: Index | None, among: Among) -> int:
    """Returns a number as it is, and an answer's index among the steps or the dispatches."""
    if given is None:
        raise TypeError(f"the {among} is None, as an answer's `first` is when nothing was found")
    if not isinstance(given, Place | DispatchPlace):
        return operator.index(given)
    found: int | None = getattr(given, among)
    if found is None:
        raise TypeError(f"{given} is not a dispatch")
    return found


def indices(given: Indices, among: Among) -> list[str]:
    """Spells indices as the selector's flags take them."""
    if isinstance(given, str):
        return given.split(",")
    if isinstance(given, range | slice) and given.step in (None, 1):
        return [f"{given.start or 0}..{'' if given.stop is None else given.stop}"]
    if isinstance(given, slice):
        raise ValueError(f"{given} has a step; give a range or a list instead")
    if isinstance(given, Iterable):
        return [text for each in given for text in indices(each, among)]
    return [str(index(given, among))]


def selector(
    step: Indices | None,
    dispatch: Indices | None,
    kernel: Names | None,
    scope: Names | None,
    upstream_of: Indices | None,
    downstream_of: Indices | None,
) -> dict[str, list[str]]:
    """Spells a selector. An empty list is refused, since the library takes it to choose all."""
    steps, dispatches = partial(indices, among="step"), partial(indices, among="dispatch")
    spelt = {}
    for name, given, spell in (
        ("step", step, steps),
        ("dispatch", dispatch, dispatches),
        ("kernel", kernel, names),
        ("scope", scope, names),
        ("upstream_of", upstream_of, steps),
        ("downstream_of", downstream_of, steps),
    ):
        value: Any = given
        spelt[name] = [] if given is None else spell(value)
        if given is not None and not spelt[name]:
            raise ValueError(f"invalid value for {name}: it is empty, and so chooses nothing")
    return spelt
