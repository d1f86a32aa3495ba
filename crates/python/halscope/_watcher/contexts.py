"""Following how a program puts contexts together, so that they can be made again."""

from __future__ import annotations

import contextlib
import gc
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from .compiler import Compiler
from .journal import CannotRecord, Journal, Json, digest_of
from .patches import Patches

# Smaller archives go into the capture, which then outlasts a script's temporary files.
MAX_EMBEDDED_BYTES = 64 << 20
ARCHIVE_SUFFIXES = (".irpa", ".gguf", ".safetensors")


class ParameterIndex(NamedTuple):
    """The parameters that one provider serves."""

    scope: str
    keys: set[str]
    identity: str
    """Equal for two indices that have the same data."""
    archives: list[Json]


class Context:
    """What it takes to make a `VmContext` again."""

    def __init__(self, is_earlier: bool) -> None:
        self.is_earlier = is_earlier
        self.names: set[str] = set()
        self.modules: list[Json] = []
        self.devices: list[Any] = []
        self.indices: list[ParameterIndex] = []
        self.obstacle: str | None = None
        self.is_in_journal = False


class Contexts:
    """Follows how contexts are put together from modules, devices and parameters."""

    def __init__(self, runtime: Any, journal: Journal, compiler: Compiler) -> None:
        self._runtime = runtime
        self._journal = journal
        self._compiler = compiler
        self._by_id: dict[int, Context] = {}
        # By `id`, an object and what it was made of. It is held so that no other gets its id.
        self._origins: dict[int, tuple[Any, Any]] = {}
        self._module_files: dict[str, str] = {}
        self._uris: list[str] = []
        # By scope and key, what identifies a parameter's data.
        self._parameters: dict[tuple[str, str], str] = {}

    def watch(self, patches: Patches) -> None:
        runtime = self._runtime
        patches.follow(runtime.VmContext, "__init__", self._created)
        patches.follow(runtime.VmContext, "register_modules", self._registered)
        patches.follow(runtime.HalDriver, "create_device_by_uri", self._opened)
        patches.follow(runtime.ParameterIndex, "load", self._loaded)
        patches.follow(runtime.ParameterIndex, "create_provider", self._provided)
        patches.follow(runtime, "create_hal_module", self._made_hal_module)
        patches.follow(runtime, "create_io_parameters_module", self._made_parameters_module)

    def _origin(self, made: Any) -> Any:
        return self._origins.get(id(made), (None, None))[1]

    def _opened(self, device: Any, _driver: Any, device_uri: str, *_: Any, **__: Any) -> None:
        self._origins[id(device)] = (device, device_uri)

    def _loaded(self, _: None, index: Any, file_path: str, *__: Any, **___: Any) -> None:
        paths = self._origin(index) or []
        self._origins[id(index)] = (index, [*paths, os.path.abspath(file_path)])

    def _provided(self, provider: Any, index: Any, scope: str = "", *_: Any, **__: Any) -> None:
        self._origins[id(provider)] = (provider, (scope, index))

    def _made_hal_module(
        self,
        module: Any,
        instance: Any,
        device: Any = None,
        devices: Any = None,
        *_: Any,
        **__: Any,
    ) -> None:
        self._origins[id(module)] = (module, list(devices or [device]))

    def _made_parameters_module(self, module: Any, _instance: Any, *providers: Any) -> None:
        self._origins[id(module)] = (module, [self._origin(provider) for provider in providers])

    def _created(self, _: None, vm_context: Any, instance: Any, modules: Any = None) -> None:
        self._by_id[vm_context.context_id] = Context(is_earlier=False)
        self._registered(None, vm_context, modules or [])

    def _registered(self, _: None, vm_context: Any, modules: Iterable[Any]) -> None:
        self._add(self._find(vm_context), modules)

    def _find(self, vm_context: Any) -> Context:
        if vm_context.context_id not in self._by_id:
            context = self._by_id[vm_context.context_id] = Context(is_earlier=True)
            for system in _instances(self._runtime.SystemContext):
                if getattr(system, "vm_context", None) is vm_context:
                    self._add(context, [bound.vm_module for bound in system.modules.values()])
            if not context.names:
                context.obstacle = _too_early("its VmContext was made")
        return self._by_id[vm_context.context_id]

    def _add(self, context: Context, modules: Iterable[Any]) -> None:
        context.is_in_journal = False
        try:
            for module in modules:
                if module.name not in context.names:
                    context.names.add(module.name)
                    self._add_module(context, module)
        except Exception as error:
            context.obstacle = str(error)

    def _add_module(self, context: Context, module: Any) -> None:
        code = module.stashed_flatbuffer_blob
        if code is not None:
            digest = digest_of(code)
            if digest not in self._module_files:
                self._module_files[digest] = self._journal.save(code, ".vmfb")
            file, phases = self._module_files[digest], self._compiler.phases.get(digest)
            context.modules.append(
                {"name": module.name, "file": file, "phases": phases and str(phases)}
            )
        elif module.name == "hal":
            context.devices = self._origin(module) or self._earlier_devices(module)
        elif module.name == "io_parameters":
            providers = self._origin(module)
            if providers is None or None in providers:
                raise CannotRecord(_too_early("its parameters' provider or module was made"))
            context.indices = [self._describe_index(*provider) for provider in providers]
        else:
            raise CannotRecord(
                f"it is loaded with the module `{module.name}`, which is not a .vmfb"
            )

    def _cached_devices(self) -> dict[str, Any]:
        return dict(self._runtime.system_setup._GLOBAL_DEVICES_BY_URI)

    def _earlier_devices(self, module: Any) -> list[Any]:
        for config in _instances(self._runtime.Config):
            if any(module is own for own in getattr(config, "default_vm_modules", ())):
                return [config.device]
        devices = list(self._cached_devices().values())
        if len(devices) != 1:
            raise CannotRecord(_too_early("its HAL module was made"))
        return devices

    def _uri(self, device: Any) -> str:
        cached = (uri for uri, other in self._cached_devices().items() if other is device)
        return self._origin(device) or next(cached, repr(device))

    def _describe_index(self, scope: str, index: Any) -> ParameterIndex:
        entries = index.items()
        keys = {key for key, _ in entries}
        paths = self._origin(index) or []
        is_large = sum(entry.length for _, entry in entries) > MAX_EMBEDDED_BYTES
        if is_large and self._count_entries(paths) == len(entries):
            files = [{"scope": scope, "path": path, "copy": self._link(path)} for path in paths]
            return ParameterIndex(scope, keys, repr(paths), files)
        copy = self._journal.new_path(".irpa")
        index.create_archive_file(str(copy))
        identity = str(copy) if is_large else digest_of(copy.read_bytes())
        archive = {"scope": scope, "path": None, "copy": str(copy)}
        return ParameterIndex(scope, keys, identity, [archive])

    def _count_entries(self, paths: list[str]) -> int:
        """How many parameters `iree-run-module` would find in these files."""
        index = self._runtime.ParameterIndex()
        for path in paths:
            if path.endswith(ARCHIVE_SUFFIXES) and os.path.exists(path):
                index.load(path)
        self._origins.pop(id(index), None)
        return len(index)

    def _link(self, path: str) -> str:
        """A second name for a file, in case the script removes it."""
        link = self._journal.new_path(Path(path).suffix)
        with contextlib.suppress(OSError):
            os.link(path, link)
        return str(link)

    def admit(self, vm_context: Any) -> Context:
        """Enters a context in the journal, if it can share one run with those before it."""
        context = self._find(vm_context)
        if context.obstacle:
            raise CannotRecord(context.obstacle)
        if context.is_in_journal:
            return context
        uris = [self._uri(device) for device in context.devices]
        if not uris:
            raise CannotRecord("its context has no HAL module, so no device does its work")
        # The CPU's drivers run the same executables.
        kinds = [[re.sub("^local-.*", "cpu", uri) for uri in each] for each in (uris, self._uris)]
        if self._uris and kinds[0] != kinds[1]:
            raise CannotRecord(f"it runs on {uris[0]}, and the capture is of {self._uris[0]}")
        parameters, archives = {}, []
        for scope, keys, identity, files in context.indices:
            known = {self._parameters.get((scope, key)) for key in keys}
            if known - {None, identity}:
                raise CannotRecord("an earlier module has other parameters of the same names")
            archives += files if None in known else []
            parameters.update({(scope, key): identity for key in keys})
        self._parameters.update(parameters)
        self._uris = self._uris or uris
        self._journal.note(
            "context",
            id=vm_context.context_id,
            modules=context.modules,
            devices=self._uris,
            archives=archives,
            is_earlier=context.is_earlier,
            tools=os.path.dirname(self._runtime._binding.__file__),
        )
        context.is_in_journal = True
        return context


def _too_early(what: str) -> str:
    return f"{what} before the recording began; move that into the `with` block"


def _instances(kind: type) -> Iterator[Any]:
    # `isinstance` would wake lazy objects, by asking for their `__class__`.
    return (each for each in gc.get_objects() if issubclass(type(each), kind))
