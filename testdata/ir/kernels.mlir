// Kernels of testdata/ir/suite/ as IREE compiles them, without their targets and the host's code.
"hal.executable"() <{sym_name = "unstable_sort"}> ({ "hal.executable.variant"() <{sym_name = "only"}> ({
  "hal.executable.export"() <{layout = #hal.pipeline.layout<bindings = [#hal.pipeline.binding<storage_buffer>, #hal.pipeline.binding<storage_buffer>, #hal.pipeline.binding<storage_buffer>, #hal.pipeline.binding<storage_buffer>]>, sym_name = "unstable_sort"}> : () -> ()
  "func.func"() <{function_type = () -> (), sym_name = "unstable_sort"}> ({
    %0 = "arith.constant"() <{value = 0 : index}> : () -> index
    %1 = "arith.constant"() <{value = 128 : index}> : () -> index
    %2 = "hal.interface.binding.subspan"(%0) <{binding = 0 : index, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<readonly:tensor<12x2xi32>>
    %3 = "hal.interface.binding.subspan"(%0) <{binding = 1 : index, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<readonly:tensor<12x2xf32>>
    %4 = "hal.interface.binding.subspan"(%0) <{binding = 2 : index, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<writeonly:tensor<12x2xi32>>
    %5 = "hal.interface.binding.subspan"(%1) <{binding = 3 : index, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<writeonly:tensor<12x2xf32>>
    %6 = "iree_tensor_ext.dispatch.tensor.load"(%2) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: 12, 2>, static_strides = array<i64: 1, 1>}> : (!iree_tensor_ext.dispatch.tensor<readonly:tensor<12x2xi32>>) -> tensor<12x2xi32>
    %7 = "iree_tensor_ext.dispatch.tensor.load"(%3) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: 12, 2>, static_strides = array<i64: 1, 1>}> : (!iree_tensor_ext.dispatch.tensor<readonly:tensor<12x2xf32>>) -> tensor<12x2xf32>
    %8 = "tensor.empty"() : () -> tensor<12x2xf32>
    %9 = "tensor.empty"() : () -> tensor<12x2xi32>
    %10:2 = "iree_linalg_ext.sort"(%6, %7, %9, %8) <{dimension = 0 : i64, is_stable = false, operandSegmentSizes = array<i32: 2, 2>}> ({
    ^bb0(%11: i32, %12: i32, %13: f32, %14: f32):
      %15 = "arith.cmpi"(%11, %12) <{predicate = 2 : i64}> : (i32, i32) -> i1
      "iree_linalg_ext.yield"(%15) : (i1) -> ()
    }) : (tensor<12x2xi32>, tensor<12x2xf32>, tensor<12x2xi32>, tensor<12x2xf32>) -> (tensor<12x2xi32>, tensor<12x2xf32>)
    "iree_tensor_ext.dispatch.tensor.store"(%10#0, %4) <{operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: 12, 2>, static_strides = array<i64: 1, 1>}> : (tensor<12x2xi32>, !iree_tensor_ext.dispatch.tensor<writeonly:tensor<12x2xi32>>) -> ()
    "iree_tensor_ext.dispatch.tensor.store"(%10#1, %5) <{operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: 12, 2>, static_strides = array<i64: 1, 1>}> : (tensor<12x2xf32>, !iree_tensor_ext.dispatch.tensor<writeonly:tensor<12x2xf32>>) -> ()
    "func.return"() : () -> ()
  }) : () -> ()
}) : () -> () }) : () -> ()

"hal.executable"() <{sym_name = "stable_sort"}> ({ "hal.executable.variant"() <{sym_name = "only"}> ({
  "hal.executable.export"() <{layout = #hal.pipeline.layout<bindings = [#hal.pipeline.binding<storage_buffer>, #hal.pipeline.binding<storage_buffer>, #hal.pipeline.binding<storage_buffer>]>, sym_name = "stable_sort"}> : () -> ()
  "func.func"() <{function_type = () -> (), sym_name = "stable_sort"}> ({
    %0 = "arith.constant"() <{value = 0 : index}> : () -> index
    %1 = "arith.constant"() <{value = 256 : index}> : () -> index
    %2 = "hal.interface.binding.subspan"(%0) <{binding = 0 : index, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<readonly:tensor<11xi32>>
    %3 = "hal.interface.binding.subspan"(%0) <{binding = 1 : index, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<readonly:tensor<11xf32>>
    %4 = "hal.interface.binding.subspan"(%1) <{binding = 2 : index, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<writeonly:tensor<11xf32>>
    %5 = "iree_tensor_ext.dispatch.tensor.load"(%2) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0>, static_sizes = array<i64: 11>, static_strides = array<i64: 1>}> : (!iree_tensor_ext.dispatch.tensor<readonly:tensor<11xi32>>) -> tensor<11xi32>
    %6 = "iree_tensor_ext.dispatch.tensor.load"(%3) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0>, static_sizes = array<i64: 11>, static_strides = array<i64: 1>}> : (!iree_tensor_ext.dispatch.tensor<readonly:tensor<11xf32>>) -> tensor<11xf32>
    %7 = "tensor.empty"() : () -> tensor<11xf32>
    %8 = "tensor.empty"() : () -> tensor<11xi32>
    %9:2 = "iree_linalg_ext.sort"(%5, %6, %8, %7) <{dimension = 0 : i64, is_stable = true, operandSegmentSizes = array<i32: 2, 2>}> ({
    ^bb0(%10: i32, %11: i32, %12: f32, %13: f32):
      %14 = "arith.cmpi"(%10, %11) <{predicate = 4 : i64}> : (i32, i32) -> i1
      "iree_linalg_ext.yield"(%14) : (i1) -> ()
    }) : (tensor<11xi32>, tensor<11xf32>, tensor<11xi32>, tensor<11xf32>) -> (tensor<11xi32>, tensor<11xf32>)
    "iree_tensor_ext.dispatch.tensor.store"(%9#1, %4) <{operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0>, static_offsets = array<i64: 0>, static_sizes = array<i64: 11>, static_strides = array<i64: 1>}> : (tensor<11xf32>, !iree_tensor_ext.dispatch.tensor<writeonly:tensor<11xf32>>) -> ()
    "func.return"() : () -> ()
  }) : () -> ()
}) : () -> () }) : () -> ()

"hal.executable"() <{sym_name = "least_five"}> ({ "hal.executable.variant"() <{sym_name = "only"}> ({
  "hal.executable.export"() <{layout = #hal.pipeline.layout<bindings = [#hal.pipeline.binding<storage_buffer>, #hal.pipeline.binding<storage_buffer>, #hal.pipeline.binding<storage_buffer>, #hal.pipeline.binding<storage_buffer>]>, sym_name = "least_five"}> : () -> ()
  "func.func"() <{function_type = () -> (), sym_name = "least_five"}> ({
    %0 = "arith.constant"() <{value = 0 : i32}> : () -> i32
    %1 = "arith.constant"() <{value = 1000 : i32}> : () -> i32
    %2 = "arith.constant"() <{value = 0 : index}> : () -> index
    %3 = "arith.constant"() <{value = 448 : index}> : () -> index
    %4 = "arith.constant"() <{value = 512 : index}> : () -> index
    %5 = "hal.interface.binding.subspan"(%2) <{binding = 0 : index, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<readonly:tensor<13xi32>>
    %6 = "hal.interface.binding.subspan"(%2) <{binding = 1 : index, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<readonly:tensor<13xi32>>
    %7 = "hal.interface.binding.subspan"(%3) <{binding = 2 : index, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<writeonly:tensor<5xi32>>
    %8 = "hal.interface.binding.subspan"(%4) <{binding = 3 : index, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<writeonly:tensor<5xi32>>
    %9 = "iree_tensor_ext.dispatch.tensor.load"(%5) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0>, static_sizes = array<i64: 13>, static_strides = array<i64: 1>}> : (!iree_tensor_ext.dispatch.tensor<readonly:tensor<13xi32>>) -> tensor<13xi32>
    %10 = "iree_tensor_ext.dispatch.tensor.load"(%6) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0>, static_sizes = array<i64: 13>, static_strides = array<i64: 1>}> : (!iree_tensor_ext.dispatch.tensor<readonly:tensor<13xi32>>) -> tensor<13xi32>
    %11 = "tensor.empty"() : () -> tensor<5xi32>
    %12 = "linalg.fill"(%1, %11) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%13: i32, %14: i32):
      "linalg.yield"(%13) : (i32) -> ()
    }) : (i32, tensor<5xi32>) -> tensor<5xi32>
    %15 = "linalg.fill"(%0, %11) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%16: i32, %17: i32):
      "linalg.yield"(%16) : (i32) -> ()
    }) : (i32, tensor<5xi32>) -> tensor<5xi32>
    %18:2 = "iree_linalg_ext.topk"(%9, %10, %12, %15) <{dimension = 0 : i64}> ({
    ^bb0(%19: i32, %20: i32):
      %21 = "arith.cmpi"(%19, %20) <{predicate = 2 : i64}> : (i32, i32) -> i1
      "iree_linalg_ext.yield"(%21) : (i1) -> ()
    }) : (tensor<13xi32>, tensor<13xi32>, tensor<5xi32>, tensor<5xi32>) -> (tensor<5xi32>, tensor<5xi32>)
    "iree_tensor_ext.dispatch.tensor.store"(%18#0, %7) <{operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0>, static_offsets = array<i64: 0>, static_sizes = array<i64: 5>, static_strides = array<i64: 1>}> : (tensor<5xi32>, !iree_tensor_ext.dispatch.tensor<writeonly:tensor<5xi32>>) -> ()
    "iree_tensor_ext.dispatch.tensor.store"(%18#1, %8) <{operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0>, static_offsets = array<i64: 0>, static_sizes = array<i64: 5>, static_strides = array<i64: 1>}> : (tensor<5xi32>, !iree_tensor_ext.dispatch.tensor<writeonly:tensor<5xi32>>) -> ()
    "func.return"() : () -> ()
  }) : () -> ()
}) : () -> () }) : () -> ()

"hal.executable"() <{sym_name = "top_in_any_order"}> ({ "hal.executable.variant"() <{sym_name = "only"}> ({
  "hal.executable.export"() <{layout = #hal.pipeline.layout<bindings = [#hal.pipeline.binding<storage_buffer>, #hal.pipeline.binding<storage_buffer>, #hal.pipeline.binding<storage_buffer>]>, sym_name = "top_in_any_order"}> : () -> ()
  "func.func"() <{function_type = () -> (), sym_name = "top_in_any_order"}> ({
    %0 = "arith.constant"() <{value = 0 : i32}> : () -> i32
    %1 = "arith.constant"() <{value = 0xFF800000 : f32}> : () -> f32
    %2 = "arith.constant"() <{value = 0 : index}> : () -> index
    %3 = "arith.constant"() <{value = 576 : index}> : () -> index
    %4 = "arith.constant"() <{value = 640 : index}> : () -> index
    %5 = "hal.interface.binding.subspan"(%2) <{binding = 0 : index, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<readonly:tensor<14x2xf32>>
    %6 = "hal.interface.binding.subspan"(%3) <{binding = 1 : index, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<writeonly:tensor<4x2xf32>>
    %7 = "hal.interface.binding.subspan"(%4) <{binding = 2 : index, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<writeonly:tensor<4x2xi32>>
    %8 = "iree_tensor_ext.dispatch.tensor.load"(%5) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: 14, 2>, static_strides = array<i64: 1, 1>}> : (!iree_tensor_ext.dispatch.tensor<readonly:tensor<14x2xf32>>) -> tensor<14x2xf32>
    %9 = "tensor.empty"() : () -> tensor<4x2xi32>
    %10 = "tensor.empty"() : () -> tensor<4x2xf32>
    %11 = "linalg.fill"(%0, %9) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%12: i32, %13: i32):
      "linalg.yield"(%12) : (i32) -> ()
    }) : (i32, tensor<4x2xi32>) -> tensor<4x2xi32>
    %14 = "linalg.fill"(%1, %10) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%15: f32, %16: f32):
      "linalg.yield"(%15) : (f32) -> ()
    }) : (f32, tensor<4x2xf32>) -> tensor<4x2xf32>
    %17:2 = "iree_linalg_ext.topk_v2"(%8, %14, %11) <{dimension = 0 : i64, operandSegmentSizes = array<i32: 1, 0, 1, 1>}> ({
    ^bb0(%18: f32, %19: f32):
      %20 = "arith.cmpf"(%18, %19) <{predicate = 2 : i64}> : (f32, f32) -> i1
      "iree_linalg_ext.yield"(%20) : (i1) -> ()
    }) : (tensor<14x2xf32>, tensor<4x2xf32>, tensor<4x2xi32>) -> (tensor<4x2xf32>, tensor<4x2xi32>)
    "iree_tensor_ext.dispatch.tensor.store"(%17#0, %6) <{operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: 4, 2>, static_strides = array<i64: 1, 1>}> : (tensor<4x2xf32>, !iree_tensor_ext.dispatch.tensor<writeonly:tensor<4x2xf32>>) -> ()
    "iree_tensor_ext.dispatch.tensor.store"(%17#1, %7) <{operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: 4, 2>, static_strides = array<i64: 1, 1>}> : (tensor<4x2xi32>, !iree_tensor_ext.dispatch.tensor<writeonly:tensor<4x2xi32>>) -> ()
    "func.return"() : () -> ()
  }) : () -> ()
}) : () -> () }) : () -> ()

"hal.executable"() <{sym_name = "arg_max"}> ({ "hal.executable.variant"() <{sym_name = "only"}> ({
  "hal.executable.export"() <{layout = #hal.pipeline.layout<bindings = [#hal.pipeline.binding<storage_buffer>, #hal.pipeline.binding<storage_buffer>, #hal.pipeline.binding<storage_buffer>]>, sym_name = "arg_max"}> : () -> ()
  "func.func"() <{function_type = () -> (), sym_name = "arg_max"}> ({
    %0 = "arith.constant"() <{value = 0 : i64}> : () -> i64
    %1 = "arith.constant"() <{value = -1 : i32}> : () -> i32
    %2 = "arith.constant"() <{value = 100 : index}> : () -> index
    %3 = "arith.constant"() <{value = 0 : index}> : () -> index
    %4 = "arith.constant"() <{value = 768 : index}> : () -> index
    %5 = "arith.constant"() <{value = 832 : index}> : () -> index
    %6 = "hal.interface.binding.subspan"(%3) <{binding = 0 : index, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<readonly:tensor<3x21xi32>>
    %7 = "hal.interface.binding.subspan"(%4) <{binding = 1 : index, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<writeonly:tensor<3xi32>>
    %8 = "hal.interface.binding.subspan"(%5) <{binding = 2 : index, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<writeonly:tensor<3xi64>>
    %9 = "iree_tensor_ext.dispatch.tensor.load"(%6) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: 3, 21>, static_strides = array<i64: 1, 1>}> : (!iree_tensor_ext.dispatch.tensor<readonly:tensor<3x21xi32>>) -> tensor<3x21xi32>
    %10 = "tensor.empty"() : () -> tensor<3xi64>
    %11 = "tensor.empty"() : () -> tensor<3xi32>
    %12 = "linalg.fill"(%0, %10) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%13: i64, %14: i64):
      "linalg.yield"(%13) : (i64) -> ()
    }) : (i64, tensor<3xi64>) -> tensor<3xi64>
    %15 = "linalg.fill"(%1, %11) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%16: i32, %17: i32):
      "linalg.yield"(%16) : (i32) -> ()
    }) : (i32, tensor<3xi32>) -> tensor<3xi32>
    %18:2 = "iree_linalg_ext.arg_compare"(%9, %15, %12, %2) <{dimension = 1 : i64, operandSegmentSizes = array<i32: 1, 0, 1, 1, 1>}> ({
    ^bb0(%19: i32, %20: i32):
      %21 = "arith.cmpi"(%19, %20) <{predicate = 4 : i64}> : (i32, i32) -> i1
      "iree_linalg_ext.yield"(%21) : (i1) -> ()
    }) : (tensor<3x21xi32>, tensor<3xi32>, tensor<3xi64>, index) -> (tensor<3xi32>, tensor<3xi64>)
    "iree_tensor_ext.dispatch.tensor.store"(%18#0, %7) <{operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0>, static_offsets = array<i64: 0>, static_sizes = array<i64: 3>, static_strides = array<i64: 1>}> : (tensor<3xi32>, !iree_tensor_ext.dispatch.tensor<writeonly:tensor<3xi32>>) -> ()
    "iree_tensor_ext.dispatch.tensor.store"(%18#1, %8) <{operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0>, static_offsets = array<i64: 0>, static_sizes = array<i64: 3>, static_strides = array<i64: 1>}> : (tensor<3xi64>, !iree_tensor_ext.dispatch.tensor<writeonly:tensor<3xi64>>) -> ()
    "func.return"() : () -> ()
  }) : () -> ()
}) : () -> () }) : () -> ()

"hal.executable"() <{sym_name = "overwrite"}> ({ "hal.executable.variant"() <{sym_name = "only"}> ({
  "hal.executable.export"() <{layout = #hal.pipeline.layout<bindings = [#hal.pipeline.binding<storage_buffer>, #hal.pipeline.binding<storage_buffer>, #hal.pipeline.binding<storage_buffer>]>, sym_name = "overwrite"}> : () -> ()
  "func.func"() <{function_type = () -> (), sym_name = "overwrite"}> ({
    %0 = "arith.constant"() <{value = 0 : index}> : () -> index
    %1 = "hal.interface.binding.subspan"(%0) <{binding = 0 : index, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<readonly:tensor<7x3xf32>>
    %2 = "hal.interface.binding.subspan"(%0) <{binding = 1 : index, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<readonly:tensor<7xi32>>
    %3 = "hal.interface.binding.subspan"(%0) <{binding = 2 : index, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<readwrite:tensor<6x3xf32>>
    %4 = "iree_tensor_ext.dispatch.tensor.load"(%1) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: 7, 3>, static_strides = array<i64: 1, 1>}> : (!iree_tensor_ext.dispatch.tensor<readonly:tensor<7x3xf32>>) -> tensor<7x3xf32>
    %5 = "iree_tensor_ext.dispatch.tensor.load"(%2) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0>, static_sizes = array<i64: 7>, static_strides = array<i64: 1>}> : (!iree_tensor_ext.dispatch.tensor<readonly:tensor<7xi32>>) -> tensor<7xi32>
    %6 = "iree_tensor_ext.dispatch.tensor.load"(%3) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: 6, 3>, static_strides = array<i64: 1, 1>}> : (!iree_tensor_ext.dispatch.tensor<readwrite:tensor<6x3xf32>>) -> tensor<6x3xf32>
    %7 = "iree_linalg_ext.scatter"(%4, %5, %6) <{dimension_map = array<i64: 0>, unique_indices = false}> ({
    ^bb0(%8: f32, %9: f32):
      "iree_linalg_ext.yield"(%8) : (f32) -> ()
    }) : (tensor<7x3xf32>, tensor<7xi32>, tensor<6x3xf32>) -> tensor<6x3xf32>
    "iree_tensor_ext.dispatch.tensor.store"(%7, %3) <{operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: 6, 3>, static_strides = array<i64: 1, 1>}> : (tensor<6x3xf32>, !iree_tensor_ext.dispatch.tensor<readwrite:tensor<6x3xf32>>) -> ()
    "func.return"() : () -> ()
  }) : () -> ()
}) : () -> () }) : () -> ()

"hal.executable"() <{sym_name = "masked_gather"}> ({ "hal.executable.variant"() <{sym_name = "only"}> ({
  "hal.executable.export"() <{layout = #hal.pipeline.layout<bindings = [#hal.pipeline.binding<storage_buffer>, #hal.pipeline.binding<storage_buffer>, #hal.pipeline.binding<storage_buffer>, #hal.pipeline.binding<storage_buffer>]>, sym_name = "masked_gather"}> : () -> ()
  "func.func"() <{function_type = () -> (), sym_name = "masked_gather"}> ({
    %0 = "arith.constant"() <{value = 0 : index}> : () -> index
    %1 = "arith.constant"() <{value = 64 : index}> : () -> index
    %2 = "hal.interface.binding.subspan"(%0) <{binding = 0 : index, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<readonly:tensor<6x2xi32>>
    %3 = "hal.interface.binding.subspan"(%0) <{binding = 1 : index, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<readonly:tensor<5xi32>>
    %4 = "hal.interface.binding.subspan"(%1) <{binding = 2 : index, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<readonly:tensor<5xi8>>
    %5 = "hal.interface.binding.subspan"(%0) <{binding = 3 : index, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<readwrite:tensor<5x2xi32>>
    %6 = "iree_tensor_ext.dispatch.tensor.load"(%2) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: 6, 2>, static_strides = array<i64: 1, 1>}> : (!iree_tensor_ext.dispatch.tensor<readonly:tensor<6x2xi32>>) -> tensor<6x2xi32>
    %7 = "iree_tensor_ext.dispatch.tensor.load"(%3) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0>, static_sizes = array<i64: 5>, static_strides = array<i64: 1>}> : (!iree_tensor_ext.dispatch.tensor<readonly:tensor<5xi32>>) -> tensor<5xi32>
    %8 = "iree_tensor_ext.dispatch.tensor.load"(%4) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0>, static_sizes = array<i64: 5>, static_strides = array<i64: 1>}> : (!iree_tensor_ext.dispatch.tensor<readonly:tensor<5xi8>>) -> tensor<5xi8>
    %9 = "arith.trunci"(%8) : (tensor<5xi8>) -> tensor<5xi1>
    %10 = "iree_tensor_ext.dispatch.tensor.load"(%5) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: 5, 2>, static_strides = array<i64: 1, 1>}> : (!iree_tensor_ext.dispatch.tensor<readwrite:tensor<5x2xi32>>) -> tensor<5x2xi32>
    %11 = "iree_linalg_ext.gather"(%6, %7, %9, %10) <{dimension_map = array<i64: 0>}> : (tensor<6x2xi32>, tensor<5xi32>, tensor<5xi1>, tensor<5x2xi32>) -> tensor<5x2xi32>
    "iree_tensor_ext.dispatch.tensor.store"(%11, %5) <{operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: 5, 2>, static_strides = array<i64: 1, 1>}> : (tensor<5x2xi32>, !iree_tensor_ext.dispatch.tensor<readwrite:tensor<5x2xi32>>) -> ()
    "func.return"() : () -> ()
  }) : () -> ()
}) : () -> () }) : () -> ()

"hal.executable"() <{sym_name = "masked_store"}> ({ "hal.executable.variant"() <{sym_name = "only"}> ({
  "hal.executable.export"() <{layout = #hal.pipeline.layout<bindings = [#hal.pipeline.binding<storage_buffer>, #hal.pipeline.binding<storage_buffer>]>, sym_name = "masked_store"}> : () -> ()
  "func.func"() <{function_type = () -> (), sym_name = "masked_store"}> ({
    %0 = "arith.constant"() <{value = 10 : index}> : () -> index
    %1 = "arith.constant"() <{value = 0 : index}> : () -> index
    %2 = "hal.interface.binding.subspan"(%1) <{binding = 0 : index, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<readonly:tensor<14xf32>>
    %3 = "hal.interface.binding.subspan"(%1) <{binding = 1 : index, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<readwrite:tensor<3x4xf32>>
    %4 = "iree_tensor_ext.dispatch.tensor.load"(%2) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0>, static_sizes = array<i64: 14>, static_strides = array<i64: 1>}> : (!iree_tensor_ext.dispatch.tensor<readonly:tensor<14xf32>>) -> tensor<14xf32>
    %5 = "iree_tensor_ext.dispatch.tensor.load"(%3) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: 3, 4>, static_strides = array<i64: 1, 1>}> : (!iree_tensor_ext.dispatch.tensor<readwrite:tensor<3x4xf32>>) -> tensor<3x4xf32>
    %6 = "iree_linalg_ext.map_store"(%4, %5) ({
    ^bb0(%7: index):
      %8:2 = "affine.delinearize_index"(%7) <{static_basis = array<i64: 3, 4>}> : (index) -> (index, index)
      %9 = "arith.cmpi"(%7, %0) <{predicate = 6 : i64}> : (index, index) -> i1
      "iree_linalg_ext.yield"(%8#0, %8#1, %9) : (index, index, i1) -> ()
    }) : (tensor<14xf32>, tensor<3x4xf32>) -> tensor<3x4xf32>
    "iree_tensor_ext.dispatch.tensor.store"(%6, %3) <{operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: 3, 4>, static_strides = array<i64: 1, 1>}> : (tensor<3x4xf32>, !iree_tensor_ext.dispatch.tensor<readwrite:tensor<3x4xf32>>) -> ()
    "func.return"() : () -> ()
  }) : () -> ()
}) : () -> () }) : () -> ()

"hal.executable"() <{sym_name = "padded_load"}> ({ "hal.executable.variant"() <{sym_name = "only"}> ({
  "hal.executable.export"() <{layout = #hal.pipeline.layout<bindings = [#hal.pipeline.binding<storage_buffer>, #hal.pipeline.binding<storage_buffer>]>, sym_name = "padded_load"}> : () -> ()
  "func.func"() <{function_type = () -> (), sym_name = "padded_load"}> ({
    %0 = "arith.constant"() <{value = 9.000000e+00 : f32}> : () -> f32
    %1 = "arith.constant"() <{value = 0 : index}> : () -> index
    %2 = "arith.constant"() <{value = 1024 : index}> : () -> index
    %3 = "hal.interface.binding.subspan"(%1) <{binding = 0 : index, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<readonly:tensor<17xf32>>
    %4 = "hal.interface.binding.subspan"(%2) <{binding = 1 : index, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<writeonly:tensor<4x5xf32>>
    %5 = "iree_tensor_ext.dispatch.tensor.load"(%3) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0>, static_sizes = array<i64: 17>, static_strides = array<i64: 1>}> : (!iree_tensor_ext.dispatch.tensor<readonly:tensor<17xf32>>) -> tensor<17xf32>
    %6 = "tensor.empty"() : () -> tensor<4x5xf32>
    %7 = "iree_linalg_ext.map_load"(%5, %6) ({
    ^bb0(%8: index, %9: index):
      %10 = "affine.linearize_index"(%9, %8) <{disjoint, operandSegmentSizes = array<i32: 2, 0>, static_basis = array<i64: 5, 4>}> : (index, index) -> index
      "iree_linalg_ext.yield"(%10, %0) : (index, f32) -> ()
    }) : (tensor<17xf32>, tensor<4x5xf32>) -> tensor<4x5xf32>
    "iree_tensor_ext.dispatch.tensor.store"(%7, %4) <{operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: 4, 5>, static_strides = array<i64: 1, 1>}> : (tensor<4x5xf32>, !iree_tensor_ext.dispatch.tensor<writeonly:tensor<4x5xf32>>) -> ()
    "func.return"() : () -> ()
  }) : () -> ()
}) : () -> () }) : () -> ()

"hal.executable"() <{sym_name = "sums_before"}> ({ "hal.executable.variant"() <{sym_name = "only"}> ({
  "hal.executable.export"() <{layout = #hal.pipeline.layout<bindings = [#hal.pipeline.binding<storage_buffer>, #hal.pipeline.binding<storage_buffer>, #hal.pipeline.binding<storage_buffer>]>, sym_name = "sums_before"}> : () -> ()
  "func.func"() <{function_type = () -> (), sym_name = "sums_before"}> ({
    %0 = "arith.constant"() <{value = 0 : index}> : () -> index
    %1 = "arith.constant"() <{value = 3328 : index}> : () -> index
    %2 = "hal.interface.binding.subspan"(%0) <{binding = 0 : index, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<readonly:tensor<9xi32>>
    %3 = "hal.interface.binding.subspan"(%0) <{binding = 1 : index, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<readonly:tensor<i32>>
    %4 = "hal.interface.binding.subspan"(%1) <{binding = 2 : index, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<writeonly:tensor<9xi32>>
    %5 = "iree_tensor_ext.dispatch.tensor.load"(%2) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0>, static_sizes = array<i64: 9>, static_strides = array<i64: 1>}> : (!iree_tensor_ext.dispatch.tensor<readonly:tensor<9xi32>>) -> tensor<9xi32>
    %6 = "iree_tensor_ext.dispatch.tensor.load"(%3) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64>, static_sizes = array<i64>, static_strides = array<i64>}> : (!iree_tensor_ext.dispatch.tensor<readonly:tensor<i32>>) -> tensor<i32>
    %7 = "tensor.empty"() : () -> tensor<9xi32>
    %8:2 = "iree_linalg_ext.scan"(%5, %7, %6) <{dimension = 0 : i64, inclusive = false}> ({
    ^bb0(%9: i32, %10: i32):
      %11 = "arith.addi"(%9, %10) : (i32, i32) -> i32
      "iree_linalg_ext.yield"(%11) : (i32) -> ()
    }) : (tensor<9xi32>, tensor<9xi32>, tensor<i32>) -> (tensor<9xi32>, tensor<i32>)
    "iree_tensor_ext.dispatch.tensor.store"(%8#0, %4) <{operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0>, static_offsets = array<i64: 0>, static_sizes = array<i64: 9>, static_strides = array<i64: 1>}> : (tensor<9xi32>, !iree_tensor_ext.dispatch.tensor<writeonly:tensor<9xi32>>) -> ()
    "func.return"() : () -> ()
  }) : () -> ()
}) : () -> () }) : () -> ()

"hal.executable"() <{sym_name = "butterflies"}> ({ "hal.executable.variant"() <{sym_name = "only"}> ({
  "hal.executable.export"() <{layout = #hal.pipeline.layout<bindings = [#hal.pipeline.binding<storage_buffer>, #hal.pipeline.binding<storage_buffer>]>, sym_name = "butterflies"}> : () -> ()
  "func.func"() <{function_type = () -> (), sym_name = "butterflies"}> ({
    %0 = "arith.constant"() <{value = 3 : index}> : () -> index
    %1 = "arith.constant"() <{value = 0 : index}> : () -> index
    %2 = "hal.interface.binding.subspan"(%1) <{binding = 0 : index, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<readwrite:tensor<2x16xf32>>
    %3 = "hal.interface.binding.subspan"(%1) <{binding = 1 : index, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<readwrite:tensor<2x16xf32>>
    %4 = "iree_tensor_ext.dispatch.tensor.load"(%2) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: 2, 16>, static_strides = array<i64: 1, 1>}> : (!iree_tensor_ext.dispatch.tensor<readwrite:tensor<2x16xf32>>) -> tensor<2x16xf32>
    %5 = "iree_tensor_ext.dispatch.tensor.load"(%3) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: 2, 16>, static_strides = array<i64: 1, 1>}> : (!iree_tensor_ext.dispatch.tensor<readwrite:tensor<2x16xf32>>) -> tensor<2x16xf32>
    %6:2 = "iree_linalg_ext.fft"(%0, %4, %5) <{operandSegmentSizes = array<i32: 1, 0, 0, 1, 1>}> : (index, tensor<2x16xf32>, tensor<2x16xf32>) -> (tensor<2x16xf32>, tensor<2x16xf32>)
    "iree_tensor_ext.dispatch.tensor.store"(%6#0, %2) <{operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: 2, 16>, static_strides = array<i64: 1, 1>}> : (tensor<2x16xf32>, !iree_tensor_ext.dispatch.tensor<readwrite:tensor<2x16xf32>>) -> ()
    "iree_tensor_ext.dispatch.tensor.store"(%6#1, %3) <{operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: 2, 16>, static_strides = array<i64: 1, 1>}> : (tensor<2x16xf32>, !iree_tensor_ext.dispatch.tensor<readwrite:tensor<2x16xf32>>) -> ()
    "func.return"() : () -> ()
  }) : () -> ()
}) : () -> () }) : () -> ()

"hal.executable"() <{sym_name = "attention_by_truths"}> ({ "hal.executable.variant"() <{sym_name = "only"}> ({
  "hal.executable.export"() <{layout = #hal.pipeline.layout<bindings = [#hal.pipeline.binding<storage_buffer>, #hal.pipeline.binding<storage_buffer>, #hal.pipeline.binding<storage_buffer>, #hal.pipeline.binding<storage_buffer>, #hal.pipeline.binding<storage_buffer>]>, sym_name = "attention_by_truths"}> : () -> ()
  "func.func"() <{function_type = () -> (), sym_name = "attention_by_truths"}> ({
    %0 = "arith.constant"() <{value = 5.000000e-01 : f32}> : () -> f32
    %1 = "arith.constant"() <{value = 0 : index}> : () -> index
    %2 = "arith.constant"() <{value = 6400 : index}> : () -> index
    %3 = "hal.interface.binding.subspan"(%1) <{binding = 0 : index, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<readonly:tensor<2x4x4xf32>>
    %4 = "hal.interface.binding.subspan"(%1) <{binding = 1 : index, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<readonly:tensor<2x8x4xf32>>
    %5 = "hal.interface.binding.subspan"(%1) <{binding = 2 : index, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<readonly:tensor<2x8x4xf32>>
    %6 = "hal.interface.binding.subspan"(%1) <{binding = 3 : index, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<readonly:tensor<2x4x8xi8>>
    %7 = "hal.interface.binding.subspan"(%2) <{binding = 4 : index, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<writeonly:tensor<2x4x4xf32>>
    %8 = "iree_tensor_ext.dispatch.tensor.load"(%3) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0, 0>, static_sizes = array<i64: 2, 4, 4>, static_strides = array<i64: 1, 1, 1>}> : (!iree_tensor_ext.dispatch.tensor<readonly:tensor<2x4x4xf32>>) -> tensor<2x4x4xf32>
    %9 = "iree_tensor_ext.dispatch.tensor.load"(%4) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0, 0>, static_sizes = array<i64: 2, 8, 4>, static_strides = array<i64: 1, 1, 1>}> : (!iree_tensor_ext.dispatch.tensor<readonly:tensor<2x8x4xf32>>) -> tensor<2x8x4xf32>
    %10 = "iree_tensor_ext.dispatch.tensor.load"(%5) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0, 0>, static_sizes = array<i64: 2, 8, 4>, static_strides = array<i64: 1, 1, 1>}> : (!iree_tensor_ext.dispatch.tensor<readonly:tensor<2x8x4xf32>>) -> tensor<2x8x4xf32>
    %11 = "iree_tensor_ext.dispatch.tensor.load"(%6) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0, 0>, static_sizes = array<i64: 2, 4, 8>, static_strides = array<i64: 1, 1, 1>}> : (!iree_tensor_ext.dispatch.tensor<readonly:tensor<2x4x8xi8>>) -> tensor<2x4x8xi8>
    %12 = "arith.trunci"(%11) : (tensor<2x4x8xi8>) -> tensor<2x4x8xi1>
    %13 = "tensor.empty"() : () -> tensor<2x4x4xf32>
    %14 = "iree_linalg_ext.attention"(%8, %9, %10, %0, %12, %13) <{indexing_maps = [affine_map<(d0, d1, d2, d3, d4) -> (d0, d1, d3)>, affine_map<(d0, d1, d2, d3, d4) -> (d0, d4, d3)>, affine_map<(d0, d1, d2, d3, d4) -> (d0, d4, d2)>, affine_map<(d0, d1, d2, d3, d4) -> ()>, affine_map<(d0, d1, d2, d3, d4) -> (d0, d1, d4)>, affine_map<(d0, d1, d2, d3, d4) -> (d0, d1, d2)>]}> ({
    ^bb0(%15: f32):
      "iree_linalg_ext.yield"(%15) : (f32) -> ()
    }) : (tensor<2x4x4xf32>, tensor<2x8x4xf32>, tensor<2x8x4xf32>, f32, tensor<2x4x8xi1>, tensor<2x4x4xf32>) -> tensor<2x4x4xf32>
    "iree_tensor_ext.dispatch.tensor.store"(%14, %7) <{operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0, 0>, static_sizes = array<i64: 2, 4, 4>, static_strides = array<i64: 1, 1, 1>}> : (tensor<2x4x4xf32>, !iree_tensor_ext.dispatch.tensor<writeonly:tensor<2x4x4xf32>>) -> ()
    "func.return"() : () -> ()
  }) : () -> ()
}) : () -> () }) : () -> ()

"hal.executable"() <{sym_name = "online_attention"}> ({ "hal.executable.variant"() <{sym_name = "only"}> ({
  "hal.executable.export"() <{layout = #hal.pipeline.layout<bindings = [#hal.pipeline.binding<storage_buffer>, #hal.pipeline.binding<storage_buffer>, #hal.pipeline.binding<storage_buffer>, #hal.pipeline.binding<storage_buffer>]>, sym_name = "online_attention"}> : () -> ()
  "func.func"() <{function_type = () -> (), sym_name = "online_attention"}> ({
    %0 = "arith.constant"() <{value = 2.500000e-01 : f32}> : () -> f32
    %1 = "arith.constant"() <{value = -3.000000e+38 : f32}> : () -> f32
    %2 = "arith.constant"() <{value = 0.000000e+00 : f32}> : () -> f32
    %3 = "arith.constant"() <{value = 0 : index}> : () -> index
    %4 = "arith.constant"() <{value = 6784 : index}> : () -> index
    %5 = "hal.interface.binding.subspan"(%3) <{binding = 0 : index, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<readonly:tensor<2x4x8xf32>>
    %6 = "hal.interface.binding.subspan"(%3) <{binding = 1 : index, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<readonly:tensor<2x16x8xf32>>
    %7 = "hal.interface.binding.subspan"(%3) <{binding = 2 : index, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<readonly:tensor<2x16x4xf32>>
    %8 = "hal.interface.binding.subspan"(%4) <{binding = 3 : index, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<writeonly:tensor<2x4x4xf32>>
    %9 = "iree_tensor_ext.dispatch.tensor.load"(%5) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0, 0>, static_sizes = array<i64: 2, 4, 8>, static_strides = array<i64: 1, 1, 1>}> : (!iree_tensor_ext.dispatch.tensor<readonly:tensor<2x4x8xf32>>) -> tensor<2x4x8xf32>
    %10 = "iree_tensor_ext.dispatch.tensor.load"(%6) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0, 0>, static_sizes = array<i64: 2, 16, 8>, static_strides = array<i64: 1, 1, 1>}> : (!iree_tensor_ext.dispatch.tensor<readonly:tensor<2x16x8xf32>>) -> tensor<2x16x8xf32>
    %11 = "iree_tensor_ext.dispatch.tensor.load"(%7) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0, 0>, static_sizes = array<i64: 2, 16, 4>, static_strides = array<i64: 1, 1, 1>}> : (!iree_tensor_ext.dispatch.tensor<readonly:tensor<2x16x4xf32>>) -> tensor<2x16x4xf32>
    %12 = "tensor.empty"() : () -> tensor<2x4x4xf32>
    %13 = "tensor.empty"() : () -> tensor<2x4xf32>
    %14 = "linalg.fill"(%2, %12) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%15: f32, %16: f32):
      "linalg.yield"(%15) : (f32) -> ()
    }) : (f32, tensor<2x4x4xf32>) -> tensor<2x4x4xf32>
    %17 = "linalg.fill"(%1, %13) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%18: f32, %19: f32):
      "linalg.yield"(%18) : (f32) -> ()
    }) : (f32, tensor<2x4xf32>) -> tensor<2x4xf32>
    %20 = "linalg.fill"(%2, %13) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%21: f32, %22: f32):
      "linalg.yield"(%21) : (f32) -> ()
    }) : (f32, tensor<2x4xf32>) -> tensor<2x4xf32>
    %23:3 = "iree_linalg_ext.online_attention"(%9, %10, %11, %0, %14, %17, %20) <{indexing_maps = [affine_map<(d0, d1, d2, d3, d4) -> (d0, d1, d3)>, affine_map<(d0, d1, d2, d3, d4) -> (d0, d4, d3)>, affine_map<(d0, d1, d2, d3, d4) -> (d0, d4, d2)>, affine_map<(d0, d1, d2, d3, d4) -> ()>, affine_map<(d0, d1, d2, d3, d4) -> (d0, d1, d2)>, affine_map<(d0, d1, d2, d3, d4) -> (d0, d1)>, affine_map<(d0, d1, d2, d3, d4) -> (d0, d1)>]}> ({
    ^bb0(%24: f32):
      "iree_linalg_ext.yield"(%24) : (f32) -> ()
    }) : (tensor<2x4x8xf32>, tensor<2x16x8xf32>, tensor<2x16x4xf32>, f32, tensor<2x4x4xf32>, tensor<2x4xf32>, tensor<2x4xf32>) -> (tensor<2x4x4xf32>, tensor<2x4xf32>, tensor<2x4xf32>)
    %25 = "linalg.generic"(%23#0, %23#2, %12) <{indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%26: f32, %27: f32, %28: f32):
      %29 = "arith.divf"(%26, %27) : (f32, f32) -> f32
      "linalg.yield"(%29) : (f32) -> ()
    }) : (tensor<2x4x4xf32>, tensor<2x4xf32>, tensor<2x4x4xf32>) -> tensor<2x4x4xf32>
    "iree_tensor_ext.dispatch.tensor.store"(%25, %8) <{operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0, 0>, static_sizes = array<i64: 2, 4, 4>, static_strides = array<i64: 1, 1, 1>}> : (tensor<2x4x4xf32>, !iree_tensor_ext.dispatch.tensor<writeonly:tensor<2x4x4xf32>>) -> ()
    "func.return"() : () -> ()
  }) : () -> ()
}) : () -> () }) : () -> ()

"hal.executable"() <{sym_name = "branch"}> ({ "hal.executable.variant"() <{sym_name = "only"}> ({
  "hal.executable.export"() <{layout = #hal.pipeline.layout<bindings = [#hal.pipeline.binding<storage_buffer>, #hal.pipeline.binding<storage_buffer>, #hal.pipeline.binding<storage_buffer>]>, sym_name = "branch"}> : () -> ()
  "func.func"() <{function_type = () -> (), sym_name = "branch"}> ({
    %0 = "arith.constant"() <{value = 9 : index}> : () -> index
    %1 = "arith.constant"() <{value = 0 : index}> : () -> index
    %2 = "arith.constant"() <{value = 6912 : index}> : () -> index
    %3 = "hal.interface.binding.subspan"(%1) <{binding = 0 : index, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<readonly:tensor<9xi32>>
    %4 = "hal.interface.binding.subspan"(%1) <{binding = 1 : index, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<readonly:tensor<18xi32>>
    %5 = "hal.interface.binding.subspan"(%2) <{binding = 2 : index, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<writeonly:tensor<18xi32>>
    %6 = "iree_tensor_ext.dispatch.tensor.load"(%3) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0>, static_sizes = array<i64: 9>, static_strides = array<i64: 1>}> : (!iree_tensor_ext.dispatch.tensor<readonly:tensor<9xi32>>) -> tensor<9xi32>
    %7 = "iree_tensor_ext.dispatch.tensor.load"(%4) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0>, static_sizes = array<i64: 18>, static_strides = array<i64: 1>}> : (!iree_tensor_ext.dispatch.tensor<readonly:tensor<18xi32>>) -> tensor<18xi32>
    %8 = "tensor.empty"() : () -> tensor<18xi32>
    %9 = "linalg.generic"(%7, %8) <{indexing_maps = [affine_map<(d0) -> (d0)>, affine_map<(d0) -> (d0)>], iterator_types = [#linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%10: i32, %11: i32):
      %12 = "linalg.index"() <{dim = 0 : i64}> : () -> index
      %13 = "arith.cmpi"(%12, %0) <{predicate = 6 : i64}> : (index, index) -> i1
      %14 = "scf.if"(%13) ({
        %15 = "affine.min"(%12) <{map = affine_map<()[s0] -> (-s0 + 8, s0 floordiv 2 + 3)>}> : (index) -> index
        %16 = "tensor.extract"(%6, %15) : (tensor<9xi32>, index) -> i32
        "scf.yield"(%16) : (i32) -> ()
      }, {
        "scf.yield"(%10) : (i32) -> ()
      }) : (i1) -> i32
      "linalg.yield"(%14) : (i32) -> ()
    }) : (tensor<18xi32>, tensor<18xi32>) -> tensor<18xi32>
    "iree_tensor_ext.dispatch.tensor.store"(%9, %5) <{operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0>, static_offsets = array<i64: 0>, static_sizes = array<i64: 18>, static_strides = array<i64: 1>}> : (tensor<18xi32>, !iree_tensor_ext.dispatch.tensor<writeonly:tensor<18xi32>>) -> ()
    "func.return"() : () -> ()
  }) : () -> ()
}) : () -> () }) : () -> ()

"hal.executable"() <{sym_name = "uneven_loops"}> ({ "hal.executable.variant"() <{sym_name = "only"}> ({
  "hal.executable.export"() <{layout = #hal.pipeline.layout<bindings = [#hal.pipeline.binding<storage_buffer>, #hal.pipeline.binding<storage_buffer>, #hal.pipeline.binding<storage_buffer>]>, sym_name = "uneven_loops"}> : () -> ()
  "func.func"() <{function_type = () -> (), sym_name = "uneven_loops"}> ({
    %0 = "arith.constant"() <{value = 0 : i32}> : () -> i32
    %1 = "arith.constant"() <{value = 1 : i32}> : () -> i32
    %2 = "arith.constant"() <{value = 0 : index}> : () -> index
    %3 = "arith.constant"() <{value = 7040 : index}> : () -> index
    %4 = "hal.interface.binding.subspan"(%2) <{binding = 0 : index, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<readonly:tensor<10xi32>>
    %5 = "hal.interface.binding.subspan"(%2) <{binding = 1 : index, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<readonly:tensor<10xf32>>
    %6 = "hal.interface.binding.subspan"(%3) <{binding = 2 : index, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<writeonly:tensor<10xf32>>
    %7 = "iree_tensor_ext.dispatch.tensor.load"(%4) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0>, static_sizes = array<i64: 10>, static_strides = array<i64: 1>}> : (!iree_tensor_ext.dispatch.tensor<readonly:tensor<10xi32>>) -> tensor<10xi32>
    %8 = "iree_tensor_ext.dispatch.tensor.load"(%5) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0>, static_sizes = array<i64: 10>, static_strides = array<i64: 1>}> : (!iree_tensor_ext.dispatch.tensor<readonly:tensor<10xf32>>) -> tensor<10xf32>
    %9 = "tensor.empty"() : () -> tensor<10xf32>
    %10 = "linalg.generic"(%7, %8, %9) <{indexing_maps = [affine_map<(d0) -> (d0)>, affine_map<(d0) -> (d0)>, affine_map<(d0) -> (d0)>], iterator_types = [#linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%11: i32, %12: f32, %13: f32):
      %14 = "scf.for"(%0, %11, %1, %12) ({
      ^bb0(%15: i32, %16: f32):
        %17 = "arith.mulf"(%16, %12) : (f32, f32) -> f32
        "scf.yield"(%17) : (f32) -> ()
      }) : (i32, i32, i32, f32) -> f32
      "linalg.yield"(%14) : (f32) -> ()
    }) : (tensor<10xi32>, tensor<10xf32>, tensor<10xf32>) -> tensor<10xf32>
    "iree_tensor_ext.dispatch.tensor.store"(%10, %6) <{operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0>, static_offsets = array<i64: 0>, static_sizes = array<i64: 10>, static_strides = array<i64: 1>}> : (tensor<10xf32>, !iree_tensor_ext.dispatch.tensor<writeonly:tensor<10xf32>>) -> ()
    "func.return"() : () -> ()
  }) : () -> ()
}) : () -> () }) : () -> ()

"hal.executable"() <{sym_name = "halvings"}> ({ "hal.executable.variant"() <{sym_name = "only"}> ({
  "hal.executable.export"() <{layout = #hal.pipeline.layout<bindings = [#hal.pipeline.binding<storage_buffer>, #hal.pipeline.binding<storage_buffer>]>, sym_name = "halvings"}> : () -> ()
  "func.func"() <{function_type = () -> (), sym_name = "halvings"}> ({
    %0 = "arith.constant"() <{value = 0 : i32}> : () -> i32
    %1 = "arith.constant"() <{value = 1 : i32}> : () -> i32
    %2 = "arith.constant"() <{value = 0 : index}> : () -> index
    %3 = "arith.constant"() <{value = 7104 : index}> : () -> index
    %4 = "hal.interface.binding.subspan"(%2) <{binding = 0 : index, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<readonly:tensor<12xi32>>
    %5 = "hal.interface.binding.subspan"(%3) <{binding = 1 : index, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<writeonly:tensor<12xi32>>
    %6 = "iree_tensor_ext.dispatch.tensor.load"(%4) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0>, static_sizes = array<i64: 12>, static_strides = array<i64: 1>}> : (!iree_tensor_ext.dispatch.tensor<readonly:tensor<12xi32>>) -> tensor<12xi32>
    %7 = "tensor.empty"() : () -> tensor<12xi32>
    %8 = "linalg.generic"(%6, %7) <{indexing_maps = [affine_map<(d0) -> (d0)>, affine_map<(d0) -> (d0)>], iterator_types = [#linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%9: i32, %10: i32):
      %11:2 = "scf.while"(%9, %0) ({
      ^bb0(%12: i32, %13: i32):
        %14 = "arith.cmpi"(%12, %0) <{predicate = 4 : i64}> : (i32, i32) -> i1
        "scf.condition"(%14, %12, %13) : (i1, i32, i32) -> ()
      }, {
      ^bb0(%15: i32, %16: i32):
        %17 = "arith.shrsi"(%15, %1) : (i32, i32) -> i32
        %18 = "arith.addi"(%16, %1) : (i32, i32) -> i32
        "scf.yield"(%17, %18) : (i32, i32) -> ()
      }) : (i32, i32) -> (i32, i32)
      "linalg.yield"(%11#1) : (i32) -> ()
    }) : (tensor<12xi32>, tensor<12xi32>) -> tensor<12xi32>
    "iree_tensor_ext.dispatch.tensor.store"(%8, %5) <{operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0>, static_offsets = array<i64: 0>, static_sizes = array<i64: 12>, static_strides = array<i64: 1>}> : (tensor<12xi32>, !iree_tensor_ext.dispatch.tensor<writeonly:tensor<12xi32>>) -> ()
    "func.return"() : () -> ()
  }) : () -> ()
}) : () -> () }) : () -> ()

"hal.executable"() <{sym_name = "pad"}> ({ "hal.executable.variant"() <{sym_name = "only"}> ({
  "hal.executable.export"() <{layout = #hal.pipeline.layout<bindings = [#hal.pipeline.binding<storage_buffer>, #hal.pipeline.binding<storage_buffer>]>, sym_name = "pad"}> : () -> ()
  "func.func"() <{function_type = () -> (), sym_name = "pad"}> ({
    %0 = "arith.constant"() <{value = 7 : i32}> : () -> i32
    %1 = "arith.constant"() <{value = 0 : index}> : () -> index
    %2 = "arith.constant"() <{value = 7168 : index}> : () -> index
    %3 = "hal.interface.binding.subspan"(%1) <{binding = 0 : index, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<readonly:tensor<3x5xi32>>
    %4 = "hal.interface.binding.subspan"(%2) <{binding = 1 : index, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<writeonly:tensor<5x8xi32>>
    %5 = "iree_tensor_ext.dispatch.tensor.load"(%3) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: 3, 5>, static_strides = array<i64: 1, 1>}> : (!iree_tensor_ext.dispatch.tensor<readonly:tensor<3x5xi32>>) -> tensor<3x5xi32>
    %6 = "tensor.pad"(%5) <{operandSegmentSizes = array<i32: 1, 0, 0>, static_high = array<i64: 0, 2>, static_low = array<i64: 2, 1>}> ({
    ^bb0(%7: index, %8: index):
      "tensor.yield"(%0) : (i32) -> ()
    }) : (tensor<3x5xi32>) -> tensor<5x8xi32>
    %9 = "tensor.empty"() : () -> tensor<5x8xi32>
    %10 = "linalg.generic"(%6, %9) <{indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%11: i32, %12: i32):
      %13 = "arith.muli"(%11, %11) : (i32, i32) -> i32
      "linalg.yield"(%13) : (i32) -> ()
    }) : (tensor<5x8xi32>, tensor<5x8xi32>) -> tensor<5x8xi32>
    "iree_tensor_ext.dispatch.tensor.store"(%10, %4) <{operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: 5, 8>, static_strides = array<i64: 1, 1>}> : (tensor<5x8xi32>, !iree_tensor_ext.dispatch.tensor<writeonly:tensor<5x8xi32>>) -> ()
    "func.return"() : () -> ()
  }) : () -> ()
}) : () -> () }) : () -> ()

"hal.executable"() <{sym_name = "pack"}> ({ "hal.executable.variant"() <{sym_name = "only"}> ({
  "hal.executable.export"() <{layout = #hal.pipeline.layout<bindings = [#hal.pipeline.binding<storage_buffer>, #hal.pipeline.binding<storage_buffer>]>, sym_name = "pack"}> : () -> ()
  "func.func"() <{function_type = () -> (), sym_name = "pack"}> ({
    %0 = "arith.constant"() <{value = 42 : i8}> : () -> i8
    %1 = "arith.constant"() <{value = 0 : index}> : () -> index
    %2 = "arith.constant"() <{value = 7360 : index}> : () -> index
    %3 = "hal.interface.binding.subspan"(%1) <{binding = 0 : index, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<readonly:tensor<3x9x5xi8>>
    %4 = "hal.interface.binding.subspan"(%2) <{binding = 1 : index, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<writeonly:tensor<2x3x3x4x3xi8>>
    %5 = "iree_tensor_ext.dispatch.tensor.load"(%3) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0, 0>, static_sizes = array<i64: 3, 9, 5>, static_strides = array<i64: 1, 1, 1>}> : (!iree_tensor_ext.dispatch.tensor<readonly:tensor<3x9x5xi8>>) -> tensor<3x9x5xi8>
    %6 = "tensor.empty"() : () -> tensor<2x3x3x4x3xi8>
    %7 = "linalg.pack"(%5, %6, %0) <{inner_dims_pos = array<i64: 2, 1>, operandSegmentSizes = array<i32: 1, 1, 1, 0>, outer_dims_perm = array<i64: 2, 0, 1>, static_inner_tiles = array<i64: 4, 3>}> : (tensor<3x9x5xi8>, tensor<2x3x3x4x3xi8>, i8) -> tensor<2x3x3x4x3xi8>
    "iree_tensor_ext.dispatch.tensor.store"(%7, %4) <{operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0, 0, 0, 0>, static_sizes = array<i64: 2, 3, 3, 4, 3>, static_strides = array<i64: 1, 1, 1, 1, 1>}> : (tensor<2x3x3x4x3xi8>, !iree_tensor_ext.dispatch.tensor<writeonly:tensor<2x3x3x4x3xi8>>) -> ()
    "func.return"() : () -> ()
  }) : () -> ()
}) : () -> () }) : () -> ()

"hal.executable"() <{sym_name = "split_sum"}> ({ "hal.executable.variant"() <{sym_name = "only"}> ({
  "hal.executable.export"() <{layout = #hal.pipeline.layout<bindings = [#hal.pipeline.binding<storage_buffer>, #hal.pipeline.binding<storage_buffer>]>, sym_name = "split_sum"}> : () -> ()
  "func.func"() <{function_type = () -> (), sym_name = "split_sum"}> ({
    %0 = "arith.constant"() <{value = 0 : index}> : () -> index
    %1 = "arith.constant"() <{value = 0.000000e+00 : f32}> : () -> f32
    %2 = "arith.constant"() <{value = -1 : index}> : () -> index
    %3 = "arith.constant"() <{value = 64 : index}> : () -> index
    %4 = "arith.constant"() <{value = 512 : index}> : () -> index loc(callsite("reductions.mlir":234:8 at callsite("reductions.mlir":270:18 at "reductions.mlir":243:1)))
    %5 = "hal.interface.binding.subspan"(%0) <{binding = 0 : index, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<readonly:tensor<3x256xf32>>
    %6 = "hal.interface.binding.subspan"(%4) <{binding = 1 : index, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<writeonly:tensor<3x4xf32>> loc(callsite("reductions.mlir":234:8 at callsite("reductions.mlir":270:18 at "reductions.mlir":243:1)))
    %7 = "tensor.empty"() : () -> tensor<3x4xf32> loc(callsite("reductions.mlir":234:8 at callsite("reductions.mlir":270:18 at "reductions.mlir":243:1)))
    %8 = "scf.forall"(%7) <{mapping = [#iree_linalg_ext.split_reduction_mapping<0>], operandSegmentSizes = array<i32: 0, 0, 0, 1>, staticLowerBound = array<i64: 0>, staticStep = array<i64: 64>, staticUpperBound = array<i64: 256>}> ({
    ^bb0(%9: index loc(callsite("reductions.mlir":234:8 at callsite("reductions.mlir":270:18 at "reductions.mlir":243:1))), %10: tensor<3x4xf32> loc(callsite("reductions.mlir":234:8 at callsite("reductions.mlir":270:18 at "reductions.mlir":243:1)))):
      %11 = "iree_tensor_ext.dispatch.tensor.load"(%5, %9) <{operandSegmentSizes = array<i32: 1, 0, 1, 0, 0>, static_offsets = array<i64: 0, -9223372036854775808>, static_sizes = array<i64: 3, 64>, static_strides = array<i64: 1, 1>}> : (!iree_tensor_ext.dispatch.tensor<readonly:tensor<3x256xf32>>, index) -> tensor<3x64xf32> loc(callsite("reductions.mlir":234:8 at callsite("reductions.mlir":270:18 at "reductions.mlir":243:1)))
      %12 = "arith.cmpi"(%9, %0) <{predicate = 2 : i64}> : (index, index) -> i1 loc(callsite("reductions.mlir":234:8 at callsite("reductions.mlir":270:18 at "reductions.mlir":243:1)))
      %13 = "arith.subi"(%2, %9) : (index, index) -> index loc(callsite("reductions.mlir":234:8 at callsite("reductions.mlir":270:18 at "reductions.mlir":243:1)))
      %14 = "arith.select"(%12, %13, %9) : (i1, index, index) -> index loc(callsite("reductions.mlir":234:8 at callsite("reductions.mlir":270:18 at "reductions.mlir":243:1)))
      %15 = "arith.divsi"(%14, %3) : (index, index) -> index loc(callsite("reductions.mlir":234:8 at callsite("reductions.mlir":270:18 at "reductions.mlir":243:1)))
      %16 = "arith.subi"(%2, %15) : (index, index) -> index loc(callsite("reductions.mlir":234:8 at callsite("reductions.mlir":270:18 at "reductions.mlir":243:1)))
      %17 = "arith.select"(%12, %16, %15) : (i1, index, index) -> index loc(callsite("reductions.mlir":234:8 at callsite("reductions.mlir":270:18 at "reductions.mlir":243:1)))
      %18 = "tensor.extract_slice"(%10, %17) <{operandSegmentSizes = array<i32: 1, 1, 0, 0>, static_offsets = array<i64: 0, -9223372036854775808>, static_sizes = array<i64: 3, 1>, static_strides = array<i64: 1, 1>}> : (tensor<3x4xf32>, index) -> tensor<3xf32> loc(callsite("reductions.mlir":234:8 at callsite("reductions.mlir":270:18 at "reductions.mlir":243:1)))
      %19 = "linalg.fill"(%1, %18) <{operandSegmentSizes = array<i32: 1, 1>}> ({
      ^bb0(%20: f32, %21: f32):
        "linalg.yield"(%20) : (f32) -> ()
      }) : (f32, tensor<3xf32>) -> tensor<3xf32> loc(callsite("reductions.mlir":234:8 at callsite("reductions.mlir":270:18 at "reductions.mlir":243:1)))
      %22 = "linalg.generic"(%11, %19) <{indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0)>], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<reduction>], operandSegmentSizes = array<i32: 1, 1>}> ({
      ^bb0(%23: f32 loc(callsite("reductions.mlir":237:8 at callsite("reductions.mlir":270:18 at "reductions.mlir":243:1))), %24: f32 loc(callsite("reductions.mlir":237:17 at callsite("reductions.mlir":270:18 at "reductions.mlir":243:1)))):
        %25 = "arith.addf"(%23, %24) : (f32, f32) -> f32 loc(callsite("reductions.mlir":238:10 at callsite("reductions.mlir":270:18 at "reductions.mlir":243:1)))
        "linalg.yield"(%25) : (f32) -> () loc(callsite("reductions.mlir":239:5 at callsite("reductions.mlir":270:18 at "reductions.mlir":243:1)))
      }) {iree_linalg_ext.split_reduction = [64]} : (tensor<3x64xf32>, tensor<3xf32>) -> tensor<3xf32> loc(callsite("reductions.mlir":234:8 at callsite("reductions.mlir":270:18 at "reductions.mlir":243:1)))
      "scf.forall.in_parallel"() ({
        "tensor.parallel_insert_slice"(%22, %10, %17) <{operandSegmentSizes = array<i32: 1, 1, 1, 0, 0>, static_offsets = array<i64: 0, -9223372036854775808>, static_sizes = array<i64: 3, 1>, static_strides = array<i64: 1, 1>}> : (tensor<3xf32>, tensor<3x4xf32>, index) -> () loc(callsite("reductions.mlir":234:8 at callsite("reductions.mlir":270:18 at "reductions.mlir":243:1)))
      }) : () -> () loc(callsite("reductions.mlir":234:8 at callsite("reductions.mlir":270:18 at "reductions.mlir":243:1)))
    }) : (tensor<3x4xf32>) -> tensor<3x4xf32> loc(callsite("reductions.mlir":234:8 at callsite("reductions.mlir":270:18 at "reductions.mlir":243:1)))
    "iree_tensor_ext.dispatch.tensor.store"(%8, %6) <{operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: 3, 4>, static_strides = array<i64: 1, 1>}> : (tensor<3x4xf32>, !iree_tensor_ext.dispatch.tensor<writeonly:tensor<3x4xf32>>) -> () loc(callsite("reductions.mlir":234:8 at callsite("reductions.mlir":270:18 at "reductions.mlir":243:1)))
    "func.return"() : () -> () loc(callsite("reductions.mlir":234:8 at callsite("reductions.mlir":270:18 at "reductions.mlir":243:1)))
  }) : () -> ()
}) : () -> () }) : () -> ()
