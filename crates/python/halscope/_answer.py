"""How the JSON of an answer becomes a typed, frozen object.

A class declares the keys as annotations. A value is converted when it is first read, by its
declared type, so an answer of a hundred thousand dispatches costs no more than its parsing.
"""

from __future__ import annotations

import copy
import functools
import inspect
import keyword
import types
import typing
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

if TYPE_CHECKING:
    from typing import Self

    from typing_extensions import dataclass_transform
else:

    def dataclass_transform(**_):
        """Tells type checkers that fields are frozen. It is in `typing` from Python 3.11 on."""
        return lambda cls: cls


T = TypeVar("T")

Element = int | float | complex
"""An element of a tensor. In JSON a complex one is a pair, and one that is not finite a string."""

MAX_SHOWN = 6
"""The most items of a tuple that a `repr` lists."""


@dataclass_transform(frozen_default=True)
class Answer:
    """A frozen view of a JSON object, whose keys are its attributes.

    Arrays are tuples. A key that the JSON leaves out is `None`, or else empty or false.
    """

    _shown: ClassVar[tuple[str, ...]] = ()
    """The attributes in the `repr`. By default they are all that have a value."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for name in inspect.get_annotations(cls):
            if not name.startswith("_"):
                setattr(cls, name, Key(cls, name))

    @classmethod
    def _of(cls, json: dict[str, Any], **converted: object) -> Self:
        """Wraps `json`. `converted` has attributes whose values are known already."""
        answer = object.__new__(cls)
        answer.__dict__.update(converted, _data=json)
        return answer

    @property
    def _json(self) -> dict[str, Any]:
        json: dict[str, Any] = self.__dict__["_data"]
        return json

    def to_dict(self) -> dict[str, Any]:
        """Returns what the command prints with `--json`, as dicts and lists."""
        return copy.deepcopy(self._json)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"cannot assign to {name!r}: a {type(self).__name__} is frozen")

    def __delattr__(self, name: str) -> None:
        raise AttributeError(f"cannot delete {name!r}: a {type(self).__name__} is frozen")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and other._json == self._json

    def __hash__(self) -> int:
        return hash(frozenset(it for it in self._json.items() if isinstance(it[1], int | str)))

    def __repr__(self) -> str:
        names = self._shown or [
            name for name in keys_of(type(self)) if getattr(self, name) is not None
        ]
        shown = (f"{name}={brief(getattr(self, name))}" for name in names)
        return f"{type(self).__name__}({', '.join(shown)})"


class Key:
    """The attribute for one key. The instance keeps its value once that has been converted."""

    def __init__(self, owner: type, name: str) -> None:
        self.owner, self.name = owner, name
        self.key = name[:-1] if keyword.iskeyword(name[:-1]) and name[-1] == "_" else name

    @functools.cached_property
    def hint(self) -> Any:
        """The declared type, which may name classes that are defined later."""
        return typing.get_type_hints(self.owner)[self.name]

    @functools.cached_property
    def convert(self) -> Callable[[Any], Any]:
        """Turns the JSON's value into the attribute's."""
        return converter(self.hint)

    def __get__(self, answer: Answer | None, owner: type) -> Any:
        if answer is None:
            return self
        value = answer.__dict__[self.name] = self.convert(answer._json.get(self.key))
        return value


class Sides(Answer, Generic[T]):
    """Something of each of two captures."""

    a: T
    """That of the capture that `compare` was called on, which is the reference."""
    b: T
    """That of the other."""


class Fields(Answer):
    """A JSON object whose keys depend on a file's format. They are attributes, and items too."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._json:
            raise AttributeError(f"there is no key {name!r} here")
        return self[name]

    def __getitem__(self, key: str) -> Any:
        return untyped(self._json[key])

    def __contains__(self, key: object) -> bool:
        return key in self._json

    def __iter__(self) -> typing.Iterator[str]:
        return iter(self._json)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._json]

    def __repr__(self) -> str:
        shown = (f"{key}={brief(self[key])}" for key in self._shown or self._json)
        return f"{type(self).__name__}({', '.join(shown)})"


def keys_of(cls: type) -> dict[str, Key]:
    """Returns the keys that a class declares, by the names of their attributes."""
    members = (member for base in reversed(cls.__mro__) for member in vars(base).values())
    return {member.name: member for member in members if isinstance(member, Key)}


def converter(hint: Any) -> Callable[[Any], Any]:
    """Returns what turns a JSON value, or `None` for a missing one, into the type `hint`."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if hint == Element:
        return element
    if origin in (types.UnionType, typing.Union):
        present = [each for each in arguments if each is not types.NoneType]
        convert = converter(present[0] if len(present) == 1 else Element)
        return lambda json: None if json is None else convert(json)
    if origin is tuple:
        convert = converter(arguments[0])
        return lambda json: tuple(map(convert, json or ()))
    if origin is Sides:
        convert = converter(arguments[0])
        return lambda json: Sides._of(json, a=convert(json["a"]), b=convert(json["b"]))
    if origin is dict:
        return dict
    if isinstance(hint, type) and issubclass(hint, Answer):
        return hint._of
    return hint if hint in (float, bool) else lambda json: json


def element(json: Any) -> Element:
    """Reads an `Element`."""
    if isinstance(json, list):
        return complex(*map(float, json))
    return json if isinstance(json, int) else float(json)


def untyped(json: Any) -> Any:
    """Freezes a JSON value whose type is not declared."""
    if isinstance(json, dict):
        return Fields._of(json)
    return tuple(map(untyped, json)) if isinstance(json, list) else json


def brief(value: object) -> str:
    """Returns a `repr` that is short, however much `value` holds."""
    if isinstance(value, float):
        return f"{value:.5g}"
    if isinstance(value, tuple) and len(value) > MAX_SHOWN:
        return f"<{len(value):,} items>"
    if isinstance(value, tuple) and any(isinstance(item, Answer) for item in value):
        return f"({', '.join(map(brief, value))}{',' * (len(value) == 1)})"
    return repr(value)
