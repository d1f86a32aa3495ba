"""`fingerprint` and `hash_each` of the frameworks' tensors, on the CPU and on a GPU."""

import importlib
import os

import numpy as np
import pytest
from hashing import LEAF, each, noise, tree

import halscope

# Otherwise JAX takes most of the GPU's memory.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

on_both = pytest.mark.parametrize(
    "device",
    [
        pytest.param("cpu", marks=pytest.mark.with_torch),
        pytest.param("cuda", marks=pytest.mark.with_cuda_tensors),
    ],
)


@pytest.fixture
def torch():
    return importlib.import_module("torch")


@on_both
def test_every_type_and_view(torch, device):
    data = noise(6 * 4000 * 8) & 1
    whole = torch.from_numpy(data).to(device)
    for dtype in torch.bool, torch.float8_e4m3fn, torch.bfloat16, torch.float32, torch.complex64:
        ours = whole.view(dtype).view(6, -1)
        theirs = data.view(f"V{dtype.itemsize}").reshape(6, -1)
        for pick in np.s_[...], np.s_[1:], np.s_[1, 3:], np.s_[:, ::2], np.s_[:0], np.s_[2, 5, ...]:
            assert halscope.fingerprint(ours[pick]) == tree(theirs[pick].tobytes())
        assert halscope.fingerprint(ours.T) == tree(theirs.T.tobytes())
        assert halscope.fingerprint(ours[0].expand(2, -1)) == tree(theirs[0].tobytes() * 2)


@on_both
def test_pending_conjugates_and_negations(torch, device):
    values = np.array([1 + 2j], np.complex64)
    conjugate = torch.from_numpy(values).to(device).conj()
    assert conjugate.is_conj() and conjugate.imag.is_neg()
    assert halscope.fingerprint(conjugate) == tree(values.conj().tobytes())
    assert halscope.fingerprint(conjugate.imag) == tree((-values.imag).tobytes())


@on_both
def test_a_model_equals_its_checkpoint(torch, device):
    model = torch.nn.Sequential(torch.nn.Conv2d(8, 300, 3), torch.nn.BatchNorm2d(300))
    saved = {name: tree(value.numpy().tobytes()) for name, value in model.state_dict().items()}
    model.to(device, memory_format=torch.channels_last)
    assert halscope.fingerprint(model.state_dict()) == saved
    assert halscope.fingerprint(dict(model.named_parameters())).items() <= saved.items()


@on_both
def test_tensors_without_plain_bytes_are_refused(torch, device):
    from torch.testing._internal.two_tensor import TwoTensor

    ones, freed = torch.ones(4, device=device), torch.ones(4, device=device)[1:]
    freed.untyped_storage().resize_(0)
    refused = [
        (ones.to_sparse(), "to_dense"),
        (ones.to("meta"), "no memory"),
        (freed, "no memory"),
        (TwoTensor(ones, ones), "wraps other tensors"),
    ]
    for tensor, way_out in refused:
        with pytest.raises(ValueError, match=way_out):
            halscope.fingerprint(tensor)


@on_both
@pytest.mark.parametrize("record_size", [32, 100, 4096])
def test_hash_each(torch, device, record_size):
    data = noise(record_size * 777 + 1)
    digests = halscope.hash_each(torch.from_numpy(data).to(device)[1:], record_size)
    assert digests.tobytes() == each(data[1:], record_size)


@pytest.mark.with_cuda_tensors
def test_one_call_for_every_library_and_gpu(torch):
    import cupy
    import jax

    data = noise(300 * LEAF + 2)
    host = torch.from_numpy(data)
    managed = cupy.ndarray(data.shape, data.dtype, cupy.cuda.malloc_managed(data.size))
    managed.set(data)
    holders = [
        data,
        host.pin_memory(),
        *(host.cuda(gpu) for gpu in range(torch.cuda.device_count())),
        cupy.asarray(data),
        managed,
        jax.device_put(data, jax.devices("cpu")[0]),
        jax.device_put(data.view(jax.numpy.bfloat16), jax.devices("gpu")[-1]),
    ]
    others = [b"a", host[:0].cuda(), cupy.asarray(data)[5:]]
    expected = [tree(b"a"), tree(b""), tree(data[5:])], [tree(data)] * len(holders)
    assert halscope.fingerprint((others, holders)) == expected
    with pytest.raises(ValueError, match="ascontiguousarray"):
        halscope.fingerprint(cupy.asarray(data)[::2])


@pytest.mark.with_cuda_tensors
def test_hashing_waits_for_the_owner(torch):
    import cupy
    import jax

    ours = torch.zeros(LEAF, dtype=torch.uint8, device="cuda")
    pinned, theirs = ours.cpu().pin_memory(), cupy.zeros(LEAF, np.uint8)
    writes = [
        (ours, ours.fill_),
        (pinned, lambda _: pinned.copy_(ours, non_blocking=True)),
        (theirs, theirs.fill),
    ]
    stream = torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream), cupy.cuda.Stream.from_external(stream):
        for value in 1, 2:
            for tensor, write in writes:
                torch.cuda._sleep(400_000_000)
                write(value)
                # A kernel's first launch waits for the whole device.
                assert value == 1 or not stream.query()
                assert halscope.fingerprint(tensor) == tree(bytes([value]) * LEAF)

    slow = jax.jit(lambda x: jax.lax.fori_loop(0, 50, lambda _, y: y @ y, x).astype(np.uint8))
    identity = np.eye(4096, dtype=np.float32)
    assert halscope.fingerprint(slow(identity)) == tree(identity.astype(np.uint8).tobytes())
