"""`halscope.reference.torch`: what PyTorch's hooks save."""

import subprocess
import sys
from collections import OrderedDict
from dataclasses import dataclass

import ml_dtypes
import numpy as np
import pytest

from halscope import record, reference

X = np.array([[-1, 2], [3, -4]], np.float32)


pytestmark = pytest.mark.with_torch


@pytest.fixture
def torch():
    """It is not imported until a test runs, so that the other tests do not need it."""
    import torch

    return torch


@pytest.fixture
def calling(torch):
    """Makes a module whose `forward` is a function of the module and the arguments."""

    def make(forward, **children):
        return type("Calling", (torch.nn.ModuleDict,), {"forward": forward})(children).eval()

    return make


def test_layers_are_in_the_order_of_execution_and_a_second_call_is_numbered(torch, calling):
    module = calling(
        lambda m, x: m.last(m.first(m.first(x))), last=torch.nn.ReLU(), first=torch.nn.Tanh()
    )
    layers = reference.torch(module, X)
    assert list(layers) == ["input[0]", "first", "first#2", "last", "output"]
    np.testing.assert_allclose(layers["first#2"], np.tanh(np.tanh(X)), rtol=1e-6)


def test_work_in_place_alters_neither_what_was_saved_nor_the_arguments(torch, calling):
    def forward(m, x):
        y = m.relu(m.same(x))
        y += 10
        return y

    module = calling(forward, same=torch.nn.Identity(), relu=torch.nn.ReLU(inplace=True))
    for given in (X.copy(), torch.tensor(X, requires_grad=True)):
        layers = reference.torch(module, given)
        assert given.tolist() == layers["same"].tolist() == X.tolist()
        assert layers["relu"].tolist() == [[0, 2], [3, 0]]
        assert layers["output"].tolist() == [[10, 12], [13, 10]]


def test_tensors_are_found_in_tuples_dicts_and_dataclasses(torch, calling):
    @dataclass
    class Result:
        logits: torch.Tensor
        loss: None = None

    def forward(_, pair, module, scale):
        return pair[0] * scale, None, OrderedDict(states=[pair[1], "text"]), Result(module)

    layers = reference.torch(calling(forward), [X, X.T[::-1]], module=X, scale=2)
    assert list(layers) == [
        *("input[0][0]", "input[0][1]", "input[module]"),
        *("output[0]", "output[2][states][0]", "output[3][logits]"),
    ]
    assert layers["output[2][states][0]"].tolist() == [[2, -4], [-1, 3]]


def test_numpy_saves_the_layers_whatever_their_names_and_types(torch, calling, tmp_path):
    def forward(m, x):
        assert x.dtype == torch.bfloat16
        return m.file(x).T, x.to(torch.float8_e4m3fn), x.half(), x > 0, x.float().to_sparse()

    layers = reference.torch(
        calling(forward, file=torch.nn.Identity()), X.astype(ml_dtypes.bfloat16)
    )
    np.savez(tmp_path / "layers.npz", **layers)
    with np.load(tmp_path / "layers.npz") as saved:
        assert list(saved) == list(layers)
        types = [saved[f"output[{index}]"].dtype for index in range(5)]
        assert types == ["float32", "float32", "float16", "bool", "float32"]
        assert saved["output[0]"].tolist() == X.T.tolist()


def test_training_mode_gets_a_warning_and_the_module_stays_as_it_was(torch):
    module = torch.nn.Sequential(torch.nn.BatchNorm1d(2))
    with pytest.warns(UserWarning, match="eval"):
        reference.torch(module, X)
    assert module.training
    assert module[0].running_mean.tolist() == [0, 0] and module[0].num_batches_tracked == 0


def test_an_exception_leaves_no_hook_and_no_setting(torch, calling):
    def forward(m, x):
        assert not m.linear(x).requires_grad
        raise KeyError("from the model")

    module = calling(forward, linear=torch.nn.Linear(2, 2))
    with pytest.raises(KeyError, match="from the model"):
        reference.torch(module, X)
    assert not any(inner._forward_hooks for inner in module.modules())
    assert torch.is_grad_enabled() and torch.backends.mha.get_fastpath_enabled()


def test_a_transformer_computes_its_padded_tokens_as_an_export_does(torch):
    torch.manual_seed(0)
    encoder = torch.nn.TransformerEncoder(
        torch.nn.TransformerEncoderLayer(8, 2, 16, batch_first=True), 1
    )
    x, padding = torch.randn(1, 3, 8), torch.tensor([[False, False, True]])
    layers = reference.torch(encoder.eval(), x, src_key_padding_mask=padding)
    assert layers["layers.0.linear1"].shape == (1, 3, 16)
    assert layers["output"][0, 2].any()


def test_a_function_is_refused(torch):
    with pytest.raises(TypeError, match="torch.nn.Module"):
        reference.torch(torch.relu, X)


def test_pytorch_is_needed_only_by_a_call():
    program = (
        "import sys; sys.modules['torch'] = None; import halscope; halscope.reference.torch(0)"
    )
    ran = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "pip install 'halscope[torch]'" in ran.stderr.splitlines()[-1]


def test_record_and_compare_take_tensors_of_a_type_that_numpy_lacks(torch, tmp_path):
    model, ty = tmp_path / "negate.mlir", "tensor<2x2xbf16>"
    model.write_text(
        f"func.func @main(%x: {ty}) -> {ty} {{ %y = arith.negf %x : {ty} return %y : {ty} }}"
    )
    x = torch.tensor(X, dtype=torch.bfloat16, requires_grad=True).T
    run = record(model, x)
    assert np.array_equal(np.asarray(run.run()[-1], np.float32), -X.T)
    assert run.compare(reference={"negated": -x}).agrees
