// Arithmetic, conversions and element types.
#v = affine_map<(i) -> (i)>
#m = affine_map<(i, j) -> (i, j)>
#mt = affine_map<(i, j) -> (j, i)>
#row = affine_map<(i, j) -> (i)>

func.func private @add(%a: tensor<5x7xf32>, %b: tensor<5x7xf32>) -> tensor<5x7xf32> {
  %r = arith.addf %a, %b : tensor<5x7xf32>
  return %r : tensor<5x7xf32>
}

func.func private @scalar_product(%a: tensor<f32>, %b: tensor<f32>) -> tensor<f32> {
  %r = arith.mulf %a, %b : tensor<f32>
  return %r : tensor<f32>
}

func.func private @transcendental(%a: tensor<13xf32>) -> tensor<13xf32> {
  %e = math.exp %a : tensor<13xf32>
  %t = math.tanh %e : tensor<13xf32>
  %r = math.erf %t : tensor<13xf32>
  return %r : tensor<13xf32>
}

func.func private @inverse_root(%a: tensor<3x6xf32>) -> tensor<3x6xf32> {
  %p = math.absf %a : tensor<3x6xf32>
  %r = math.rsqrt %p : tensor<3x6xf32>
  return %r : tensor<3x6xf32>
}

func.func private @half_precision(%a: tensor<9xf32>, %b: tensor<9xf32>) -> tensor<9xf16> {
  %x = arith.truncf %a : tensor<9xf32> to tensor<9xf16>
  %y = arith.truncf %b : tensor<9xf32> to tensor<9xf16>
  %r = arith.mulf %x, %y : tensor<9xf16>
  return %r : tensor<9xf16>
}

func.func private @brain_float(%a: tensor<11xf32>) -> tensor<11xf32> {
  %n = arith.truncf %a : tensor<11xf32> to tensor<11xbf16>
  %k = util.optimization_barrier %n : tensor<11xbf16>
  %r = arith.extf %k : tensor<11xbf16> to tensor<11xf32>
  return %r : tensor<11xf32>
}

func.func private @eight_bit_float(%a: tensor<12xf32>) -> tensor<12xf32> {
  %n = arith.truncf %a : tensor<12xf32> to tensor<12xf8E4M3FN>
  %k = util.optimization_barrier %n : tensor<12xf8E4M3FN>
  %r = arith.extf %k : tensor<12xf8E4M3FN> to tensor<12xf32>
  return %r : tensor<12xf32>
}

func.func private @wide_integers(%a: tensor<6xi64>, %b: tensor<6xi64>) -> tensor<6xi64> {
  %p = arith.muli %a, %b : tensor<6xi64>
  %r = arith.xori %p, %a : tensor<6xi64>
  return %r : tensor<6xi64>
}

func.func private @narrow_integers(%a: tensor<3x5xi8>) -> tensor<3x5xi16> {
  %w = arith.extsi %a : tensor<3x5xi8> to tensor<3x5xi16>
  %r = arith.muli %w, %w : tensor<3x5xi16>
  return %r : tensor<3x5xi16>
}

func.func private @count_bits(%a: tensor<10xi32>) -> tensor<10xi32> {
  %r = math.ctpop %a : tensor<10xi32>
  return %r : tensor<10xi32>
}

func.func private @quantise(%a: tensor<4x9xf32>) -> tensor<4x9xi8> {
  %scale = arith.constant dense<40.0> : tensor<4x9xf32>
  %s = arith.mulf %a, %scale : tensor<4x9xf32>
  %n = math.roundeven %s : tensor<4x9xf32>
  %r = arith.fptosi %n : tensor<4x9xf32> to tensor<4x9xi8>
  return %r : tensor<4x9xi8>
}

func.func private @compare(%a: tensor<19xf32>, %b: tensor<19xf32>) -> tensor<19xi1> {
  %r = arith.cmpf olt, %a, %b : tensor<19xf32>
  return %r : tensor<19xi1>
}

func.func private @select(%a: tensor<14xf32>, %b: tensor<14xf32>) -> tensor<14xf32> {
  %c = arith.cmpf ogt, %a, %b : tensor<14xf32>
  %k = util.optimization_barrier %c : tensor<14xi1>
  %r = arith.select %k, %a, %b : tensor<14xi1>, tensor<14xf32>
  return %r : tensor<14xf32>
}

func.func private @bits_of_floats(%a: tensor<7xf32>) -> tensor<7xi32> {
  %n = arith.negf %a : tensor<7xf32>
  %r = arith.bitcast %n : tensor<7xf32> to tensor<7xi32>
  return %r : tensor<7xi32>
}

func.func private @add_bias(%a: tensor<6x10xf32>, %b: tensor<10xf32>) -> tensor<6x10xf32> {
  %w = stablehlo.broadcast_in_dim %b, dims = [1] : (tensor<10xf32>) -> tensor<6x10xf32>
  %r = stablehlo.add %a, %w : tensor<6x10xf32>
  return %r : tensor<6x10xf32>
}

func.func private @add_iota(%a: tensor<4x6xi32>) -> tensor<4x6xi32> {
  %i = stablehlo.iota dim = 1 : tensor<4x6xi32>
  %r = stablehlo.add %a, %i : tensor<4x6xi32>
  return %r : tensor<4x6xi32>
}

func.func private @inlined_constant(%a: tensor<4xf32>) -> tensor<4xf32> {
  %c = arith.constant dense<[1.5, -2.0, 0xFF800000, 8.0]> : tensor<4xf32>
  %r = arith.maximumf %a, %c : tensor<4xf32>
  return %r : tensor<4xf32>
}

func.func private @two_results(%a: tensor<15xf32>, %b: tensor<15xf32>) -> (tensor<15xf32>, tensor<15xi32>) {
  %e = tensor.empty() : tensor<15xf32>
  %f = tensor.empty() : tensor<15xi32>
  %r:2 = linalg.generic {indexing_maps = [#v, #v, #v, #v], iterator_types = ["parallel"]}
      ins(%a, %b : tensor<15xf32>, tensor<15xf32>) outs(%e, %f : tensor<15xf32>, tensor<15xi32>) {
  ^bb0(%x: f32, %y: f32, %o: f32, %p: i32):
    %d = arith.subf %x, %y : f32
    %q = arith.fptosi %d : f32 to i32
    linalg.yield %d, %q : f32, i32
  } -> (tensor<15xf32>, tensor<15xi32>)
  return %r#0, %r#1 : tensor<15xf32>, tensor<15xi32>
}

func.func private @accumulate_in_place(%a: tensor<17xf32>, %b: tensor<17xf32>) -> tensor<17xf32> {
  %n = arith.negf %b : tensor<17xf32>
  %k = util.optimization_barrier %n : tensor<17xf32>
  %r = linalg.generic {indexing_maps = [#v, #v], iterator_types = ["parallel"]}
      ins(%a : tensor<17xf32>) outs(%k : tensor<17xf32>) {
  ^bb0(%x: f32, %o: f32):
    %s = arith.addf %x, %o : f32
    linalg.yield %s : f32
  } -> tensor<17xf32>
  return %r : tensor<17xf32>
}

func.func private @complex_product(%a: tensor<8xf32>, %b: tensor<8xf32>) -> tensor<8xcomplex<f32>> {
  %z = stablehlo.complex %a, %b : tensor<8xcomplex<f32>>
  %r = stablehlo.multiply %z, %z : tensor<8xcomplex<f32>>
  return %r : tensor<8xcomplex<f32>>
}

func.func private @complex_magnitude(%a: tensor<2x5xf32>, %b: tensor<2x5xf32>) -> tensor<2x5xf32> {
  %z = stablehlo.complex %a, %b : tensor<2x5xcomplex<f32>>
  %k = util.optimization_barrier %z : tensor<2x5xcomplex<f32>>
  %r = stablehlo.abs %k : (tensor<2x5xcomplex<f32>>) -> tensor<2x5xf32>
  return %r : tensor<2x5xf32>
}

func.func private @nibbles(%a: tensor<32xi8>) -> tensor<32xi32> {
  %n = arith.trunci %a : tensor<32xi8> to tensor<32xi4>
  %k = util.optimization_barrier %n : tensor<32xi4>
  %r = arith.extsi %k : tensor<32xi4> to tensor<32xi32>
  return %r : tensor<32xi32>
}

func.func private @crumbs(%a: tensor<16xi8>) -> tensor<64xi8> {
  %n = flow.tensor.bitcast %a : tensor<16xi8> -> tensor<64xi2>
  %r = arith.extui %n : tensor<64xi2> to tensor<64xi8>
  return %r : tensor<64xi8>
}

func.func private @dequantise(%a: tensor<4x8xi8>, %scales: tensor<4xf32>) -> tensor<4x16xf32> {
  %n = flow.tensor.bitcast %a : tensor<4x8xi8> -> tensor<4x16xi4>
  %e = tensor.empty() : tensor<4x16xf32>
  %r = linalg.generic {indexing_maps = [#m, #row, #m], iterator_types = ["parallel", "parallel"]}
      ins(%n, %scales : tensor<4x16xi4>, tensor<4xf32>) outs(%e : tensor<4x16xf32>) {
  ^bb0(%q: i4, %s: f32, %o: f32):
    %w = arith.extui %q : i4 to i32
    %f = arith.uitofp %w : i32 to f32
    %p = arith.mulf %f, %s : f32
    linalg.yield %p : f32
  } -> tensor<4x16xf32>
  return %r : tensor<4x16xf32>
}

func.func private @packed_truths(%a: tensor<4xi8>, %b: tensor<4xi8>) -> tensor<4xi8> {
  %x = flow.tensor.bitcast %a : tensor<4xi8> -> tensor<32xi1, #iree_encoding.packed_storage>
  %y = flow.tensor.bitcast %b : tensor<4xi8> -> tensor<32xi1, #iree_encoding.packed_storage>
  %e = tensor.empty() : tensor<32xi1, #iree_encoding.packed_storage>
  %n = linalg.generic {indexing_maps = [#v, #v, #v], iterator_types = ["parallel"]}
      ins(%x, %y : tensor<32xi1, #iree_encoding.packed_storage>, tensor<32xi1, #iree_encoding.packed_storage>)
      outs(%e : tensor<32xi1, #iree_encoding.packed_storage>) {
  ^bb0(%p: i1, %q: i1, %o: i1):
    %t = arith.andi %p, %q : i1
    linalg.yield %t : i1
  } -> tensor<32xi1, #iree_encoding.packed_storage>
  %r = flow.tensor.bitcast %n : tensor<32xi1, #iree_encoding.packed_storage> -> tensor<4xi8>
  return %r : tensor<4xi8>
}

func.func private @dynamic_add(%a: tensor<?x?xf32>, %b: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %r = arith.addf %a, %b : tensor<?x?xf32>
  return %r : tensor<?x?xf32>
}

func.func private @dynamic_transpose(%a: tensor<?x3xi32>) -> tensor<3x?xi32> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %a, %c0 : tensor<?x3xi32>
  %e = tensor.empty(%n) : tensor<3x?xi32>
  %r = linalg.generic {indexing_maps = [#mt, #m], iterator_types = ["parallel", "parallel"]}
      ins(%a : tensor<?x3xi32>) outs(%e : tensor<3x?xi32>) {
  ^bb0(%x: i32, %o: i32):
    linalg.yield %x : i32
  } -> tensor<3x?xi32>
  return %r : tensor<3x?xi32>
}

func.func private @counted_loop(%a: tensor<21xf32>) -> tensor<21xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %r = scf.for %i = %c0 to %c3 step %c1 iter_args(%x = %a) -> tensor<21xf32> {
    %y = arith.mulf %x, %a : tensor<21xf32>
    scf.yield %y : tensor<21xf32>
  }
  return %r : tensor<21xf32>
}

func.func private @loop_until(%a: tensor<6xi32>, %at: tensor<i32>) -> tensor<6xi32> {
  %limit = stablehlo.constant dense<20> : tensor<i32>
  %seven = stablehlo.constant dense<7> : tensor<i32>
  %r:2 = stablehlo.while(%k = %at, %x = %a) : tensor<i32>, tensor<6xi32>
  cond {
    %go = stablehlo.compare LT, %k, %limit, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %next = stablehlo.add %k, %seven : tensor<i32>
    %twice = stablehlo.add %x, %x : tensor<6xi32>
    stablehlo.return %next, %twice : tensor<i32>, tensor<6xi32>
  }
  return %r#1 : tensor<6xi32>
}

func.func private @branch(%a: tensor<22xf32>, %at: tensor<i32>) -> tensor<22xf32> {
  %zero = arith.constant 0 : i32
  %n = tensor.extract %at[] : tensor<i32>
  %go = arith.cmpi sgt, %n, %zero : i32
  %r = scf.if %go -> tensor<22xf32> {
    %x = math.floor %a : tensor<22xf32>
    scf.yield %x : tensor<22xf32>
  } else {
    %y = math.ceil %a : tensor<22xf32>
    scf.yield %y : tensor<22xf32>
  }
  return %r : tensor<22xf32>
}

func.func private @loop_in_kernel(%a: tensor<23xf32>) -> tensor<23xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %e = tensor.empty() : tensor<23xf32>
  %r = linalg.generic {indexing_maps = [#v, #v], iterator_types = ["parallel"]}
      ins(%a : tensor<23xf32>) outs(%e : tensor<23xf32>) {
  ^bb0(%x: f32, %o: f32):
    %n = linalg.index 0 : index
    %s = scf.for %i = %c0 to %n step %c1 iter_args(%t = %x) -> f32 {
      %u = arith.addf %t, %x : f32
      scf.yield %u : f32
    }
    linalg.yield %s : f32
  } -> tensor<23xf32>
  return %r : tensor<23xf32>
}
