"""`fingerprint` and `hash_each` on the CPU, against hashlib and the command."""

import array
import collections
import hashlib
import mmap
import multiprocessing
import signal
import subprocess
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy
from hashing import LEAF, each, noise, tree

import halscope


class Lent:
    """An array that speaks nothing but DLPack."""

    def __init__(self, array):
        self.__dlpack__ = array.__dlpack__
        self.__dlpack_device__ = array.__dlpack_device__


class LentAsOfOld(Lent):
    def __init__(self, array):
        super().__init__(array)
        self.__dlpack__ = lambda stream: array.__dlpack__(stream=stream)


@pytest.mark.parametrize("size", [0, 1, LEAF - 1, LEAF, LEAF + 1, 8 * LEAF, 70 * LEAF + 5])
def test_any_length_at_an_odd_address(size):
    data = noise(size + 1)[1:]
    assert halscope.fingerprint(data) == halscope.fingerprint(data.tobytes()) == tree(data)


def test_whatever_is_bytes_like():
    data = noise(4096).tobytes()
    mapped = mmap.mmap(-1, len(data))
    mapped.write(data)
    for holder in bytearray(data), memoryview(data), array.array("I", data), mapped:
        assert halscope.fingerprint(holder) == tree(data)
    assert halscope.fingerprint(memoryview(data)[::3]) == tree(data[::3])


@pytest.mark.parametrize(
    "dtype", ["?", "i1", "f2", "c16", "M8[s]", "S4", ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn]
)
def test_views_are_read_in_row_major_order(dtype):
    whole = (noise(4 * 6 * 16) & (1 if dtype == "?" else 255)).view(dtype).reshape(4, 6, -1)
    whole.flags.writeable = False
    views = whole, whole.T, whole[::-1], whole[1:, ::2], whole[:0], whole[1, 2, 0, ...]
    for view in *views, np.broadcast_to(whole[0], (3, *whole.shape[1:])):
        assert halscope.fingerprint(view) == tree(view.tobytes())


def test_a_numpy_scalar():
    assert halscope.fingerprint(np.float32(1)) == tree(b"\0\0\x80\x3f")


def test_digests_are_those_of_the_command(tmp_path):
    values = noise(60_000).reshape(200, 300)
    plain = {"f32": values.astype("f4"), "mask": values > 9, "empty": np.zeros((0, 3), "i8")}
    for_npz = {**plain, "big": values.astype(">i4"), "fortran": values.astype("f2").T}
    for_safetensors = {**plain, "bf16": values.astype(ml_dtypes.bfloat16)}
    np.savez(tmp_path / "a.npz", **for_npz)
    safetensors.numpy.save_file(for_safetensors, tmp_path / "a.safetensors")
    for name, tensors in ("a.npz", for_npz), ("a.safetensors", for_safetensors):
        command = ["halscope", "hash", "--tree", "--tensors", tmp_path / name]
        lines = subprocess.check_output(command, text=True).splitlines()
        assert halscope.fingerprint(tensors) == dict(line.split()[::-1] for line in lines)


def test_containers_keep_their_structure():
    Pair = collections.namedtuple("Pair", "left right")
    a, b, c = map(tree, (b"a", b"b", b""))
    digests = halscope.fingerprint({"z": [b"a", (b"b", [])], 3: Pair(b"", {"k": b"a"})})
    assert list(digests.items()) == [("z", [a, (b, [])]), (3, (c, {"k": a}))]
    assert digests[3].left == c


@pytest.mark.parametrize("lend", [Lent, LentAsOfOld])
def test_dlpack(lend):
    whole = noise(4 * 6 * 8).view("f4").reshape(4, 6, 2)
    for view in whole, whole[2:], whole[::4], whole[:0].T, whole[1, 1, 1, ...]:
        assert halscope.fingerprint(lend(view)) == tree(view.tobytes())
    for view in whole.T, whole[::2], whole[::-1], whole[..., :1]:
        with pytest.raises(ValueError, match=r"x\[0\]: it is not contiguous.*ascontiguousarray"):
            halscope.fingerprint([lend(view)])


@pytest.mark.parametrize(
    "thing", ["text", 3, None, np.array([b"a", None]), np.zeros(2, [("a", "i4"), ("b", "O")])]
)
def test_what_has_no_bytes_is_refused_by_its_place(thing):
    with pytest.raises(TypeError, match=r"cannot hash x\['state'\]\[1\]: "):
        halscope.fingerprint({"state": [b"", thing]})


def test_nothing_is_copied():
    data = np.zeros(8 << 20, np.uint8)
    holders = [data, data.tobytes(), Lent(data)]
    tracemalloc.start()
    halscope.fingerprint(holders)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1 << 20


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_threads_and_forked_children():
    inputs = [noise(40 * LEAF + extra) for extra in range(8)]
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(halscope.fingerprint, inputs)) == list(map(tree, inputs))
    with multiprocessing.get_context("fork").Pool(1) as child:
        assert child.apply_async(halscope.fingerprint, inputs[:1]).get(60) == tree(inputs[0])


def test_a_signal_stops_hours_of_work():
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    terabytes = [np.zeros(1 << 30, np.uint8)] * 10_000
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.3)
            halscope.fingerprint(terabytes)
    finally:
        signal.signal(signal.SIGALRM, previous)


@pytest.mark.parametrize("record_size", [1, 32, 100, 4096])
@pytest.mark.parametrize("count", [0, 1, 77])
def test_hash_each(record_size, count):
    data = noise(record_size * count)
    digests = halscope.hash_each(data.tobytes(), record_size)
    assert digests.shape == (count, 32)
    assert digests.tobytes() == each(data, record_size)


def test_an_input_of_several_pieces():
    data = np.zeros(300_000_000, np.uint8)
    data[-1000:] = noise(1000)
    assert halscope.fingerprint(data) == tree(data)
    last = hashlib.blake2b(data[-1000:], digest_size=32).digest()
    assert halscope.hash_each(data, 1000)[-1].tobytes() == last


def test_hash_each_refuses_partial_records():
    with pytest.raises(ValueError, match="33 bytes are not a whole number of 32-byte records"):
        halscope.hash_each(bytes(33), 32)
    with pytest.raises(ValueError, match="record_size must be at least 1"):
        halscope.hash_each(b"", 0)
