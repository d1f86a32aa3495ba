// Reductions, products and windows.

func.func private @row_sums(%a: tensor<6x19xf32>) -> tensor<6xf32> {
  %z = stablehlo.constant dense<0.0> : tensor<f32>
  %r = stablehlo.reduce(%a init: %z) applies stablehlo.add across dimensions = [1]
      : (tensor<6x19xf32>, tensor<f32>) -> tensor<6xf32>
  return %r : tensor<6xf32>
}

func.func private @column_maxima(%a: tensor<9x7xf32>) -> tensor<7xf32> {
  %z = stablehlo.constant dense<0xFF800000> : tensor<f32>
  %r = stablehlo.reduce(%a init: %z) applies stablehlo.maximum across dimensions = [0]
      : (tensor<9x7xf32>, tensor<f32>) -> tensor<7xf32>
  return %r : tensor<7xf32>
}

func.func private @total(%a: tensor<3x4x5xi32>) -> tensor<i32> {
  %z = stablehlo.constant dense<0> : tensor<i32>
  %r = stablehlo.reduce(%a init: %z) applies stablehlo.add across dimensions = [0, 1, 2]
      : (tensor<3x4x5xi32>, tensor<i32>) -> tensor<i32>
  return %r : tensor<i32>
}

func.func private @middle_minima(%a: tensor<3x5x4xi8>) -> tensor<3x4xi8> {
  %z = stablehlo.constant dense<127> : tensor<i8>
  %r = stablehlo.reduce(%a init: %z) applies stablehlo.minimum across dimensions = [1]
      : (tensor<3x5x4xi8>, tensor<i8>) -> tensor<3x4xi8>
  return %r : tensor<3x4xi8>
}

func.func private @long_sum(%a: tensor<2x20000xf32>) -> tensor<2xf32> {
  %z = stablehlo.constant dense<0.0> : tensor<f32>
  %r = stablehlo.reduce(%a init: %z) applies stablehlo.add across dimensions = [1]
      : (tensor<2x20000xf32>, tensor<f32>) -> tensor<2xf32>
  return %r : tensor<2xf32>
}

func.func private @dynamic_sums(%a: tensor<?x9xf32>) -> tensor<?xf32> {
  %z = stablehlo.constant dense<0.0> : tensor<f32>
  %r = stablehlo.reduce(%a init: %z) applies stablehlo.add across dimensions = [1]
      : (tensor<?x9xf32>, tensor<f32>) -> tensor<?xf32>
  return %r : tensor<?xf32>
}

func.func private @softmax(%a: tensor<5x12xf32>) -> tensor<5x12xf32> {
  %e = tensor.empty() : tensor<5x12xf32>
  %r = linalg.softmax dimension(1) ins(%a : tensor<5x12xf32>) outs(%e : tensor<5x12xf32>) -> tensor<5x12xf32>
  return %r : tensor<5x12xf32>
}

func.func private @normalise(%a: tensor<4x24xf32>) -> tensor<4x24xf32> {
  %z = stablehlo.constant dense<0.0> : tensor<f32>
  %q = stablehlo.multiply %a, %a : tensor<4x24xf32>
  %s = stablehlo.reduce(%q init: %z) applies stablehlo.add across dimensions = [1]
      : (tensor<4x24xf32>, tensor<f32>) -> tensor<4xf32>
  %n = stablehlo.rsqrt %s : tensor<4xf32>
  %w = stablehlo.broadcast_in_dim %n, dims = [0] : (tensor<4xf32>) -> tensor<4x24xf32>
  %r = stablehlo.multiply %a, %w : tensor<4x24xf32>
  return %r : tensor<4x24xf32>
}

func.func private @matmul(%a: tensor<9x13xf32>, %b: tensor<13x11xf32>) -> tensor<9x11xf32> {
  %z = arith.constant 0.0 : f32
  %e = tensor.empty() : tensor<9x11xf32>
  %f = linalg.fill ins(%z : f32) outs(%e : tensor<9x11xf32>) -> tensor<9x11xf32>
  %r = linalg.matmul
      ins(%a, %b : tensor<9x13xf32>, tensor<13x11xf32>) outs(%f : tensor<9x11xf32>) -> tensor<9x11xf32>
  return %r : tensor<9x11xf32>
}

func.func private @integer_matmul(%a: tensor<10x12xi8>, %b: tensor<12x9xi8>) -> tensor<10x9xi32> {
  %z = arith.constant 0 : i32
  %e = tensor.empty() : tensor<10x9xi32>
  %f = linalg.fill ins(%z : i32) outs(%e : tensor<10x9xi32>) -> tensor<10x9xi32>
  %r = linalg.matmul
      ins(%a, %b : tensor<10x12xi8>, tensor<12x9xi8>) outs(%f : tensor<10x9xi32>) -> tensor<10x9xi32>
  return %r : tensor<10x9xi32>
}

func.func private @narrow_matmul(%a: tensor<17x6xf32>, %b: tensor<6x2xf32>) -> tensor<17x2xf32> {
  %z = arith.constant 0.0 : f32
  %e = tensor.empty() : tensor<17x2xf32>
  %f = linalg.fill ins(%z : f32) outs(%e : tensor<17x2xf32>) -> tensor<17x2xf32>
  %r = linalg.matmul
      ins(%a, %b : tensor<17x6xf32>, tensor<6x2xf32>) outs(%f : tensor<17x2xf32>) -> tensor<17x2xf32>
  return %r : tensor<17x2xf32>
}

func.func private @batch_matmul(%a: tensor<3x5x7xf32>, %b: tensor<3x7x10xf32>) -> tensor<3x5x10xf32> {
  %z = arith.constant 0.0 : f32
  %e = tensor.empty() : tensor<3x5x10xf32>
  %f = linalg.fill ins(%z : f32) outs(%e : tensor<3x5x10xf32>) -> tensor<3x5x10xf32>
  %r = linalg.batch_matmul
      ins(%a, %b : tensor<3x5x7xf32>, tensor<3x7x10xf32>) outs(%f : tensor<3x5x10xf32>) -> tensor<3x5x10xf32>
  return %r : tensor<3x5x10xf32>
}

func.func private @matvec(%a: tensor<11x14xf32>, %b: tensor<14xf32>) -> tensor<11xf32> {
  %z = arith.constant 0.0 : f32
  %e = tensor.empty() : tensor<11xf32>
  %f = linalg.fill ins(%z : f32) outs(%e : tensor<11xf32>) -> tensor<11xf32>
  %r = linalg.matvec
      ins(%a, %b : tensor<11x14xf32>, tensor<14xf32>) outs(%f : tensor<11xf32>) -> tensor<11xf32>
  return %r : tensor<11xf32>
}

func.func private @dot(%a: tensor<33xf32>, %b: tensor<33xf32>) -> tensor<f32> {
  %z = arith.constant 0.0 : f32
  %e = tensor.empty() : tensor<f32>
  %f = linalg.fill ins(%z : f32) outs(%e : tensor<f32>) -> tensor<f32>
  %r = linalg.dot
      ins(%a, %b : tensor<33xf32>, tensor<33xf32>) outs(%f : tensor<f32>) -> tensor<f32>
  return %r : tensor<f32>
}

func.func private @tile_matmul(%a: tensor<2x3x4x1xf32>, %b: tensor<2x3x4x1xf32>) -> tensor<2x2x4x4xf32> {
  %z = arith.constant 0.0 : f32
  %e = tensor.empty() : tensor<2x2x4x4xf32>
  %f = linalg.fill ins(%z : f32) outs(%e : tensor<2x2x4x4xf32>) -> tensor<2x2x4x4xf32>
  %r = linalg.mmt4d
      ins(%a, %b : tensor<2x3x4x1xf32>, tensor<2x3x4x1xf32>) outs(%f : tensor<2x2x4x4xf32>) -> tensor<2x2x4x4xf32>
  return %r : tensor<2x2x4x4xf32>
}

func.func private @accumulating_matmul(%a: tensor<5x6xf32>, %b: tensor<6x9xf32>, %c: tensor<5x9xf32>) -> tensor<5x9xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<5x6xf32>, tensor<6x9xf32>) outs(%c : tensor<5x9xf32>) -> tensor<5x9xf32>
  return %r : tensor<5x9xf32>
}

func.func private @two_layers(%a: tensor<10x7xf32>, %b: tensor<7x12xf32>, %c: tensor<12x9xf32>) -> tensor<10x9xf32> {
  %h = stablehlo.dot %a, %b : (tensor<10x7xf32>, tensor<7x12xf32>) -> tensor<10x12xf32>
  %k = stablehlo.abs %h : tensor<10x12xf32>
  %r = stablehlo.dot %k, %c : (tensor<10x12xf32>, tensor<12x9xf32>) -> tensor<10x9xf32>
  return %r : tensor<10x9xf32>
}

func.func private @dynamic_matmul(%a: tensor<?x?xf32>, %b: tensor<?x10xf32>) -> tensor<?x10xf32> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %a, %c0 : tensor<?x?xf32>
  %z = arith.constant 0.0 : f32
  %e = tensor.empty(%n) : tensor<?x10xf32>
  %f = linalg.fill ins(%z : f32) outs(%e : tensor<?x10xf32>) -> tensor<?x10xf32>
  %r = linalg.matmul ins(%a, %b : tensor<?x?xf32>, tensor<?x10xf32>) outs(%f : tensor<?x10xf32>) -> tensor<?x10xf32>
  return %r : tensor<?x10xf32>
}

func.func private @convolution(%a: tensor<1x6x6x2xf32>, %b: tensor<3x3x2x4xf32>) -> tensor<1x4x4x4xf32> {
  %z = arith.constant 0.0 : f32
  %e = tensor.empty() : tensor<1x4x4x4xf32>
  %f = linalg.fill ins(%z : f32) outs(%e : tensor<1x4x4x4xf32>) -> tensor<1x4x4x4xf32>
  %r = linalg.conv_2d_nhwc_hwcf {strides = dense<1> : tensor<2xi64>, dilations = dense<1> : tensor<2xi64>}
      ins(%a, %b : tensor<1x6x6x2xf32>, tensor<3x3x2x4xf32>) outs(%f : tensor<1x4x4x4xf32>) -> tensor<1x4x4x4xf32>
  return %r : tensor<1x4x4x4xf32>
}

func.func private @strided_convolution(%a: tensor<1x2x7x7xf32>, %b: tensor<3x2x3x3xf32>) -> tensor<1x3x3x3xf32> {
  %z = arith.constant 0.0 : f32
  %e = tensor.empty() : tensor<1x3x3x3xf32>
  %f = linalg.fill ins(%z : f32) outs(%e : tensor<1x3x3x3xf32>) -> tensor<1x3x3x3xf32>
  %r = linalg.conv_2d_nchw_fchw {strides = dense<2> : tensor<2xi64>, dilations = dense<1> : tensor<2xi64>}
      ins(%a, %b : tensor<1x2x7x7xf32>, tensor<3x2x3x3xf32>) outs(%f : tensor<1x3x3x3xf32>) -> tensor<1x3x3x3xf32>
  return %r : tensor<1x3x3x3xf32>
}

func.func private @dilated_convolution(%a: tensor<1x12x2xf32>, %b: tensor<3x2x3xf32>) -> tensor<1x8x3xf32> {
  %z = arith.constant 0.0 : f32
  %e = tensor.empty() : tensor<1x8x3xf32>
  %f = linalg.fill ins(%z : f32) outs(%e : tensor<1x8x3xf32>) -> tensor<1x8x3xf32>
  %r = linalg.conv_1d_nwc_wcf {strides = dense<1> : tensor<1xi64>, dilations = dense<2> : tensor<1xi64>}
      ins(%a, %b : tensor<1x12x2xf32>, tensor<3x2x3xf32>) outs(%f : tensor<1x8x3xf32>) -> tensor<1x8x3xf32>
  return %r : tensor<1x8x3xf32>
}

func.func private @depthwise_convolution(%a: tensor<1x5x5x3xf32>, %b: tensor<2x2x3xf32>) -> tensor<1x4x4x3xf32> {
  %z = arith.constant 0.0 : f32
  %e = tensor.empty() : tensor<1x4x4x3xf32>
  %f = linalg.fill ins(%z : f32) outs(%e : tensor<1x4x4x3xf32>) -> tensor<1x4x4x3xf32>
  %r = linalg.depthwise_conv_2d_nhwc_hwc {strides = dense<1> : tensor<2xi64>, dilations = dense<1> : tensor<2xi64>}
      ins(%a, %b : tensor<1x5x5x3xf32>, tensor<2x2x3xf32>) outs(%f : tensor<1x4x4x3xf32>) -> tensor<1x4x4x3xf32>
  return %r : tensor<1x4x4x3xf32>
}

func.func private @max_pool(%a: tensor<1x6x6x2xf32>) -> tensor<1x3x3x2xf32> {
  %b = tensor.empty() : tensor<2x2xf32>
  %z = arith.constant 0xFF800000 : f32
  %e = tensor.empty() : tensor<1x3x3x2xf32>
  %f = linalg.fill ins(%z : f32) outs(%e : tensor<1x3x3x2xf32>) -> tensor<1x3x3x2xf32>
  %r = linalg.pooling_nhwc_max {strides = dense<2> : tensor<2xi64>, dilations = dense<1> : tensor<2xi64>}
      ins(%a, %b : tensor<1x6x6x2xf32>, tensor<2x2xf32>) outs(%f : tensor<1x3x3x2xf32>) -> tensor<1x3x3x2xf32>
  return %r : tensor<1x3x3x2xf32>
}

func.func private @sum_pool(%a: tensor<1x2x5x5xf32>) -> tensor<1x2x3x3xf32> {
  %b = tensor.empty() : tensor<3x3xf32>
  %z = arith.constant 0.0 : f32
  %e = tensor.empty() : tensor<1x2x3x3xf32>
  %f = linalg.fill ins(%z : f32) outs(%e : tensor<1x2x3x3xf32>) -> tensor<1x2x3x3xf32>
  %r = linalg.pooling_nchw_sum {strides = dense<1> : tensor<2xi64>, dilations = dense<1> : tensor<2xi64>}
      ins(%a, %b : tensor<1x2x5x5xf32>, tensor<3x3xf32>) outs(%f : tensor<1x2x3x3xf32>) -> tensor<1x2x3x3xf32>
  return %r : tensor<1x2x3x3xf32>
}

func.func private @attention(%q: tensor<2x4x8xf32>, %k: tensor<2x6x8xf32>, %v: tensor<2x6x4xf32>) -> tensor<2x4x4xf32> {
  %scale = arith.constant 0.5 : f32
  %e = tensor.empty() : tensor<2x4x4xf32>
  %r = iree_linalg_ext.attention <{indexing_maps = [
        affine_map<(b, m, d, s, n) -> (b, m, d)>, affine_map<(b, m, d, s, n) -> (b, s, d)>,
        affine_map<(b, m, d, s, n) -> (b, s, n)>, affine_map<(b, m, d, s, n) -> ()>,
        affine_map<(b, m, d, s, n) -> (b, m, n)>]}>
      ins(%q, %k, %v, %scale : tensor<2x4x8xf32>, tensor<2x6x8xf32>, tensor<2x6x4xf32>, f32)
      outs(%e : tensor<2x4x4xf32>) {
  ^bb0(%score: f32):
    iree_linalg_ext.yield %score : f32
  } -> tensor<2x4x4xf32>
  return %r : tensor<2x4x4xf32>
}

func.func private @masked_attention(%q: tensor<3x4xf32>, %k: tensor<4x4xf32>, %v: tensor<4x2xf32>, %mask: tensor<3x4xf32>) -> tensor<3x2xf32> {
  %scale = arith.constant 1.0 : f32
  %e = tensor.empty() : tensor<3x2xf32>
  %r = iree_linalg_ext.attention <{indexing_maps = [
        affine_map<(m, d, s, n) -> (m, d)>, affine_map<(m, d, s, n) -> (s, d)>, affine_map<(m, d, s, n) -> (s, n)>,
        affine_map<(m, d, s, n) -> ()>, affine_map<(m, d, s, n) -> (m, s)>, affine_map<(m, d, s, n) -> (m, n)>]}>
      ins(%q, %k, %v, %scale, %mask : tensor<3x4xf32>, tensor<4x4xf32>, tensor<4x2xf32>, f32, tensor<3x4xf32>)
      outs(%e : tensor<3x2xf32>) {
  ^bb0(%score: f32):
    iree_linalg_ext.yield %score : f32
  } -> tensor<3x2xf32>
  return %r : tensor<3x2xf32>
}

func.func private @split_sum(%a: tensor<3x256xf32>) -> tensor<3xf32> {
  %z = arith.constant dense<0.0> : tensor<3xf32>
  %r = linalg.generic {indexing_maps = [affine_map<(i, k) -> (i, k)>, affine_map<(i, k) -> (i)>],
        iterator_types = ["parallel", "reduction"]}
      ins(%a : tensor<3x256xf32>) outs(%z : tensor<3xf32>) attrs = {iree_linalg_ext.split_reduction = [64]} {
  ^bb0(%x: f32, %sum: f32):
    %s = arith.addf %x, %sum : f32
    linalg.yield %s : f32
  } -> tensor<3xf32>
  return %r : tensor<3xf32>
}
