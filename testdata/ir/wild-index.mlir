// The square roots of some rows of a table. The ids count from a large number, so
// that a test can find them in the capture.
func.func @main(%table: tensor<7x2xf32>, %ids: tensor<2xi32>) -> tensor<2x2xf32> {
  %empty = tensor.empty() : tensor<2x2xf32>
  %rows = linalg.generic {iterator_types = ["parallel", "parallel"],
      indexing_maps = [affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>]}
      ins(%ids : tensor<2xi32>) outs(%empty : tensor<2x2xf32>) {
  ^bb0(%id: i32, %unused: f32):
    %base = arith.constant 1234560 : i32
    %number = arith.subi %id, %base : i32
    %row = arith.index_cast %number : i32 to index
    %column = linalg.index 1 : index
    %value = tensor.extract %table[%row, %column] : tensor<7x2xf32>
    %root = math.sqrt %value : f32
    linalg.yield %root : f32
  } -> tensor<2x2xf32>
  return %rows : tensor<2x2xf32>
}
