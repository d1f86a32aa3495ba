// A mask that is computed from the positions of the query and the key.
#q = affine_map<(b, m, s, d, n) -> (b, m, d)>
#k = affine_map<(b, m, s, d, n) -> (b, s, d)>
#w = affine_map<(b, m, s, d, n) -> (b, s, n)>
#one = affine_map<(b, m, s, d, n) -> ()>
#out = affine_map<(b, m, s, d, n) -> (b, m, n)>

func.func private @causal_attention(%q: tensor<2x8x4xf32>, %k: tensor<2x8x4xf32>, %v: tensor<2x8x4xf32>) -> tensor<2x8x4xf32> {
  %scale = arith.constant 0.5 : f32
  %e = tensor.empty() : tensor<2x8x4xf32>
  %r = iree_linalg_ext.attention <{indexing_maps = [#q, #k, #w, #one, #out]}>
      ins(%q, %k, %v, %scale : tensor<2x8x4xf32>, tensor<2x8x4xf32>, tensor<2x8x4xf32>, f32) outs(%e : tensor<2x8x4xf32>) {
  ^bb0(%score: f32):
    %m = iree_linalg_ext.index 1 : index
    %s = iree_linalg_ext.index 2 : index
    %sees = arith.cmpi sge, %m, %s : index
    %never = arith.constant 0xFF800000 : f32
    %masked = arith.select %sees, %score, %never : f32
    iree_linalg_ext.yield %masked : f32
  } -> tensor<2x8x4xf32>
  return %r : tensor<2x8x4xf32>
}
