"""What ONNX Runtime computes for a model."""

import onnx
import onnxruntime
from graph import Array, Network


def results(network: Network) -> dict[str, Array]:
    """The model's results, in order."""
    options = onnxruntime.SessionOptions()
    # Fusing would round differently from what the graph says.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(network.model.SerializeToString(), options)
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(names, dict(network.inputs)), strict=True))


def layers(network: Network) -> dict[str, Array]:
    """The result of every node, in order."""
    model = onnx.ModelProto()
    model.CopyFrom(network.model)
    del model.graph.output[:]
    names = (name for node in model.graph.node for name in node.output if name)
    model.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, names))
    return results(Network(model, network.inputs))
