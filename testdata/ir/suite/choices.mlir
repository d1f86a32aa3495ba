// Ties, duplicate indices, masks, and the rarer forms of each operation.
#v = affine_map<(i) -> (i)>
#m = affine_map<(i, j) -> (i, j)>
#q = affine_map<(b, m, s, d, n) -> (b, m, d)>
#k = affine_map<(b, m, s, d, n) -> (b, s, d)>
#w = affine_map<(b, m, s, d, n) -> (b, s, n)>
#one = affine_map<(b, m, s, d, n) -> ()>
#scores = affine_map<(b, m, s, d, n) -> (b, m, s)>
#out = affine_map<(b, m, s, d, n) -> (b, m, n)>
#query = affine_map<(b, m, s, d, n) -> (b, m)>

func.func private @sort_with_ties(%at: tensor<12x2xi32>, %a: tensor<12x2xf32>) -> (tensor<12x2xi32>, tensor<12x2xf32>) {
  %e = tensor.empty() : tensor<12x2xi32>
  %f = tensor.empty() : tensor<12x2xf32>
  %r:2 = iree_linalg_ext.sort dimension(0) ins(%at, %a : tensor<12x2xi32>, tensor<12x2xf32>)
      outs(%e, %f : tensor<12x2xi32>, tensor<12x2xf32>) {
  ^bb0(%x: i32, %y: i32, %p: f32, %q: f32):
    %c = arith.cmpi slt, %x, %y : i32
    iree_linalg_ext.yield %c : i1
  } -> tensor<12x2xi32>, tensor<12x2xf32>
  return %r#0, %r#1 : tensor<12x2xi32>, tensor<12x2xf32>
}

func.func private @stable_sort(%at: tensor<11xi32>, %a: tensor<11xf32>) -> tensor<11xf32> {
  %r:2 = "stablehlo.sort"(%at, %a) <{dimension = 0 : i64, is_stable = true}> ({
  ^bb0(%x: tensor<i32>, %y: tensor<i32>, %p: tensor<f32>, %q: tensor<f32>):
    %c = stablehlo.compare GT, %x, %y : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %c : tensor<i1>
  }) : (tensor<11xi32>, tensor<11xf32>) -> (tensor<11xi32>, tensor<11xf32>)
  return %r#1 : tensor<11xf32>
}

func.func private @sort_or_equal(%a: tensor<2x40xi8>) -> tensor<2x40xi8> {
  %e = tensor.empty() : tensor<2x40xi8>
  %r = iree_linalg_ext.sort dimension(1) ins(%a : tensor<2x40xi8>) outs(%e : tensor<2x40xi8>) {
  ^bb0(%x: i8, %y: i8):
    %c = arith.cmpi sge, %x, %y : i8
    iree_linalg_ext.yield %c : i1
  } -> tensor<2x40xi8>
  return %r : tensor<2x40xi8>
}

func.func private @least_with_ties(%at: tensor<13xi32>, %names: tensor<13xi32>) -> (tensor<5xi32>, tensor<5xi32>) {
  %high = arith.constant dense<1000> : tensor<5xi32>
  %none = arith.constant dense<0> : tensor<5xi32>
  %r:2 = iree_linalg_ext.topk dimension(0) ins(%at, %names : tensor<13xi32>, tensor<13xi32>)
      outs(%high, %none : tensor<5xi32>, tensor<5xi32>) {
  ^bb0(%x: i32, %y: i32):
    %c = arith.cmpi slt, %x, %y : i32
    iree_linalg_ext.yield %c : i1
  } -> tensor<5xi32>, tensor<5xi32>
  return %r#0, %r#1 : tensor<5xi32>, tensor<5xi32>
}

func.func private @top_in_any_order(%a: tensor<14x2xf32>) -> (tensor<4x2xf32>, tensor<4x2xi32>) {
  %low = arith.constant dense<0xFF800000> : tensor<4x2xf32>
  %none = arith.constant dense<0> : tensor<4x2xi32>
  %r:2 = iree_linalg_ext.topk_v2 dimension(0) ins(%a : tensor<14x2xf32>) outs(%low, %none : tensor<4x2xf32>, tensor<4x2xi32>) {
  ^bb0(%x: f32, %y: f32):
    %c = arith.cmpf ogt, %x, %y : f32
    iree_linalg_ext.yield %c : i1
  } -> tensor<4x2xf32>, tensor<4x2xi32>
  return %r#0, %r#1 : tensor<4x2xf32>, tensor<4x2xi32>
}

func.func private @top_values(%a: tensor<15xf32>) -> tensor<3xf32> {
  %low = arith.constant dense<0xFF800000> : tensor<3xf32>
  %r = iree_linalg_ext.topk_v2 dimension(0) is_sorted ins(%a : tensor<15xf32>) outs(%low : tensor<3xf32>) {
  ^bb0(%x: f32, %y: f32):
    %c = arith.cmpf ogt, %x, %y : f32
    iree_linalg_ext.yield %c : i1
  } -> tensor<3xf32>
  return %r : tensor<3xf32>
}

func.func private @arg_max_with_ties(%at: tensor<3x21xi32>) -> (tensor<3xi32>, tensor<3xi64>) {
  %low = arith.constant dense<-1> : tensor<3xi32>
  %none = arith.constant dense<0> : tensor<3xi64>
  %base = arith.constant 100 : index
  %r:2 = iree_linalg_ext.arg_compare dimension(1) ins(%at : tensor<3x21xi32>) outs(%low, %none : tensor<3xi32>, tensor<3xi64>)
      index_base(%base : index) {
  ^bb0(%x: i32, %y: i32):
    %c = arith.cmpi sgt, %x, %y : i32
    iree_linalg_ext.yield %c : i1
  } -> tensor<3xi32>, tensor<3xi64>
  return %r#0, %r#1 : tensor<3xi32>, tensor<3xi64>
}

func.func private @name_of_least(%a: tensor<9x4xf32>, %names: tensor<9x4xi32>) -> (tensor<4xf32>, tensor<4xi32>) {
  %high = arith.constant dense<0x7F800000> : tensor<4xf32>
  %none = arith.constant dense<0> : tensor<4xi32>
  %r:2 = iree_linalg_ext.arg_compare dimension(0) ins(%a, %names : tensor<9x4xf32>, tensor<9x4xi32>)
      outs(%high, %none : tensor<4xf32>, tensor<4xi32>) {
  ^bb0(%x: f32, %y: f32):
    %c = arith.cmpf olt, %x, %y : f32
    iree_linalg_ext.yield %c : i1
  } -> tensor<4xf32>, tensor<4xi32>
  return %r#0, %r#1 : tensor<4xf32>, tensor<4xi32>
}

func.func private @overwrite_twice(%a: tensor<6x3xf32>, %new: tensor<7x3xf32>, %at: tensor<7xi32>) -> tensor<6x3xf32> {
  %r = iree_linalg_ext.scatter dimension_map = [0] unique_indices(false)
      ins(%new, %at : tensor<7x3xf32>, tensor<7xi32>) outs(%a : tensor<6x3xf32>) {
  ^bb0(%x: f32, %old: f32):
    iree_linalg_ext.yield %x : f32
  } -> tensor<6x3xf32>
  return %r : tensor<6x3xf32>
}

func.func private @segment_sums(%a: tensor<5x2xf32>, %new: tensor<3x30x2xf32>, %at: tensor<3x30xi32>) -> tensor<5x2xf32> {
  %r = iree_linalg_ext.scatter dimension_map = [0] unique_indices(false)
      ins(%new, %at : tensor<3x30x2xf32>, tensor<3x30xi32>) outs(%a : tensor<5x2xf32>) {
  ^bb0(%x: f32, %old: f32):
    %s = arith.addf %old, %x : f32
    iree_linalg_ext.yield %s : f32
  } -> tensor<5x2xf32>
  return %r : tensor<5x2xf32>
}

func.func private @masked_scatter(%a: tensor<7xi32>, %new: tensor<4xi32>, %at: tensor<4x1xi32>) -> tensor<7xi32> {
  %zero = arith.constant dense<0> : tensor<4xi32>
  %mask = arith.cmpi sgt, %new, %zero : tensor<4xi32>
  %r = iree_linalg_ext.scatter dimension_map = [0] unique_indices(true)
      ins(%new, %at, %mask : tensor<4xi32>, tensor<4x1xi32>, tensor<4xi1>) outs(%a : tensor<7xi32>) {
  ^bb0(%x: i32, %old: i32):
    iree_linalg_ext.yield %x : i32
  } -> tensor<7xi32>
  return %r : tensor<7xi32>
}

func.func private @scatter_by_swapped_pairs(%a: tensor<4x6xi32>, %new: tensor<2xi32>, %at: tensor<2x2xi32>) -> tensor<4x6xi32> {
  %r = iree_linalg_ext.scatter dimension_map = [1, 0] unique_indices(true)
      ins(%new, %at : tensor<2xi32>, tensor<2x2xi32>) outs(%a : tensor<4x6xi32>) {
  ^bb0(%x: i32, %old: i32):
    iree_linalg_ext.yield %x : i32
  } -> tensor<4x6xi32>
  return %r : tensor<4x6xi32>
}

func.func private @masked_gather(%a: tensor<6x2xi32>, %at: tensor<5xi32>, %old: tensor<5x2xi32>) -> tensor<5x2xi32> {
  %one = arith.constant dense<1> : tensor<5xi32>
  %mask = arith.cmpi ne, %at, %one : tensor<5xi32>
  %r = iree_linalg_ext.gather dimension_map = [0] ins(%a, %at, %mask : tensor<6x2xi32>, tensor<5xi32>, tensor<5xi1>)
      outs(%old : tensor<5x2xi32>) -> tensor<5x2xi32>
  return %r : tensor<5x2xi32>
}

func.func private @masked_store(%a: tensor<14xf32>, %old: tensor<3x4xf32>) -> tensor<3x4xf32> {
  %r = iree_linalg_ext.map_store %a into %old {
  ^bb0(%k: index):
    %ij:2 = affine.delinearize_index %k into (3, 4) : index, index
    %ten = arith.constant 10 : index
    %fits = arith.cmpi ult, %k, %ten : index
    iree_linalg_ext.yield %ij#0, %ij#1, %fits : index, index, i1
  } : tensor<14xf32> into tensor<3x4xf32> -> tensor<3x4xf32>
  return %r : tensor<3x4xf32>
}

func.func private @padded_load(%a: tensor<17xf32>) -> tensor<4x5xf32> {
  %pad = arith.constant 9.0 : f32
  %e = tensor.empty() : tensor<4x5xf32>
  %r = iree_linalg_ext.map_load %a into %e {
  ^bb0(%i: index, %j: index):
    %k = affine.linearize_index disjoint [%j, %i] by (5, 4) : index
    iree_linalg_ext.yield %k, %pad : index, f32
  } : tensor<17xf32> into tensor<4x5xf32> -> tensor<4x5xf32>
  return %r : tensor<4x5xf32>
}

func.func private @running_maxima(%a: tensor<9x3xf32>) -> (tensor<9x3xf32>, tensor<3xf32>) {
  %e = tensor.empty() : tensor<9x3xf32>
  %z = arith.constant dense<0xFF800000> : tensor<3xf32>
  %r:2 = iree_linalg_ext.scan dimension(0) inclusive(true) ins(%a : tensor<9x3xf32>) outs(%e, %z : tensor<9x3xf32>, tensor<3xf32>) {
  ^bb0(%x: f32, %y: f32):
    %s = arith.maximumf %x, %y : f32
    iree_linalg_ext.yield %s : f32
  } -> tensor<9x3xf32>, tensor<3xf32>
  return %r#0, %r#1 : tensor<9x3xf32>, tensor<3xf32>
}

func.func private @long_sums_before(%a: tensor<2x600xf32>, %start: tensor<2xf32>) -> (tensor<2x600xf32>, tensor<2xf32>) {
  %e = tensor.empty() : tensor<2x600xf32>
  %r:2 = iree_linalg_ext.scan dimension(1) inclusive(false) ins(%a : tensor<2x600xf32>) outs(%e, %start : tensor<2x600xf32>, tensor<2xf32>) {
  ^bb0(%x: f32, %y: f32):
    %s = arith.addf %x, %y : f32
    iree_linalg_ext.yield %s : f32
  } -> tensor<2x600xf32>, tensor<2xf32>
  return %r#0, %r#1 : tensor<2x600xf32>, tensor<2xf32>
}

func.func private @butterflies(%re: tensor<2x16xf32>, %im: tensor<2x16xf32>, %cos: tensor<4xf32>, %sin: tensor<4xf32>) -> (tensor<2x16xf32>, tensor<2x16xf32>) {
  %stage = arith.constant 3 : index
  %r:2 = iree_linalg_ext.fft ins(%stage, %cos, %sin : index, tensor<4xf32>, tensor<4xf32>)
      outs(%re, %im : tensor<2x16xf32>, tensor<2x16xf32>) : tensor<2x16xf32>, tensor<2x16xf32>
  return %r#0, %r#1 : tensor<2x16xf32>, tensor<2x16xf32>
}

func.func private @half_attention(%a: tensor<2x8x16xf32>, %b: tensor<2x32x16xf32>, %c: tensor<2x32x8xf32>) -> tensor<2x8x8xf16> {
  %q = arith.truncf %a : tensor<2x8x16xf32> to tensor<2x8x16xf16>
  %k = arith.truncf %b : tensor<2x32x16xf32> to tensor<2x32x16xf16>
  %v = arith.truncf %c : tensor<2x32x8xf32> to tensor<2x32x8xf16>
  %scale = arith.constant 0.25 : f16
  %e = tensor.empty() : tensor<2x8x8xf16>
  %r = iree_linalg_ext.attention <{indexing_maps = [#q, #k, #w, #one, #out]}>
      ins(%q, %k, %v, %scale : tensor<2x8x16xf16>, tensor<2x32x16xf16>, tensor<2x32x8xf16>, f16) outs(%e : tensor<2x8x8xf16>) {
  ^bb0(%score: f32):
    iree_linalg_ext.yield %score : f32
  } -> tensor<2x8x8xf16>
  return %r : tensor<2x8x8xf16>
}

func.func private @attention_by_truths(%q: tensor<2x4x4xf32>, %k: tensor<2x8x4xf32>, %v: tensor<2x8x4xf32>, %at: tensor<2x4x8xi32>) -> tensor<2x4x4xf32> {
  %one = arith.constant dense<1> : tensor<2x4x8xi32>
  %mask = arith.cmpi ne, %at, %one : tensor<2x4x8xi32>
  %scale = arith.constant 0.5 : f32
  %e = tensor.empty() : tensor<2x4x4xf32>
  %r = iree_linalg_ext.attention <{indexing_maps = [#q, #k, #w, #one, #scores, #out]}>
      ins(%q, %k, %v, %scale, %mask : tensor<2x4x4xf32>, tensor<2x8x4xf32>, tensor<2x8x4xf32>, f32, tensor<2x4x8xi1>)
      outs(%e : tensor<2x4x4xf32>) {
  ^bb0(%score: f32):
    iree_linalg_ext.yield %score : f32
  } -> tensor<2x4x4xf32>
  return %r : tensor<2x4x4xf32>
}

func.func private @online_attention(%q: tensor<2x4x8xf32>, %k: tensor<2x16x8xf32>, %v: tensor<2x16x4xf32>) -> tensor<2x4x4xf32> {
  %scale = arith.constant 0.25 : f32
  %zeros = arith.constant dense<0.0> : tensor<2x4x4xf32>
  %low = arith.constant dense<-3.0e38> : tensor<2x4xf32>
  %none = arith.constant dense<0.0> : tensor<2x4xf32>
  %o:3 = iree_linalg_ext.online_attention <{indexing_maps = [#q, #k, #w, #one, #out, #query, #query]}>
      ins(%q, %k, %v, %scale : tensor<2x4x8xf32>, tensor<2x16x8xf32>, tensor<2x16x4xf32>, f32)
      outs(%zeros, %low, %none : tensor<2x4x4xf32>, tensor<2x4xf32>, tensor<2x4xf32>) {
  ^bb0(%score: f32):
    iree_linalg_ext.yield %score : f32
  } -> tensor<2x4x4xf32>, tensor<2x4xf32>, tensor<2x4xf32>
  %e = tensor.empty() : tensor<2x4x4xf32>
  %r = linalg.generic {iterator_types = ["parallel", "parallel", "parallel"], indexing_maps = [
        affine_map<(b, m, n) -> (b, m, n)>, affine_map<(b, m, n) -> (b, m)>, affine_map<(b, m, n) -> (b, m, n)>]}
      ins(%o#0, %o#2 : tensor<2x4x4xf32>, tensor<2x4xf32>) outs(%e : tensor<2x4x4xf32>) {
  ^bb0(%x: f32, %sum: f32, %old: f32):
    %y = arith.divf %x, %sum : f32
    linalg.yield %y : f32
  } -> tensor<2x4x4xf32>
  return %r : tensor<2x4x4xf32>
}

func.func private @branch_in_kernel(%a: tensor<18xi32>, %b: tensor<9xi32>) -> tensor<18xi32> {
  %e = tensor.empty() : tensor<18xi32>
  %r = linalg.generic {indexing_maps = [#v, #v], iterator_types = ["parallel"]} ins(%a : tensor<18xi32>) outs(%e : tensor<18xi32>) {
  ^bb0(%x: i32, %o: i32):
    %i = linalg.index 0 : index
    %nine = arith.constant 9 : index
    %inside = arith.cmpi ult, %i, %nine : index
    %y = scf.if %inside -> i32 {
      %j = affine.min affine_map<(i) -> (8 - i, i floordiv 2 + 3)>(%i)
      %z = tensor.extract %b[%j] : tensor<9xi32>
      scf.yield %z : i32
    } else {
      scf.yield %x : i32
    }
    linalg.yield %y : i32
  } -> tensor<18xi32>
  return %r : tensor<18xi32>
}

func.func private @uneven_loops(%at: tensor<10xi32>, %a: tensor<10xf32>) -> tensor<10xf32> {
  %e = tensor.empty() : tensor<10xf32>
  %r = linalg.generic {indexing_maps = [#v, #v, #v], iterator_types = ["parallel"]}
      ins(%at, %a : tensor<10xi32>, tensor<10xf32>) outs(%e : tensor<10xf32>) {
  ^bb0(%n: i32, %x: f32, %o: f32):
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %y = scf.for %i = %zero to %n step %one iter_args(%power = %x) -> f32 : i32 {
      %next = arith.mulf %power, %x : f32
      scf.yield %next : f32
    }
    linalg.yield %y : f32
  } -> tensor<10xf32>
  return %r : tensor<10xf32>
}

func.func private @halvings(%a: tensor<12xi32>) -> tensor<12xi32> {
  %e = tensor.empty() : tensor<12xi32>
  %r = linalg.generic {indexing_maps = [#v, #v], iterator_types = ["parallel"]} ins(%a : tensor<12xi32>) outs(%e : tensor<12xi32>) {
  ^bb0(%x: i32, %o: i32):
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %y:2 = scf.while (%left = %x, %count = %zero) : (i32, i32) -> (i32, i32) {
      %more = arith.cmpi sgt, %left, %zero : i32
      scf.condition(%more) %left, %count : i32, i32
    } do {
    ^bb0(%left: i32, %count: i32):
      %half = arith.shrsi %left, %one : i32
      %next = arith.addi %count, %one : i32
      scf.yield %half, %next : i32, i32
    }
    linalg.yield %y#1 : i32
  } -> tensor<12xi32>
  return %r : tensor<12xi32>
}

func.func private @pad_in_kernel(%a: tensor<3x5xi32>) -> tensor<5x8xi32> {
  %r = flow.dispatch.region -> (tensor<5x8xi32>) {
    %seven = arith.constant 7 : i32
    %p = tensor.pad %a low[2, 1] high[0, 2] {
    ^bb0(%i: index, %j: index):
      tensor.yield %seven : i32
    } : tensor<3x5xi32> to tensor<5x8xi32>
    %e = tensor.empty() : tensor<5x8xi32>
    %s = linalg.generic {indexing_maps = [#m, #m], iterator_types = ["parallel", "parallel"]}
        ins(%p : tensor<5x8xi32>) outs(%e : tensor<5x8xi32>) {
    ^bb0(%x: i32, %o: i32):
      %y = arith.muli %x, %x : i32
      linalg.yield %y : i32
    } -> tensor<5x8xi32>
    flow.return %s : tensor<5x8xi32>
  }
  return %r : tensor<5x8xi32>
}

func.func private @pack_transposed(%a: tensor<3x9x5xi8>) -> tensor<2x3x3x4x3xi8> {
  %v = arith.constant 42 : i8
  %e = tensor.empty() : tensor<2x3x3x4x3xi8>
  %r = linalg.pack %a padding_value(%v : i8) outer_dims_perm = [2, 0, 1] inner_dims_pos = [2, 1] inner_tiles = [4, 3]
      into %e : tensor<3x9x5xi8> -> tensor<2x3x3x4x3xi8>
  return %r : tensor<2x3x3x4x3xi8>
}

func.func private @unpack_transposed(%a: tensor<2x3x4x4x2xf32>) -> tensor<3x7x6xf32> {
  %e = tensor.empty() : tensor<3x7x6xf32>
  %r = linalg.unpack %a outer_dims_perm = [2, 0, 1] inner_dims_pos = [2, 1] inner_tiles = [4, 2]
      into %e : tensor<2x3x4x4x2xf32> -> tensor<3x7x6xf32>
  return %r : tensor<3x7x6xf32>
}
