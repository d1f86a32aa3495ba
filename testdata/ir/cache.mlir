// Stores two rows in a large cache, and reads them back.
!cache = tensor<16384x64xf32>
!rows = tensor<2x64xf32>
!indices = tensor<2xi32>
util.global private mutable @cache = dense<0.0> : !cache

func.func @main(%rows: !rows, %at: !indices) -> !rows {
  %cache = util.global.load @cache : !cache
  %stored = iree_linalg_ext.scatter dimension_map = [0] unique_indices(true)
      ins(%rows, %at : !rows, !indices) outs(%cache : !cache) {
  ^bb0(%new: f32, %old: f32):
    iree_linalg_ext.yield %new : f32
  } -> !cache
  util.global.store %stored, @cache : !cache
  %empty = tensor.empty() : !rows
  %loaded = iree_linalg_ext.gather dimension_map = [0]
      ins(%stored, %at : !cache, !indices) outs(%empty : !rows) -> !rows
  %roots = math.sqrt %loaded : !rows
  return %roots : !rows
}
