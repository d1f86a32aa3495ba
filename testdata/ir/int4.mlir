// A layer whose weights are four bits each, two to a byte, and are stored transposed.
func.func @main(%x: tensor<2x7xf32>) -> tensor<2x6xf32> {
  %stored = util.unfoldable_constant dense<[16, 50, 84, 118, 33, 67, 101, 7, 49, 83, 117, 38, 4, 98, 20, 55, 113, 36, 99, 80, 23]> : tensor<21xi8>
  %nibbles = flow.tensor.bitcast %stored : tensor<21xi8> -> tensor<6x7xi4>
  %turned = stablehlo.transpose %nibbles, dims = [1, 0] : (tensor<6x7xi4>) -> tensor<7x6xi4>
  %bytes = stablehlo.convert %turned : (tensor<7x6xi4>) -> tensor<7x6xi8>
  %unpacked = util.optimization_barrier %bytes : tensor<7x6xi8>
  %weights = stablehlo.convert %unpacked : (tensor<7x6xi8>) -> tensor<7x6xf32>
  %scaled = stablehlo.tanh %x : tensor<2x7xf32>
  %product = stablehlo.dot %scaled, %weights : (tensor<2x7xf32>, tensor<7x6xf32>) -> tensor<2x6xf32>
  return %product : tensor<2x6xf32>
}
