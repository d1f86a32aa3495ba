// Slices, layouts and indices.
#m = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>

func.func private @transpose(%a: tensor<5x9xf32>) -> tensor<9x5xf32> {
  %r = stablehlo.transpose %a, dims = [1, 0] : (tensor<5x9xf32>) -> tensor<9x5xf32>
  return %r : tensor<9x5xf32>
}

func.func private @permute(%a: tensor<2x3x4x5xi8>) -> tensor<4x2x5x3xi8> {
  %r = stablehlo.transpose %a, dims = [2, 0, 3, 1] : (tensor<2x3x4x5xi8>) -> tensor<4x2x5x3xi8>
  return %r : tensor<4x2x5x3xi8>
}

func.func private @reverse(%a: tensor<4x7xi32>) -> tensor<4x7xi32> {
  %r = stablehlo.reverse %a, dims = [1] : tensor<4x7xi32>
  return %r : tensor<4x7xi32>
}

func.func private @broadcast(%a: tensor<3x5xf32>) -> tensor<3x4x5xf32> {
  %r = stablehlo.broadcast_in_dim %a, dims = [0, 2] : (tensor<3x5xf32>) -> tensor<3x4x5xf32>
  return %r : tensor<3x4x5xf32>
}

func.func private @inner_slice(%a: tensor<8x9xf32>) -> tensor<3x4xf32> {
  %r = tensor.extract_slice %a[2, 3] [3, 4] [1, 1] : tensor<8x9xf32> to tensor<3x4xf32>
  return %r : tensor<3x4xf32>
}

func.func private @strided_slice(%a: tensor<9x11xi32>) -> tensor<4x3xi32> {
  %r = tensor.extract_slice %a[1, 2] [4, 3] [2, 3] : tensor<9x11xi32> to tensor<4x3xi32>
  return %r : tensor<4x3xi32>
}

func.func private @one_column(%a: tensor<6x5x4xf32>) -> tensor<6x4xf32> {
  %s = tensor.extract_slice %a[0, 3, 0] [6, 1, 4] [1, 1, 1] : tensor<6x5x4xf32> to tensor<6x4xf32>
  %r = arith.negf %s : tensor<6x4xf32>
  return %r : tensor<6x4xf32>
}

func.func private @slice_at(%a: tensor<7x8xf32>, %at: tensor<i32>) -> tensor<2x3xf32> {
  %r = stablehlo.dynamic_slice %a, %at, %at, sizes = [2, 3] : (tensor<7x8xf32>, tensor<i32>, tensor<i32>) -> tensor<2x3xf32>
  return %r : tensor<2x3xf32>
}

func.func private @insert(%a: tensor<2x3xf32>, %b: tensor<5x7xf32>) -> tensor<5x7xf32> {
  %r = tensor.insert_slice %a into %b[1, 2] [2, 3] [1, 1] : tensor<2x3xf32> into tensor<5x7xf32>
  return %r : tensor<5x7xf32>
}

func.func private @strided_insert(%a: tensor<3x2xi32>, %b: tensor<7x6xi32>) -> tensor<7x6xi32> {
  %r = tensor.insert_slice %a into %b[1, 0] [3, 2] [2, 4] : tensor<3x2xi32> into tensor<7x6xi32>
  return %r : tensor<7x6xi32>
}

func.func private @insert_at(%a: tensor<2x2xf32>, %b: tensor<6x7xf32>, %at: tensor<i32>) -> tensor<6x7xf32> {
  %r = stablehlo.dynamic_update_slice %b, %a, %at, %at
      : (tensor<6x7xf32>, tensor<2x2xf32>, tensor<i32>, tensor<i32>) -> tensor<6x7xf32>
  return %r : tensor<6x7xf32>
}

func.func private @pad(%a: tensor<3x4xf32>) -> tensor<6x9xf32> {
  %v = arith.constant 2.5 : f32
  %n = arith.negf %a : tensor<3x4xf32>
  %r = tensor.pad %n low[1, 2] high[2, 3] {
  ^bb0(%i: index, %j: index):
    tensor.yield %v : f32
  } : tensor<3x4xf32> to tensor<6x9xf32>
  return %r : tensor<6x9xf32>
}

func.func private @pad_between(%a: tensor<3x3xi32>) -> tensor<6x8xi32> {
  %v = stablehlo.constant dense<-1> : tensor<i32>
  %r = stablehlo.pad %a, %v, low = [0, 1], high = [1, 0], interior = [1, 2]
      : (tensor<3x3xi32>, tensor<i32>) -> tensor<6x8xi32>
  return %r : tensor<6x8xi32>
}

func.func private @dynamic_pad(%a: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %v = arith.constant 0.0 : f32
  %r = tensor.pad %a low[1, 1] high[0, 2] {
  ^bb0(%i: index, %j: index):
    tensor.yield %v : f32
  } : tensor<?x?xf32> to tensor<?x?xf32>
  return %r : tensor<?x?xf32>
}

func.func private @join_columns(%a: tensor<4x2xi8>, %b: tensor<4x3xi8>, %c: tensor<4x1xi8>) -> tensor<4x6xi8> {
  %r = tensor.concat dim(1) %a, %b, %c : (tensor<4x2xi8>, tensor<4x3xi8>, tensor<4x1xi8>) -> tensor<4x6xi8>
  return %r : tensor<4x6xi8>
}

func.func private @join_rows(%a: tensor<2x5xf32>, %b: tensor<3x5xf32>) -> tensor<5x5xf32> {
  %x = math.absf %a : tensor<2x5xf32>
  %y = arith.negf %b : tensor<3x5xf32>
  %r = tensor.concat dim(0) %x, %y : (tensor<2x5xf32>, tensor<3x5xf32>) -> tensor<5x5xf32>
  return %r : tensor<5x5xf32>
}

func.func private @dynamic_append(%a: tensor<2x?x4xf32>, %b: tensor<2x1x4xf32>) -> tensor<2x?x4xf32> {
  %r = tensor.concat dim(1) %a, %b : (tensor<2x?x4xf32>, tensor<2x1x4xf32>) -> tensor<2x?x4xf32>
  return %r : tensor<2x?x4xf32>
}

func.func private @pack(%a: tensor<7x10xf32>) -> tensor<3x2x4x4xf32> {
  %v = arith.constant 0.0 : f32
  %e = tensor.empty() : tensor<3x2x4x4xf32>
  %r = linalg.pack %a padding_value(%v : f32) outer_dims_perm = [1, 0] inner_dims_pos = [0, 1] inner_tiles = [4, 4]
      into %e : tensor<7x10xf32> -> tensor<3x2x4x4xf32>
  return %r : tensor<3x2x4x4xf32>
}

func.func private @unpack(%a: tensor<2x3x4x2xi32>) -> tensor<7x5xi32> {
  %e = tensor.empty() : tensor<7x5xi32>
  %r = linalg.unpack %a inner_dims_pos = [0, 1] inner_tiles = [4, 2] into %e : tensor<2x3x4x2xi32> -> tensor<7x5xi32>
  return %r : tensor<7x5xi32>
}

// These tables are large enough that a reproducer keeps only the rows that are named.
func.func private @gather_rows(%a: tensor<12000x6xf32>, %at: tensor<3xi32>) -> tensor<3x6xf32> {
  %e = tensor.empty() : tensor<3x6xf32>
  %r = iree_linalg_ext.gather dimension_map = [0] ins(%a, %at : tensor<12000x6xf32>, tensor<3xi32>)
      outs(%e : tensor<3x6xf32>) -> tensor<3x6xf32>
  return %r : tensor<3x6xf32>
}

func.func private @gather_by_pairs(%a: tensor<6000x4x3xi32>, %at: tensor<2x2xi32>) -> tensor<2x3xi32> {
  %e = tensor.empty() : tensor<2x3xi32>
  %r = iree_linalg_ext.gather dimension_map = [0, 1] ins(%a, %at : tensor<6000x4x3xi32>, tensor<2x2xi32>)
      outs(%e : tensor<2x3xi32>) -> tensor<2x3xi32>
  return %r : tensor<2x3xi32>
}

func.func private @embedding(%a: tensor<14000x5xf32>, %at: tensor<3xi64>) -> tensor<3x5xf32> {
  %two = arith.constant 2 : i64
  %rows = arith.constant 14000 : i64
  %e = tensor.empty() : tensor<3x5xf32>
  %r = linalg.generic {indexing_maps = [#row, #m], iterator_types = ["parallel", "parallel"]}
      ins(%at : tensor<3xi64>) outs(%e : tensor<3x5xf32>) {
  ^bb0(%n: i64, %o: f32):
    %near = arith.subi %n, %two : i64
    %far = arith.addi %near, %rows : i64
    %wraps = arith.cmpi slt, %n, %two : i64
    %row = arith.select %wraps, %far, %near : i64
    %i = arith.index_cast %row : i64 to index
    %j = linalg.index 1 : index
    %x = tensor.extract %a[%i, %j] : tensor<14000x5xf32>
    linalg.yield %x : f32
  } -> tensor<3x5xf32>
  return %r : tensor<3x5xf32>
}

func.func private @gather_columns(%a: tensor<4x17000xf32>, %at: tensor<2x1xi32>) -> tensor<4x2xf32> {
  %r = "stablehlo.gather"(%a, %at) {slice_sizes = array<i64: 4, 1>, dimension_numbers = #stablehlo.gather<
      offset_dims = [0], collapsed_slice_dims = [1], start_index_map = [1], index_vector_dim = 1>}
      : (tensor<4x17000xf32>, tensor<2x1xi32>) -> tensor<4x2xf32>
  return %r : tensor<4x2xf32>
}

func.func private @scatter_rows(%a: tensor<9x4xf32>, %new: tensor<2x4xf32>, %at: tensor<2xi32>) -> tensor<9x4xf32> {
  %r = iree_linalg_ext.scatter dimension_map = [0] unique_indices(true)
      ins(%new, %at : tensor<2x4xf32>, tensor<2xi32>) outs(%a : tensor<9x4xf32>) {
  ^bb0(%x: f32, %old: f32):
    iree_linalg_ext.yield %x : f32
  } -> tensor<9x4xf32>
  return %r : tensor<9x4xf32>
}

func.func private @histogram(%a: tensor<6xi32>, %new: tensor<9xi32>, %at: tensor<9x1xi32>) -> tensor<6xi32> {
  %r = iree_linalg_ext.scatter dimension_map = [0] unique_indices(false)
      ins(%new, %at : tensor<9xi32>, tensor<9x1xi32>) outs(%a : tensor<6xi32>) {
  ^bb0(%x: i32, %old: i32):
    %s = arith.addi %x, %old : i32
    iree_linalg_ext.yield %s : i32
  } -> tensor<6xi32>
  return %r : tensor<6xi32>
}

func.func private @scatter_by_pairs(%a: tensor<4x5xf32>, %new: tensor<2xf32>, %at: tensor<2x2xi64>) -> tensor<4x5xf32> {
  %n = arith.trunci %at : tensor<2x2xi64> to tensor<2x2xi32>
  %r = iree_linalg_ext.scatter dimension_map = [0, 1] unique_indices(true)
      ins(%new, %n : tensor<2xf32>, tensor<2x2xi32>) outs(%a : tensor<4x5xf32>) {
  ^bb0(%x: f32, %old: f32):
    iree_linalg_ext.yield %x : f32
  } -> tensor<4x5xf32>
  return %r : tensor<4x5xf32>
}

func.func private @dynamic_scatter(%a: tensor<?x3xf32>, %new: tensor<2x3xf32>, %at: tensor<2xi32>) -> tensor<?x3xf32> {
  %r = iree_linalg_ext.scatter dimension_map = [0] unique_indices(true)
      ins(%new, %at : tensor<2x3xf32>, tensor<2xi32>) outs(%a : tensor<?x3xf32>) {
  ^bb0(%x: f32, %old: f32):
    %p = arith.mulf %x, %old : f32
    iree_linalg_ext.yield %p : f32
  } -> tensor<?x3xf32>
  return %r : tensor<?x3xf32>
}

func.func private @mapped_store(%a: tensor<3x4xf32>) -> tensor<12xf32> {
  %e = tensor.empty() : tensor<12xf32>
  %r = iree_linalg_ext.map_store %a into %e {
  ^bb0(%i: index, %j: index):
    %k = affine.apply affine_map<(i, j) -> (j * 3 + i)>(%i, %j)
    %always = arith.constant true
    iree_linalg_ext.yield %k, %always : index, i1
  } : tensor<3x4xf32> into tensor<12xf32> -> tensor<12xf32>
  return %r : tensor<12xf32>
}

func.func private @sort(%a: tensor<3x8xf32>) -> tensor<3x8xf32> {
  %e = tensor.empty() : tensor<3x8xf32>
  %r = iree_linalg_ext.sort dimension(1) ins(%a : tensor<3x8xf32>) outs(%e : tensor<3x8xf32>) {
  ^bb0(%x: f32, %y: f32):
    %c = arith.cmpf olt, %x, %y : f32
    iree_linalg_ext.yield %c : i1
  } -> tensor<3x8xf32>
  return %r : tensor<3x8xf32>
}

func.func private @sort_by_key(%keys: tensor<10xi32>, %a: tensor<10xf32>) -> (tensor<10xi32>, tensor<10xf32>) {
  %e = tensor.empty() : tensor<10xi32>
  %f = tensor.empty() : tensor<10xf32>
  %r:2 = iree_linalg_ext.sort dimension(0) ins(%keys, %a : tensor<10xi32>, tensor<10xf32>)
      outs(%e, %f : tensor<10xi32>, tensor<10xf32>) {
  ^bb0(%x: i32, %y: i32, %p: f32, %q: f32):
    %c = arith.cmpi sgt, %x, %y : i32
    iree_linalg_ext.yield %c : i1
  } -> tensor<10xi32>, tensor<10xf32>
  return %r#0, %r#1 : tensor<10xi32>, tensor<10xf32>
}

func.func private @top_three(%a: tensor<2x11xf32>) -> (tensor<2x3xf32>, tensor<2x3xi32>) {
  %low = arith.constant dense<0xFF800000> : tensor<2x3xf32>
  %none = arith.constant dense<0> : tensor<2x3xi32>
  %r:2 = iree_linalg_ext.topk dimension(1) ins(%a : tensor<2x11xf32>) outs(%low, %none : tensor<2x3xf32>, tensor<2x3xi32>) {
  ^bb0(%x: f32, %y: f32):
    %c = arith.cmpf ogt, %x, %y : f32
    iree_linalg_ext.yield %c : i1
  } -> tensor<2x3xf32>, tensor<2x3xi32>
  return %r#0, %r#1 : tensor<2x3xf32>, tensor<2x3xi32>
}

func.func private @arg_max(%a: tensor<3x13xf32>) -> (tensor<3xf32>, tensor<3xi32>) {
  %low = arith.constant dense<0xFF800000> : tensor<3xf32>
  %none = arith.constant dense<0> : tensor<3xi32>
  %r:2 = iree_linalg_ext.arg_compare dimension(1) ins(%a : tensor<3x13xf32>) outs(%low, %none : tensor<3xf32>, tensor<3xi32>) {
  ^bb0(%x: f32, %y: f32):
    %c = arith.cmpf ogt, %x, %y : f32
    iree_linalg_ext.yield %c : i1
  } -> tensor<3xf32>, tensor<3xi32>
  return %r#0, %r#1 : tensor<3xf32>, tensor<3xi32>
}

func.func private @running_sums(%a: tensor<3x7xf32>) -> (tensor<3x7xf32>, tensor<3xf32>) {
  %e = tensor.empty() : tensor<3x7xf32>
  %z = arith.constant dense<0.0> : tensor<3xf32>
  %r:2 = iree_linalg_ext.scan dimension(1) inclusive(true) ins(%a : tensor<3x7xf32>) outs(%e, %z : tensor<3x7xf32>, tensor<3xf32>) {
  ^bb0(%x: f32, %y: f32):
    %s = arith.addf %x, %y : f32
    iree_linalg_ext.yield %s : f32
  } -> tensor<3x7xf32>, tensor<3xf32>
  return %r#0, %r#1 : tensor<3x7xf32>, tensor<3xf32>
}

func.func private @sums_before(%a: tensor<9xi32>, %start: tensor<i32>) -> tensor<9xi32> {
  %e = tensor.empty() : tensor<9xi32>
  %r:2 = iree_linalg_ext.scan dimension(0) inclusive(false) ins(%a : tensor<9xi32>) outs(%e, %start : tensor<9xi32>, tensor<i32>) {
  ^bb0(%x: i32, %y: i32):
    %s = arith.addi %x, %y : i32
    iree_linalg_ext.yield %s : i32
  } -> tensor<9xi32>, tensor<i32>
  return %r#0 : tensor<9xi32>
}

func.func private @fourier(%a: tensor<8xf32>) -> tensor<5xcomplex<f32>> {
  %r = stablehlo.fft %a, type = RFFT, length = [8] : (tensor<8xf32>) -> tensor<5xcomplex<f32>>
  return %r : tensor<5xcomplex<f32>>
}
