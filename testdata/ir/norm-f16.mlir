// A scaled activation and an RMSNorm, in f16. One element is large enough for its square to overflow.
#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
func.func @main(%x: tensor<2x8xf16>) -> tensor<2x8xf16> {
  %gain = arith.constant dense<30.0> : tensor<2x8xf16>
  %scaled = arith.mulf %x, %gain : tensor<2x8xf16>
  %h = util.optimization_barrier %scaled : tensor<2x8xf16>
  %zeros = arith.constant dense<0.0> : tensor<2xf16>
  %sum = linalg.generic {indexing_maps = [#all, #row], iterator_types = ["parallel", "reduction"]}
      ins(%h : tensor<2x8xf16>) outs(%zeros : tensor<2xf16>) {
  ^bb0(%a: f16, %so_far: f16):
    %square = arith.mulf %a, %a : f16
    %more = arith.addf %square, %so_far : f16
    linalg.yield %more : f16
  } -> tensor<2xf16>
  %empty = tensor.empty() : tensor<2x8xf16>
  %normed = linalg.generic {indexing_maps = [#all, #row, #all], iterator_types = ["parallel", "parallel"]}
      ins(%h, %sum : tensor<2x8xf16>, tensor<2xf16>) outs(%empty : tensor<2x8xf16>) {
  ^bb0(%a: f16, %total: f16, %unused: f16):
    %count = arith.constant 8.0 : f16
    %mean = arith.divf %total, %count : f16
    %root = math.sqrt %mean : f16
    %quotient = arith.divf %a, %root : f16
    linalg.yield %quotient : f16
  } -> tensor<2x8xf16>
  return %normed : tensor<2x8xf16>
}
