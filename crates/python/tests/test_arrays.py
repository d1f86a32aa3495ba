"""Tensors as NumPy arrays."""

import gc
import os
import sys

import ml_dtypes
import numpy as np
import pytest

import halscope
from halscope import _tensor

VALUES = [[1, 0, 2], [4, 1, 0.5]]

# MLIR's name, the conversion from f32, and NumPy's type.
TYPES = [
    ("f16", "arith.truncf", np.float16),
    ("bf16", "arith.truncf", ml_dtypes.bfloat16),
    ("f8E4M3FN", "arith.truncf", ml_dtypes.float8_e4m3fn),
    ("f8E5M2", "arith.truncf", ml_dtypes.float8_e5m2),
    ("i8", "arith.fptosi", np.int8),
    ("i64", "arith.fptosi", np.int64),
]


@pytest.fixture(scope="module")
def converted(tmp_path_factory):
    """A capture whose results are `VALUES` in each of `TYPES`, and then whether they exceed 1."""
    types = ", ".join(f"tensor<2x3x{name}>" for name, _, _ in TYPES) + ", tensor<2x3xi1>"
    lines = [
        f"%r{number} = {operation} %x : tensor<2x3xf32> to tensor<2x3x{name}>"
        for number, (name, operation, _) in enumerate(TYPES)
    ]
    model = tmp_path_factory.mktemp("model") / "convert.mlir"
    model.write_text(f"""func.func @main(%x: tensor<2x3xf32>) -> ({types}) {{
        {" ".join(lines)}
        %one = arith.constant dense<1.0> : tensor<2x3xf32>
        %more = arith.cmpf ogt, %x, %one : tensor<2x3xf32>
        return {"".join(f"%r{number}, " for number in range(len(TYPES)))} %more : {types}
    }}""")
    return halscope.record(model, np.float32(VALUES))


def test_each_type_is_numpys_own_or_that_of_ml_dtypes(converted):
    expected = [np.float32(VALUES).astype(dtype) for _, _, dtype in TYPES]
    for result, array in zip(converted.run(), [*expected, np.float32(VALUES) > 1], strict=True):
        np.testing.assert_array_equal(np.asarray(result), array, strict=True)


def test_without_ml_dtypes_its_types_are_widened_exactly(converted, monkeypatch):
    monkeypatch.setitem(sys.modules, "ml_dtypes", None)
    monkeypatch.setattr(_tensor, "numpy_type", _tensor.numpy_type.__wrapped__)
    for result in converted.run()[1:4]:
        np.testing.assert_array_equal(np.asarray(result), np.float32(VALUES), strict=True)
        assert not np.asarray(result).flags.writeable


def test_an_array_is_a_read_only_view_that_outlives_everything(testdata, scratch):
    run = halscope.open(testdata / "ir/int4.ireereplay")
    expected = np.array(run.run()[-1])
    assert expected.flags.writeable
    tensor = list(run.trace())[-1].writes[0]
    array = np.asarray(tensor)
    assert np.shares_memory(array, np.asarray(tensor))
    assert np.asarray(tensor, np.float64).dtype == np.float64
    with pytest.raises(ValueError):
        array.flags.writeable = True
    del run, tensor
    gc.collect()
    assert os.listdir(scratch) == []
    np.testing.assert_array_equal(array, expected, strict=True)


def test_packed_elements_get_a_byte_each(testdata):
    stored = np.uint8([16, 50, 84, 118, 33, 67, 101, 7, 49, 83, 117, 38, 4, 98, 20, 55, 113, 36])
    (read,) = next(halscope.open(testdata / "ir/int4.ireereplay").trace()).reads
    array = np.asarray(read)
    assert (read.dtype, array.dtype, array.shape) == ("i4", np.int8, read.shape)
    assert array.ravel()[:36].tolist() == np.stack([stored & 15, stored >> 4], 1).ravel().tolist()


def test_complex_strided_and_empty_tensors_have_their_logical_shapes(tmp_path):
    model = tmp_path / "shapes.mlir"
    types = "tensor<2x3xcomplex<f32>>, tensor<4x8xf32>, tensor<0x3xf32>"
    model.write_text(f"""
        func.func @main(%z: tensor<2x3xcomplex<f32>>, %x: tensor<4x8xf32>, %y: tensor<2x3xf32>,
                        %none: tensor<0x3xf32>) -> ({types}) {{
          %twice = stablehlo.add %z, %z : tensor<2x3xcomplex<f32>>
          %minus = arith.negf %y : tensor<2x3xf32>
          %into = tensor.insert_slice %minus into %x[1, 2] [2, 3] [1, 1]
              : tensor<2x3xf32> into tensor<4x8xf32>
          return %twice, %into, %none : {types}
        }}""")
    y = np.float32(VALUES)
    z, x, none = y + 1j * y[::-1], np.zeros((4, 8), np.float32), np.zeros((0, 3), np.float32)
    run = halscope.record(model, [z, x, y, none])
    x[1:3, 2:5] = -y
    for result, expected in zip(run.run(), [2 * z, x, none], strict=True):
        np.testing.assert_array_equal(np.asarray(result), expected, strict=True)
    (strided,) = [it for each in run.trace() for it in each.writes if it.strides == (8, 1)]
    np.testing.assert_array_equal(np.asarray(strided), -y, strict=True)


def test_tiled_tensors_are_gathered(testdata):
    folder = testdata / "captures"
    a, b = (np.load(folder / f"matmul.in{number}.npy") for number in (0, 1))
    flags = ["--iree-opt-data-tiling"]
    run = halscope.record(folder / "matmul.mlir", [a, b], compiler_flags=flags)
    (product,) = run.trace(kernel="*matmul*")
    assert [read.strides for read in product.reads] == [None, None]
    assert run.dispatches[product.dispatch].reads[0].tiling.inner_tile_sizes
    np.testing.assert_array_equal(np.asarray(product.reads[0]), a, strict=True)
    np.testing.assert_array_equal(np.asarray(product.reads[1]), b, strict=True)


def test_guessed_tensors_are_those_that_the_command_saves(testdata, printed, tmp_path):
    path = testdata / "captures/types.ireereplay"
    lines = printed("trace", path, "--save", tmp_path / "saved")
    saved = [np.load(write["path"]) for line in lines for write in line["writes"]]
    traced = [write for each in halscope.open(path).trace() for write in each.writes]
    assert len(traced) == 3 and "dtype_from='name'" in repr(traced[0])
    for write, array in zip(traced, saved, strict=True):
        np.testing.assert_array_equal(np.asarray(write), array, strict=True)
