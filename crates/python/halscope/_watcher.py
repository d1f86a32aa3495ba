"""Watches a program's use of IREE, and writes a journal from which halscope makes a capture.

`iree.runtime` has no recorder, so the calls are noted here and made again under one. This is hard
because its objects are opaque: a context does not list its modules, nor a module its device, and
none can be referred to weakly. So they are noted as they are made.

It imports nothing of halscope's, since `halscope record` gives a copy to any Python as its
`sitecustomize`. `session/src/record/script/journal.rs` reads the journal and describes it.
"""

from __future__ import annotations

import atexit
import contextlib
import functools
import gc
import hashlib
import importlib.util
import json
import os
import re
import struct
import subprocess
import sys
import threading
import weakref
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

Json = dict[str, Any]

# Smaller archives go into the capture, which then outlasts a script's temporary files.
MAX_EMBEDDED_BYTES = 64 << 20
ARCHIVE_SUFFIXES = (".irpa", ".gguf", ".safetensors")
# How much is kept alive of earlier calls' buffers that no DeviceArray wraps.
MAX_BARE_BYTES = 256 << 20
MAX_BARE_BUFFERS = 1024
# By its letter in a calling convention, how a scalar is packed.
SCALARS = {"i": "<I", "I": "<Q", "f": "<f", "F": "<d"}


class CannotRecord(Exception):
    """Says why a call is left out."""


class Patches:
    """Replaced attributes, all of which can be put back."""

    def __init__(self) -> None:
        self.undo = contextlib.ExitStack()
        self._process: int | None = os.getpid()
        self.undo.callback(setattr, self, "_process", None)

    def wrap(self, owner: Any, name: str, around: Callable[..., Any]) -> None:
        """Has a method or a module's function call `around(original, ...)`."""
        original = getattr(owner, name)

        @functools.wraps(original)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            # A forked child must not write to its parent's journal.
            if os.getpid() != self._process:
                return original(*args, **kwargs)
            return around(original, *args, **kwargs)

        if isinstance(owner, type):
            self.undo.callback(setattr, owner, name, vars(owner)[name])
            setattr(owner, name, wrapper)
        else:
            self.undo.callback(_rebind, wrapper, original)
            _rebind(original, wrapper)

    def follow(self, owner: Any, name: str, note: Callable[..., None]) -> None:
        """Has `note(result, ...)` called after each call that succeeds."""

        def around(original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
            result = original(*args, **kwargs)
            # What is not noted shows later, as a call that cannot be recorded.
            with contextlib.suppress(Exception):
                note(result, *args, **kwargs)
            return result

        self.wrap(owner, name, around)

    def on_import(self, name: str, patch: Callable[[Any], None]) -> None:
        """Patches a module now or once it is imported. A script may have to prepare for that."""
        if name in sys.modules:
            patch(sys.modules[name])
            return
        hook = _ImportHook(name, patch)
        sys.meta_path.insert(0, hook)
        self.undo.callback(sys.meta_path.remove, hook)


def _rebind(old: object, new: object) -> None:
    """Reaches the copies that `from module import name` has made, too."""
    for module in list(sys.modules.values()):
        if type(module) is type(sys):
            names = vars(module)
            names.update({name: new for name, value in list(names.items()) if value is old})


class _ImportHook:
    def __init__(self, name: str, patch: Callable[[Any], None]) -> None:
        self._name: str | None = name
        self._patch = patch

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name != self._name:
            return None
        self._name = None
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self._name = name
        if spec is not None and spec.loader is not None:
            execute = spec.loader.exec_module

            def execute_and_patch(module: Any) -> None:
                del spec.loader.exec_module
                execute(module)
                self._patch(module)

            spec.loader.exec_module = execute_and_patch
        return spec


class Journal:
    """A folder of files, and a list of events that is whole even if the program crashes."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._files = 0
        self._lock = threading.Lock()

    def note(self, kind: str, **fields: Any) -> None:
        line = json.dumps({kind: fields}, ensure_ascii=False) + "\n"
        path = self.folder / "events.jsonl"
        with self._lock, path.open("a", encoding="utf-8", errors="replace") as events:
            events.write(line)

    def new_path(self, suffix: str) -> Path:
        with self._lock:
            self._files += 1
            return self.folder / f"{self._files}{suffix}"

    def save(self, data: Any, suffix: str) -> str:
        path = self.new_path(suffix)
        path.write_bytes(data)
        return str(path)


def _digest(data: Any) -> str:
    return hashlib.sha256(data).hexdigest()


class Compiler:
    """Keeps the IR of what `compile_str` and `compile_file` compile."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        # By the digest of a module, the folder of its phases.
        self.phases: dict[str, str] = {}

    def invoke(self, original: Callable[..., Any], command: list[Any], **options: Any) -> Any:
        words = [str(word) for word in command]
        if any(re.match("--?(compile-to|iree-hal-list-)", word) for word in words):
            return original(command, **options)
        # A run of its own leaves the script's command as it is. It goes first, so that the
        # script's dumps are those of the real compilation, which also reports any failure.
        phases = self._journal.new_path(".phases")
        with contextlib.suppress(OSError):
            flags = (self._journal.folder / "ir-flags").read_text("utf-8").split()
            subprocess.run(
                [*words, *flags, phases, "-o", os.devnull],
                input=options.get("immediate_input") or b"",
                capture_output=True,
                check=False,
            )
        printed = original(command, **options)
        outputs = re.findall(r"(?:^|\0)--?o[=\0]([^\0]+)", "\0".join(words))
        with contextlib.suppress(OSError):
            module = printed or Path(outputs[-1] if outputs else os.devnull).read_bytes()
            self.phases[_digest(module)] = str(phases)
        return printed


class Context:
    """What it takes to make a `VmContext` again."""

    def __init__(self, is_earlier: bool) -> None:
        self.is_earlier = is_earlier
        self.names: set[str] = set()
        self.modules: list[Json] = []
        self.devices: list[Any] = []
        # For each parameter index: its scope, its keys, what identifies its data, and its files.
        self.indices: list[tuple[str, set[str], str, list[Json]]] = []
        self.obstacle: str | None = None
        self.is_in_journal = False


class Contexts:
    """Follows how contexts are put together from modules, devices and parameters."""

    def __init__(self, runtime: Any, journal: Journal, compiler: Compiler) -> None:
        self._runtime = runtime
        self._journal = journal
        self._compiler = compiler
        self._by_id: dict[int, Context] = {}
        # By `id`, an object and what it was made of. Holding it keeps that `id` its own.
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
                context.obstacle = "its module was loaded before the recording began"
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
            digest = _digest(code)
            if digest not in self._module_files:
                self._module_files[digest] = self._journal.save(code, ".vmfb")
            file, phases = self._module_files[digest], self._compiler.phases.get(digest)
            context.modules.append({"name": module.name, "file": file, "phases": phases})
        elif module.name == "hal":
            context.devices = self._origin(module) or self._earlier_devices(module)
        elif module.name == "io_parameters":
            providers = self._origin(module)
            if providers is None or None in providers:
                raise CannotRecord("its parameters were provided before the recording began")
            context.indices = [self._describe_index(*provider) for provider in providers]
        else:
            raise CannotRecord(f"it is loaded with the module `{module.name}`, which is no .vmfb")

    def _cached_devices(self) -> dict[str, Any]:
        return dict(self._runtime.system_setup._GLOBAL_DEVICES_BY_URI)

    def _earlier_devices(self, module: Any) -> list[Any]:
        for config in _instances(self._runtime.Config):
            if any(module is own for own in getattr(config, "default_vm_modules", ())):
                return [config.device]
        devices = list(self._cached_devices().values())
        if len(devices) != 1:
            raise CannotRecord("its device was chosen before the recording began")
        return devices

    def _uri(self, device: Any) -> str:
        cached = (uri for uri, other in self._cached_devices().items() if other is device)
        return self._origin(device) or next(cached, repr(device))

    def _describe_index(self, scope: str, index: Any) -> tuple[str, set[str], str, list[Json]]:
        entries = index.items()
        keys = {key for key, _ in entries}
        paths = self._origin(index) or []
        is_large = sum(entry.length for _, entry in entries) > MAX_EMBEDDED_BYTES
        if is_large and self._count_entries(paths) == len(entries):
            files = [{"scope": scope, "path": path, "copy": self._link(path)} for path in paths]
            return scope, keys, repr(paths), files
        copy = self._journal.new_path(".irpa")
        index.create_archive_file(str(copy))
        identity = str(copy) if is_large else _digest(copy.read_bytes())
        return scope, keys, identity, [{"scope": scope, "path": None, "copy": str(copy)}]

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
            raise CannotRecord("it runs on no device")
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


def _instances(kind: type) -> Iterator[Any]:
    # `isinstance` would wake lazy objects, by asking for their `__class__`.
    return (each for each in gc.get_objects() if issubclass(type(each), kind))


class Buffer:
    """A buffer or a view that a recorded call took or returned."""

    def __init__(self, number: int, held: Any, contents: memoryview) -> None:
        self.number = number
        # While this is held, no other buffer can have its address.
        self.held = held
        self.length = len(contents)
        self.checksum = zlib.crc32(contents)


class Calls:
    """Notes each call. A buffer that passes from call to call is named, and not saved again."""

    def __init__(self, runtime: Any, journal: Journal, contexts: Contexts) -> None:
        self._runtime = runtime
        self._journal = journal
        self._contexts = contexts
        self._lock = threading.RLock()
        self._count = 0
        self._numbers = 0
        # By address, with the one that was used last at the end.
        self._buffers: dict[str, Buffer] = {}
        self._arrays: dict[str, list[weakref.ref[Any]]] = {}

    def watch(self, patches: Patches) -> None:
        patches.wrap(self._runtime.VmContext, "invoke", self._invoke)
        patches.follow(self._runtime.DeviceArray, "__init__", self._wrapped)

    def _wrapped(self, _: None, array: Any, *__: Any, **___: Any) -> None:
        holder = self._runtime.VmVariantList(1)
        holder.push_ref(array._buffer_view)
        self._arrays.setdefault(repr(holder.get_as_ref(0)), []).append(weakref.ref(array))

    def _let_go(self) -> None:
        """Frees what the script has dropped. One that is forgotten too soon is only saved again."""
        for address, arrays in list(self._arrays.items()):
            arrays[:] = [array for array in arrays if array() is not None]
            if not arrays:
                del self._arrays[address]
                self._buffers.pop(address, None)
        room = MAX_BARE_BYTES
        bare = [address for address in reversed(self._buffers) if address not in self._arrays]
        for count, address in enumerate(bare):
            room -= self._buffers[address].length
            if room < 0 or count >= MAX_BARE_BUFFERS:
                del self._buffers[address]

    def _invoke(self, original: Any, context: Any, function: Any, inputs: Any, outputs: Any) -> Any:
        with self._lock:
            try:
                finish = self._start(context, function, inputs)
            except Exception as error:
                self._leave_out(function, error)
            else:
                try:
                    result = original(context, function, inputs, outputs)
                except BaseException as error:
                    self._leave_out(function, f"it raised {type(error).__name__}")
                    raise
                try:
                    finish(outputs)
                except Exception as error:
                    self._leave_out(function, error)
                return result
        # Outside the lock, since an asynchronous call may wait for another thread's.
        return original(context, function, inputs, outputs)

    def _name(self, function: Any) -> Json:
        frame: Any = sys._getframe()
        while frame.f_back and (
            frame.f_globals is globals() or frame.f_globals.get("__name__", "").startswith("iree.")
        ):
            frame = frame.f_back
        return {
            "number": self._count - 1,
            "module": function.module_name,
            "function": function.name,
            "place": f"{os.path.basename(frame.f_code.co_filename)}:{frame.f_lineno}",
        }

    def _leave_out(self, function: Any, reason: object) -> None:
        with contextlib.suppress(Exception):
            self._journal.note("left_out", name=self._name(function), reason=str(reason))

    def _start(self, vm_context: Any, function: Any, inputs: Any) -> Callable[[Any], None]:
        """Notes a call that is about to be made. Returns what notes its results."""
        self._count += 1
        self._let_go()
        signature = re.search(r"\(0([iIfFrv]*)_([iIfFrv]*)\)", repr(function))
        if not signature:
            raise CannotRecord("it takes a varying number of arguments")
        takes, returns = (letters.replace("v", "") for letters in signature.groups())
        if len(takes) != len(inputs):
            raise CannotRecord(f"it takes {len(takes)} arguments, and is given {len(inputs)}")
        references = {at: self._reference(inputs, at) for at, it in enumerate(takes) if it == "r"}
        for at, (address, held) in references.items():
            if held is None:
                raise CannotRecord(f"its argument {at} is neither a tensor nor a number: {address}")
        device = self._contexts.admit(vm_context).devices[0]

        used: dict[str, Buffer] = {}
        arguments = [
            self._argument(*references[at], device, used)
            if letter == "r"
            else _scalar(letter, inputs.get_variant(at))
            for at, letter in enumerate(takes)
        ]
        name, context = self._name(function), vm_context.context_id
        self._journal.note(
            "call", name=name, context=context, takes=takes, returns=returns, arguments=arguments
        )
        return lambda outputs: self._finish(returns, outputs, device, used)

    def _argument(self, address: str, held: Any, device: Any, used: dict[str, Buffer]) -> Json:
        if address in used:
            return self._describe(used[address])
        contents = self._read(held, device)
        known = self._buffers.pop(address, None)
        # The script can write to a buffer between calls, through the array that maps it.
        if known and known.checksum == zlib.crc32(contents):
            used[address] = known
            return self._describe(known)
        used[address] = self._new_buffer(held, contents)
        return self._describe(used[address], file=self._journal.save(contents, ".bin"))

    def _finish(self, returns: str, outputs: Any, device: Any, used: dict[str, Buffer]) -> None:
        changed = []
        for buffer in used.values():
            before, buffer.checksum = buffer.checksum, zlib.crc32(self._read(buffer.held, device))
            changed += [self._describe(buffer)] if buffer.checksum != before else []
        results: list[Json | str] = []
        for at, letter in enumerate(returns):
            if letter != "r":
                results.append(_scalar(letter, outputs.get_variant(at)))
                continue
            address, held = self._reference(outputs, at)
            if held is None:
                results.append("other")
                continue
            self._buffers.pop(address, None)
            used[address] = self._new_buffer(held, self._read(held, device))
            results.append(self._describe(used[address]))
        self._journal.note("returned", results=results, changed=changed)
        self._buffers.update(used)

    def _reference(self, values: Any, at: int) -> tuple[str, Any]:
        """The type and address of a list's item, and the item if it is a buffer or a view."""
        item = values.get_variant(at)
        if isinstance(item, self._runtime.VmRef):
            for kind in (self._runtime.HalBufferView, self._runtime.HalBuffer):
                if item.isinstance(kind):
                    return repr(item), values.get_as_object(at, kind)
        return re.sub(r"<VmRef (\S+).*", r"\1", repr(item)), None

    def _new_buffer(self, held: Any, contents: memoryview) -> Buffer:
        self._numbers += 1
        return Buffer(self._numbers, held, contents)

    def _describe(self, buffer: Buffer, file: str | None = None) -> Json:
        view = None
        if isinstance(buffer.held, self._runtime.HalBufferView):
            view = {"shape": buffer.held.shape, "element_type": int(buffer.held.element_type)}
        fields = {"number": buffer.number, "length": buffer.length, "checksum": buffer.checksum}
        return {"buffer": {**fields, "view": view, "file": file}}

    def _read(self, held: Any, device: Any) -> memoryview:
        """The bytes, without a DeviceArray: that knows few types, and remembers being read."""
        runtime = self._runtime
        is_view = isinstance(held, runtime.HalBufferView)
        buffer = held.get_buffer() if is_view else held
        length = min(held.byte_length, buffer.byte_length()) if is_view else buffer.byte_length()
        if length == 0:
            return memoryview(b"")
        memory, usage = runtime.MemoryType, runtime.BufferUsage
        if not (
            buffer.memory_type() & int(memory.HOST_VISIBLE)
            and buffer.allowed_usage() & int(usage.MAPPING_SCOPED)
        ):
            copy = device.allocator.allocate_buffer(
                int(memory.HOST_LOCAL) | int(memory.DEVICE_VISIBLE),
                int(usage.TRANSFER_TARGET) | int(usage.MAPPING_SCOPED),
                buffer.byte_length(),
            )
            copied = device.create_semaphore(0)
            device.queue_copy(buffer, copy, [(copied, 0)], [(copied, 1)])
            copied.wait(1)
            buffer = copy
        byte = runtime.HalElementType.map_to_dtype(runtime.HalElementType.UINT_8)
        return memoryview(buffer.map().asarray([length], byte))


def _scalar(letter: str, value: float) -> Json:
    if letter in "iI":
        value = int(value) % (1 << 8 * struct.calcsize(SCALARS[letter]))
    return {"scalar": int.from_bytes(struct.pack(SCALARS[letter], value), "little")}


def watch(folder: Path) -> contextlib.ExitStack:
    """Writes a journal in `folder`, until what this returns is closed."""
    patches, journal = Patches(), Journal(folder)
    compiler = Compiler(journal)

    def watch_runtime(runtime: Any) -> None:
        contexts = Contexts(runtime, journal, compiler)
        contexts.watch(patches)
        Calls(runtime, journal, contexts).watch(patches)

    patches.on_import("iree.runtime", watch_runtime)
    patches.on_import(
        "iree.compiler.tools.core",
        lambda core: patches.wrap(core, "invoke_immediate", compiler.invoke),
    )
    return patches.undo


def _watch_this_python() -> None:
    """Starts from the head of `PYTHONPATH`, and leaves no sign of that for the script."""
    folder, _, rest = os.environ.pop("PYTHONPATH").partition(os.pathsep)
    if rest:
        os.environ["PYTHONPATH"] = rest
    sys.path.remove(folder)
    # IREE reports as a leak whatever is still held when Python ends.
    atexit.register(watch(Path(folder)).close)
    this = sys.modules.pop(__name__)
    if importlib.util.find_spec(__name__):
        importlib.import_module(__name__)
    sys.modules.setdefault(__name__, this)


if __name__ == "sitecustomize":
    _watch_this_python()
