// One kernel for each way of reaching a tensor, in the generic form but without what is never read.
#binding = #hal.pipeline.binding<storage_buffer, "ReadOnly|Indirect">
#layout0 = #hal.pipeline.layout<bindings = [#binding, #binding, #binding], flags = Indirect>
#layout3 = #hal.pipeline.layout<constants = 3, bindings = [#binding, #binding]>
#line = affine_map<(d0) -> (d0)>
#same = affine_map<(d0, d1) -> (d0, d1)>
#swizzled = #iree_encoding.layout<[#iree_gpu.gpu_encoding_resolver<configuration = {encoding_info = {innerDimsPos = [0, 1], innerTileSizes = [4, 2], outerDimsPerm = [1, 0], swizzle = {expandShape = [[["CrossThread", 2 : i16, 1 : i8], ["Internal", 2 : i16]], [["Internal", 2 : i16]]], permutation = [0, 2, 1]}}}>]>
#scalable = #iree_encoding.layout<[#iree_cpu.cpu_encoding_resolver<configuration = {encoding_info = {innerDimsPos = [0], innerTileSizes = [4], outerDimsPerm = [0], scalableTiles = [true]}}>]>
// A 64-bit offset and a dynamic extent; a strided column goes into a row.
"hal.executable"() <{sym_name = "dynamic"}> ({
  "hal.executable.variant"() <{sym_name = "cpu"}> ({
    "hal.executable.export"() <{layout = #layout3, sym_name = "dynamic"}> : () -> ()
    "builtin.module"() ({
      "func.func"() <{function_type = () -> (), sym_name = "dynamic"}> ({
        %low = "hal.interface.constant.load"() <{ordinal = 0 : index}> : () -> i32
        %high = "hal.interface.constant.load"() <{ordinal = 1 : index}> : () -> i32
        %rows32 = "hal.interface.constant.load"() <{ordinal = 2 : index}> : () -> i32
        %c32 = "arith.constant"() <{value = 32 : i64}> : () -> i64
        %low64 = "arith.extui"(%low) : (i32) -> i64
        %high64 = "arith.extui"(%high) : (i32) -> i64
        %shifted = "arith.shli"(%high64, %c32) : (i64, i64) -> i64
        %both = "arith.ori"(%low64, %shifted) : (i64, i64) -> i64
        %offset = "arith.index_castui"(%both) : (i64) -> index
        %rows = "arith.index_castui"(%rows32) : (i32) -> index
        %n = "util.assume.int"(%rows) <{assumptions = [[#util.int.assumption<umin = 0>]]}> : (index) -> index
        %from = "hal.interface.binding.subspan"(%offset, %n) <{binding = 0 : index, operandSegmentSizes = array<i32: 1, 1>}> : (index, index) -> !iree_tensor_ext.dispatch.tensor<readonly:tensor<?x4xf32>>
        %to = "hal.interface.binding.subspan"() <{binding = 1 : index, operandSegmentSizes = array<i32: 0, 0>}> : () -> !iree_tensor_ext.dispatch.tensor<writeonly:tensor<2x16xf32>>
        %column = "iree_tensor_ext.dispatch.tensor.load"(%from, %n, %n) <{operandSegmentSizes = array<i32: 1, 1, 0, 1, 0>, static_offsets = array<i64: 0, 3>, static_sizes = array<i64: -9223372036854775808, 1>, static_strides = array<i64: 1, 1>}> : (!iree_tensor_ext.dispatch.tensor<readonly:tensor<?x4xf32>>, index, index) -> tensor<?xf32>
        "iree_tensor_ext.dispatch.tensor.store"(%column, %to, %n) <{operandSegmentSizes = array<i32: 1, 1, 0, 0, 1, 0>, static_offsets = array<i64: 1, 1>, static_sizes = array<i64: 1, -9223372036854775808>, static_strides = array<i64: 1, 2>}> : (tensor<?xf32>, !iree_tensor_ext.dispatch.tensor<writeonly:tensor<2x16xf32>>, index) -> ()
      }) : () -> () loc(#first_use)
    }) : () -> ()
  }) : () -> ()
}) : () -> ()
// The first output is overwritten, the second accumulated, and the third reached in part.
"hal.executable"() <{sym_name = "outs"}> ({
  "hal.executable.variant"() <{sym_name = "cpu"}> ({
    "hal.executable.export"() <{layout = #layout0, sym_name = "outs"}> : () -> ()
    "builtin.module"() ({
      "func.func"() <{function_type = () -> (), sym_name = "outs"}> ({
        %a_at = "hal.interface.binding.subspan"() <{binding = 0 : index, operandSegmentSizes = array<i32: 0, 0>}> : () -> !iree_tensor_ext.dispatch.tensor<readwrite:tensor<4x4xf32>>
        %a = "iree_tensor_ext.dispatch.tensor.load"(%a_at) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: 4, 4>, static_strides = array<i64: 1, 1>}> : (!iree_tensor_ext.dispatch.tensor<readwrite:tensor<4x4xf32>>) -> tensor<4x4xf32>
        %b_at = "hal.interface.binding.subspan"() <{binding = 1 : index, operandSegmentSizes = array<i32: 0, 0>}> : () -> !iree_tensor_ext.dispatch.tensor<readwrite:tensor<4x4xf32>>
        %b = "iree_tensor_ext.dispatch.tensor.load"(%b_at) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: 4, 4>, static_strides = array<i64: 1, 1>}> : (!iree_tensor_ext.dispatch.tensor<readwrite:tensor<4x4xf32>>) -> tensor<4x4xf32>
        %c_at = "hal.interface.binding.subspan"() <{binding = 2 : index, operandSegmentSizes = array<i32: 0, 0>}> : () -> !iree_tensor_ext.dispatch.tensor<readwrite:tensor<4x4xf32>>
        %c = "iree_tensor_ext.dispatch.tensor.load"(%c_at) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: 4, 4>, static_strides = array<i64: 1, 1>}> : (!iree_tensor_ext.dispatch.tensor<readwrite:tensor<4x4xf32>>) -> tensor<4x4xf32>
        %r:3 = "linalg.generic"(%a, %b, %c) <{indexing_maps = [#same, #same, affine_map<(d0, d1) -> (d0, d0)>]}> ({
        ^bb0(%x: f32, %y: f32, %z: f32):
          "linalg.yield"(%y, %y, %y) : (f32, f32, f32) -> ()
        }) : (tensor<4x4xf32>, tensor<4x4xf32>, tensor<4x4xf32>) -> (tensor<4x4xf32>, tensor<4x4xf32>, tensor<4x4xf32>)
        "iree_tensor_ext.dispatch.tensor.store"(%r#0, %a_at) <{operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: 4, 4>, static_strides = array<i64: 1, 1>}> : (tensor<4x4xf32>, !iree_tensor_ext.dispatch.tensor<readwrite:tensor<4x4xf32>>) -> ()
      }) : () -> () loc(#first_use)
    }) : () -> ()
  }) : () -> ()
}) : () -> ()
// Two rows, each named by two indices.
"hal.executable"() <{sym_name = "scatter"}> ({
  "hal.executable.variant"() <{sym_name = "cpu"}> ({
    "hal.executable.export"() <{layout = #layout0, sym_name = "scatter"}> : () -> ()
    "builtin.module"() ({
      "func.func"() <{function_type = () -> (), sym_name = "scatter"}> ({
        %new_at = "hal.interface.binding.subspan"() <{binding = 0 : index, operandSegmentSizes = array<i32: 0, 0>}> : () -> !iree_tensor_ext.dispatch.tensor<readwrite:tensor<2x3xf32>>
        %new = "iree_tensor_ext.dispatch.tensor.load"(%new_at) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: 2, 3>, static_strides = array<i64: 1, 1>}> : (!iree_tensor_ext.dispatch.tensor<readwrite:tensor<2x3xf32>>) -> tensor<2x3xf32>
        %at_at = "hal.interface.binding.subspan"() <{binding = 1 : index, operandSegmentSizes = array<i32: 0, 0>}> : () -> !iree_tensor_ext.dispatch.tensor<readwrite:tensor<2x2xi32>>
        %at = "iree_tensor_ext.dispatch.tensor.load"(%at_at) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: 2, 2>, static_strides = array<i64: 1, 1>}> : (!iree_tensor_ext.dispatch.tensor<readwrite:tensor<2x2xi32>>) -> tensor<2x2xi32>
        %old_at = "hal.interface.binding.subspan"() <{binding = 2 : index, operandSegmentSizes = array<i32: 0, 0>}> : () -> !iree_tensor_ext.dispatch.tensor<readwrite:tensor<5x4x3xf32>>
        %old = "iree_tensor_ext.dispatch.tensor.load"(%old_at) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0, 0>, static_sizes = array<i64: 5, 4, 3>, static_strides = array<i64: 1, 1, 1>}> : (!iree_tensor_ext.dispatch.tensor<readwrite:tensor<5x4x3xf32>>) -> tensor<5x4x3xf32>
        %r = "iree_linalg_ext.scatter"(%new, %at, %old) <{dimension_map = array<i64: 0, 1>}> : (tensor<2x3xf32>, tensor<2x2xi32>, tensor<5x4x3xf32>) -> tensor<5x4x3xf32>
        "iree_tensor_ext.dispatch.tensor.store"(%r, %old_at) <{operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0, 0>, static_sizes = array<i64: 5, 4, 3>, static_strides = array<i64: 1, 1, 1>}> : (tensor<5x4x3xf32>, !iree_tensor_ext.dispatch.tensor<readwrite:tensor<5x4x3xf32>>) -> ()
      }) : () -> () loc(#first_use)
    }) : () -> ()
  }) : () -> ()
}) : () -> ()
// The same into another tensor, so all of it moves.
"hal.executable"() <{sym_name = "scatter_to_copy"}> ({
  "hal.executable.variant"() <{sym_name = "cpu"}> ({
    "hal.executable.export"() <{layout = #layout0, sym_name = "scatter_to_copy"}> : () -> ()
    "builtin.module"() ({
      "func.func"() <{function_type = () -> (), sym_name = "scatter_to_copy"}> ({
        %new_at = "hal.interface.binding.subspan"() <{binding = 0 : index, operandSegmentSizes = array<i32: 0, 0>}> : () -> !iree_tensor_ext.dispatch.tensor<readwrite:tensor<2x3xf32>>
        %new = "iree_tensor_ext.dispatch.tensor.load"(%new_at) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: 2, 3>, static_strides = array<i64: 1, 1>}> : (!iree_tensor_ext.dispatch.tensor<readwrite:tensor<2x3xf32>>) -> tensor<2x3xf32>
        %at_at = "hal.interface.binding.subspan"() <{binding = 1 : index, operandSegmentSizes = array<i32: 0, 0>}> : () -> !iree_tensor_ext.dispatch.tensor<readwrite:tensor<2x2xi32>>
        %at = "iree_tensor_ext.dispatch.tensor.load"(%at_at) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: 2, 2>, static_strides = array<i64: 1, 1>}> : (!iree_tensor_ext.dispatch.tensor<readwrite:tensor<2x2xi32>>) -> tensor<2x2xi32>
        %old_at = "hal.interface.binding.subspan"() <{binding = 2 : index, operandSegmentSizes = array<i32: 0, 0>}> : () -> !iree_tensor_ext.dispatch.tensor<readwrite:tensor<5x4x3xf32>>
        %old = "iree_tensor_ext.dispatch.tensor.load"(%old_at) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0, 0>, static_sizes = array<i64: 5, 4, 3>, static_strides = array<i64: 1, 1, 1>}> : (!iree_tensor_ext.dispatch.tensor<readwrite:tensor<5x4x3xf32>>) -> tensor<5x4x3xf32>
        %r = "iree_linalg_ext.scatter"(%new, %at, %old) <{dimension_map = array<i64: 0, 1>}> : (tensor<2x3xf32>, tensor<2x2xi32>, tensor<5x4x3xf32>) -> tensor<5x4x3xf32>
        %copy = "hal.interface.binding.subspan"() <{binding = 0 : index, operandSegmentSizes = array<i32: 0, 0>}> : () -> !iree_tensor_ext.dispatch.tensor<readwrite:tensor<5x4x3xf32>>
        "iree_tensor_ext.dispatch.tensor.store"(%r, %copy) <{operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0, 0>, static_sizes = array<i64: 5, 4, 3>, static_strides = array<i64: 1, 1, 1>}> : (tensor<5x4x3xf32>, !iree_tensor_ext.dispatch.tensor<readwrite:tensor<5x4x3xf32>>) -> ()
      }) : () -> () loc(#first_use)
    }) : () -> ()
  }) : () -> ()
}) : () -> ()
// ONNX's lookup of columns: a negative index is replaced from a second tensor.
"hal.executable"() <{sym_name = "embedding"}> ({
  "hal.executable.variant"() <{sym_name = "cpu"}> ({
    "hal.executable.export"() <{layout = #layout0, sym_name = "embedding"}> : () -> ()
    "builtin.module"() ({
      "func.func"() <{function_type = () -> (), sym_name = "embedding"}> ({
        %table_at = "hal.interface.binding.subspan"() <{binding = 0 : index, operandSegmentSizes = array<i32: 0, 0>}> : () -> !iree_tensor_ext.dispatch.tensor<readwrite:tensor<2x10xf32>>
        %table = "iree_tensor_ext.dispatch.tensor.load"(%table_at) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: 2, 10>, static_strides = array<i64: 1, 1>}> : (!iree_tensor_ext.dispatch.tensor<readwrite:tensor<2x10xf32>>) -> tensor<2x10xf32>
        %at_at = "hal.interface.binding.subspan"() <{binding = 1 : index, operandSegmentSizes = array<i32: 0, 0>}> : () -> !iree_tensor_ext.dispatch.tensor<readwrite:tensor<2xi64>>
        %at = "iree_tensor_ext.dispatch.tensor.load"(%at_at) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0>, static_sizes = array<i64: 2>, static_strides = array<i64: 1>}> : (!iree_tensor_ext.dispatch.tensor<readwrite:tensor<2xi64>>) -> tensor<2xi64>
        %wrapped_at = "hal.interface.binding.subspan"() <{binding = 2 : index, operandSegmentSizes = array<i32: 0, 0>}> : () -> !iree_tensor_ext.dispatch.tensor<readwrite:tensor<2xi64>>
        %wrapped = "iree_tensor_ext.dispatch.tensor.load"(%wrapped_at) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0>, static_sizes = array<i64: 2>, static_strides = array<i64: 1>}> : (!iree_tensor_ext.dispatch.tensor<readwrite:tensor<2xi64>>) -> tensor<2xi64>
        %zero = "arith.constant"() <{value = 0 : i64}> : () -> i64
        %e = "tensor.empty"() : () -> tensor<2xf32>
        %r = "linalg.generic"(%at, %wrapped, %e) <{indexing_maps = [#line, #line, #line]}> ({
        ^bb0(%i: i64, %w: i64, %o: f32):
          %negative = "arith.cmpi"(%i, %zero) <{predicate = 2 : i64}> : (i64, i64) -> i1
          %chosen = "arith.select"(%negative, %w, %i) : (i1, i64, i64) -> i64
          %column = "arith.index_cast"(%chosen) : (i64) -> index
          %row = "linalg.index"() <{dim = 0 : i64}> : () -> index
          %x = "tensor.extract"(%table, %row, %column) : (tensor<2x10xf32>, index, index) -> f32
          "linalg.yield"(%x) : (f32) -> ()
        }) : (tensor<2xi64>, tensor<2xi64>, tensor<2xf32>) -> tensor<2xf32>
      }) : () -> () loc(#first_use)
    }) : () -> ()
  }) : () -> ()
}) : () -> ()
// Two rows are stored at an offset that is read from a tensor.
"hal.executable"() <{sym_name = "update_at"}> ({
  "hal.executable.variant"() <{sym_name = "cpu"}> ({
    "hal.executable.export"() <{layout = #layout0, sym_name = "update_at"}> : () -> ()
    "builtin.module"() ({
      "func.func"() <{function_type = () -> (), sym_name = "update_at"}> ({
        %new_at = "hal.interface.binding.subspan"() <{binding = 0 : index, operandSegmentSizes = array<i32: 0, 0>}> : () -> !iree_tensor_ext.dispatch.tensor<readwrite:tensor<2x4xi8>>
        %new = "iree_tensor_ext.dispatch.tensor.load"(%new_at) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: 2, 4>, static_strides = array<i64: 1, 1>}> : (!iree_tensor_ext.dispatch.tensor<readwrite:tensor<2x4xi8>>) -> tensor<2x4xi8>
        %at_at = "hal.interface.binding.subspan"() <{binding = 1 : index, operandSegmentSizes = array<i32: 0, 0>}> : () -> !iree_tensor_ext.dispatch.tensor<readwrite:tensor<1xi32>>
        %at = "iree_tensor_ext.dispatch.tensor.load"(%at_at) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0>, static_sizes = array<i64: 1>, static_strides = array<i64: 1>}> : (!iree_tensor_ext.dispatch.tensor<readwrite:tensor<1xi32>>) -> tensor<1xi32>
        %c0 = "arith.constant"() <{value = 0 : index}> : () -> index
        %i = "tensor.extract"(%at, %c0) : (tensor<1xi32>, index) -> i32
        %row = "arith.index_cast"(%i) : (i32) -> index
        %cache = "hal.interface.binding.subspan"() <{binding = 2 : index, operandSegmentSizes = array<i32: 0, 0>}> : () -> !iree_tensor_ext.dispatch.tensor<readwrite:tensor<100x4xi8>>
        "iree_tensor_ext.dispatch.tensor.store"(%new, %cache, %row) <{operandSegmentSizes = array<i32: 1, 1, 0, 1, 0, 0>, static_offsets = array<i64: -9223372036854775808, 0>, static_sizes = array<i64: 2, 4>, static_strides = array<i64: 1, 1>}> : (tensor<2x4xi8>, !iree_tensor_ext.dispatch.tensor<readwrite:tensor<100x4xi8>>, index) -> ()
      }) : () -> () loc(#first_use)
    }) : () -> ()
  }) : () -> ()
}) : () -> ()
// Each workgroup reads a row, and stores it if the constant is set.
"hal.executable"() <{sym_name = "by_workgroup"}> ({
  "hal.executable.variant"() <{sym_name = "cpu"}> ({
    "hal.executable.export"() <{layout = #layout3, sym_name = "by_workgroup"}> : () -> ()
    "builtin.module"() ({
      "func.func"() <{function_type = () -> (), sym_name = "by_workgroup"}> ({
        %flag32 = "hal.interface.constant.load"() <{ordinal = 0 : index}> : () -> i32
        %flag = "arith.trunci"(%flag32) : (i32) -> i1
        %id = "hal.interface.workgroup.id"() <{dimension = 0 : index}> : () -> index
        %all = "hal.interface.binding.subspan"() <{binding = 0 : index, operandSegmentSizes = array<i32: 0, 0>}> : () -> !iree_tensor_ext.dispatch.tensor<readwrite:tensor<8x4xf32>>
        %row = "iree_tensor_ext.dispatch.tensor.load"(%all, %id) <{operandSegmentSizes = array<i32: 1, 0, 1, 0, 0>, static_offsets = array<i64: -9223372036854775808, 1>, static_sizes = array<i64: 1, 2>, static_strides = array<i64: 1, 1>}> : (!iree_tensor_ext.dispatch.tensor<readwrite:tensor<8x4xf32>>, index) -> tensor<2xf32>
        "scf.if"(%flag) ({
          "iree_tensor_ext.dispatch.tensor.store"(%row, %all, %id) <{operandSegmentSizes = array<i32: 1, 1, 0, 1, 0, 0>, static_offsets = array<i64: -9223372036854775808, 0>, static_sizes = array<i64: 1, 2>, static_strides = array<i64: 1, 1>}> : (tensor<2xf32>, !iree_tensor_ext.dispatch.tensor<readwrite:tensor<8x4xf32>>, index) -> ()
        }, {
        }) : (i1) -> ()
      }) : () -> () loc(#first_use)
    }) : () -> ()
  }) : () -> ()
}) : () -> ()
// Nothing says how often it stores.
"hal.executable"() <{sym_name = "store_in_loop"}> ({
  "hal.executable.variant"() <{sym_name = "cpu"}> ({
    "hal.executable.export"() <{layout = #layout0, sym_name = "store_in_loop"}> : () -> ()
    "builtin.module"() ({
      "func.func"() <{function_type = () -> (), sym_name = "store_in_loop"}> ({
        %x_at = "hal.interface.binding.subspan"() <{binding = 0 : index, operandSegmentSizes = array<i32: 0, 0>}> : () -> !iree_tensor_ext.dispatch.tensor<readwrite:tensor<4xf32>>
        %x = "iree_tensor_ext.dispatch.tensor.load"(%x_at) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0>, static_sizes = array<i64: 4>, static_strides = array<i64: 1>}> : (!iree_tensor_ext.dispatch.tensor<readwrite:tensor<4xf32>>) -> tensor<4xf32>
        "scf.forall"() ({
          "iree_tensor_ext.dispatch.tensor.store"(%x, %x_at) <{operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0>, static_offsets = array<i64: 0>, static_sizes = array<i64: 4>, static_strides = array<i64: 1>}> : (tensor<4xf32>, !iree_tensor_ext.dispatch.tensor<readwrite:tensor<4xf32>>) -> ()
        }) : () -> ()
      }) : () -> () loc(#first_use)
    }) : () -> ()
  }) : () -> ()
}) : () -> ()
// It has been bufferised by hand.
"hal.executable"() <{sym_name = "memref"}> ({
  "hal.executable.variant"() <{sym_name = "cpu"}> ({
    "hal.executable.export"() <{layout = #layout0, sym_name = "memref"}> : () -> ()
    "builtin.module"() ({
      "func.func"() <{function_type = () -> (), sym_name = "memref"}> ({
        %m = "hal.interface.binding.subspan"() <{binding = 0 : index}> : () -> memref<4xf32, #hal.descriptor_type<storage_buffer>>
        %c0 = "arith.constant"() <{value = 0 : index}> : () -> index
        %x = "memref.load"(%m, %c0) : (memref<4xf32, #hal.descriptor_type<storage_buffer>>, index) -> f32
      }) : () -> () loc(#first_use)
    }) : () -> ()
  }) : () -> ()
}) : () -> ()
// A swizzled tensor is copied into a padded one.
"hal.executable"() <{sym_name = "encoded"}> ({
  "hal.executable.variant"() <{sym_name = "cpu"}> ({
    "hal.executable.export"() <{layout = #layout0, sym_name = "encoded"}> : () -> ()
    "builtin.module"() ({
      "func.func"() <{function_type = () -> (), sym_name = "encoded"}> ({
        %x_at = "hal.interface.binding.subspan"() <{binding = 0 : index, operandSegmentSizes = array<i32: 0, 0>}> : () -> !iree_tensor_ext.dispatch.tensor<readwrite:tensor<5x3xf32, #swizzled>>
        %x = "iree_tensor_ext.dispatch.tensor.load"(%x_at) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: 5, 3>, static_strides = array<i64: 1, 1>}> : (!iree_tensor_ext.dispatch.tensor<readwrite:tensor<5x3xf32, #swizzled>>) -> tensor<5x3xf32, #swizzled>
        %to = "hal.interface.binding.subspan"() <{binding = 1 : index, operandSegmentSizes = array<i32: 0, 0>}> : () -> !iree_tensor_ext.dispatch.tensor<readwrite:tensor<5x3xf32, #iree_encoding.layout<[#iree_encoding.padding<[0, 5]>]>>>
        "iree_tensor_ext.dispatch.tensor.store"(%x, %to) <{operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: 5, 3>, static_strides = array<i64: 1, 1>}> : (tensor<5x3xf32, #swizzled>, !iree_tensor_ext.dispatch.tensor<readwrite:tensor<5x3xf32, #iree_encoding.layout<[#iree_encoding.padding<[0, 5]>]>>>) -> ()
      }) : () -> () loc(#first_use)
    }) : () -> ()
  }) : () -> ()
}) : () -> ()
// The size of a tile depends on the processor.
"hal.executable"() <{sym_name = "scalable"}> ({
  "hal.executable.variant"() <{sym_name = "cpu"}> ({
    "hal.executable.export"() <{layout = #layout0, sym_name = "scalable"}> : () -> ()
    "builtin.module"() ({
      "func.func"() <{function_type = () -> (), sym_name = "scalable"}> ({
        %x_at = "hal.interface.binding.subspan"() <{binding = 0 : index, operandSegmentSizes = array<i32: 0, 0>}> : () -> !iree_tensor_ext.dispatch.tensor<readwrite:tensor<5xf32, #scalable>>
        %x = "iree_tensor_ext.dispatch.tensor.load"(%x_at) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0>, static_sizes = array<i64: 5>, static_strides = array<i64: 1>}> : (!iree_tensor_ext.dispatch.tensor<readwrite:tensor<5xf32, #scalable>>) -> tensor<5xf32, #scalable>
        "iree_tensor_ext.dispatch.tensor.store"(%x, %x_at) <{operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0>, static_offsets = array<i64: 0>, static_sizes = array<i64: 5>, static_strides = array<i64: 1>}> : (tensor<5xf32, #scalable>, !iree_tensor_ext.dispatch.tensor<readwrite:tensor<5xf32, #scalable>>) -> ()
      }) : () -> () loc(#first_use)
    }) : () -> ()
  }) : () -> ()
}) : () -> ()
// Truth values are bound as bytes, and nibbles are stored as bytes.
"hal.executable"() <{sym_name = "converted"}> ({
  "hal.executable.variant"() <{sym_name = "cpu"}> ({
    "hal.executable.export"() <{layout = #layout0, sym_name = "converted"}> : () -> ()
    "builtin.module"() ({
      "func.func"() <{function_type = () -> (), sym_name = "converted"}> ({
        %bytes_at = "hal.interface.binding.subspan"() <{binding = 0 : index, operandSegmentSizes = array<i32: 0, 0>}> : () -> !iree_tensor_ext.dispatch.tensor<readwrite:tensor<8xi8>>
        %bytes = "iree_tensor_ext.dispatch.tensor.load"(%bytes_at) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0>, static_sizes = array<i64: 8>, static_strides = array<i64: 1>}> : (!iree_tensor_ext.dispatch.tensor<readwrite:tensor<8xi8>>) -> tensor<8xi8>
        %truths = "arith.trunci"(%bytes) : (tensor<8xi8>) -> tensor<8xi1>
        %kept = "arith.constant"() <{value = dense_resource<kept> : tensor<2xi8>}> : () -> tensor<2xi8>
        %nibbles = "arith.extui"(%truths) : (tensor<8xi1>) -> tensor<8xi4>
        %packed = "iree_tensor_ext.bitcast"(%nibbles) <{operandSegmentSizes = array<i32: 1, 0, 0>}> : (tensor<8xi4>) -> tensor<4xi8>
        %to = "hal.interface.binding.subspan"() <{binding = 1 : index, operandSegmentSizes = array<i32: 0, 0>}> : () -> !iree_tensor_ext.dispatch.tensor<readwrite:tensor<4xi8>>
        "iree_tensor_ext.dispatch.tensor.store"(%packed, %to) <{operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0>, static_offsets = array<i64: 0>, static_sizes = array<i64: 4>, static_strides = array<i64: 1>}> : (tensor<4xi8>, !iree_tensor_ext.dispatch.tensor<readwrite:tensor<4xi8>>) -> ()
      }) : () -> () loc(#first_use)
    }) : () -> ()
  }) : () -> ()
}) : () -> ()
"util.func"() <{sym_name = "main$async"}> ({
^bb0(%input: !hal.buffer_view):
  %weights = "arith.constant"() <{value = dense_resource<weights> : tensor<2xi8>}> : () -> tensor<2xi8>
  %rows = "hal.buffer_view.dim"(%input) <{index = 0 : index}> : (!hal.buffer_view) -> index
  %data = "stream.tensor.import"(%input, %rows) <{result_encoding = tensor<?x4xf32>}> : (!hal.buffer_view, index) -> !stream.resource<external>
  %rows32 = "arith.index_castui"(%rows) : (index) -> i32
  %zero = "arith.constant"() <{value = 0 : i32}> : () -> i32
  "stream.cmd.dispatch"(%zero, %zero, %rows32) <{entry_points = [@dynamic::@cpu::@dynamic], operandSegmentSizes = array<i32: 0, 3, 0, 0, 0, 0>}> : (i32, i32, i32) -> () loc(#second_use)
  %twice = "arith.addi"(%rows, %rows) : (index, index) -> index
  %output = "stream.tensor.export"(%data, %rows, %twice) <{source_encoding = tensor<?x?xui8>}> : (!stream.resource<external>, index, index) -> !hal.buffer_view
  "util.return"(%output) : (!hal.buffer_view) -> ()
}) : () -> ()
"util.func"() <{sym_name = "main"}> ({
^bb0(%input: !hal.buffer_view, %count: i32):
  %output = "util.call"(%input) <{callee = @main$async}> : (!hal.buffer_view) -> !hal.buffer_view
  "util.return"(%count, %output, %input) : (i32, !hal.buffer_view, !hal.buffer_view) -> ()
}) : () -> ()
#first_use = loc("model.mlir":2:8)
#second_use = loc(callsite("model.mlir":3:8 at #first_use))
{-#
  dialect_resources: {
    builtin: {
      kept: "0x010000000102",
      weights: "0x010000000304"
    }
  }
#-}
