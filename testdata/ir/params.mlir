"builtin.module"() ({
  "util.global"() <{initial_value = #hal.device.target<"local", [#hal.executable.target<"llvm-cpu", "embedded-elf-x86_64", {cpu = "generic", cpu_features = "", data_layout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128", iree.encoding.resolver = #iree_cpu.cpu_encoding_resolver<>, max_stack_allocation_size = 32768 : i64, native_vector_size = 16 : i64, target_triple = "x86_64-unknown-unknown-eabi-elf"}>]> : !hal.device, sym_name = "__device_0", sym_visibility = "private", type = !hal.device}> : () -> () loc("params.mlir":0:0)
  "util.global"() <{sym_name = "w", sym_visibility = "private", type = !stream.resource<constant>}> : () -> () loc("params.mlir":1:1)
  "util.global"() <{sym_name = "b", sym_visibility = "private", type = !stream.resource<constant>}> : () -> () loc("params.mlir":2:1)
  "util.initializer"() <{function_type = () -> ()}> ({
    %27 = "arith.constant"() <{value = 128 : index}> : () -> index loc("params.mlir":2:1)
    %28 = "arith.constant"() <{value = 512 : index}> : () -> index loc("params.mlir":1:1)
    %29 = "arith.constant"() <{value = 0 : i64}> : () -> i64 loc(fused["params.mlir":1:1, "params.mlir":2:1])
    %30 = "util.buffer.constant"() <{value = "w"}> : () -> !util.buffer loc(fused["params.mlir":1:1, "params.mlir":2:1])
    %31 = "util.buffer.constant"() <{value = "b"}> : () -> !util.buffer loc(fused["params.mlir":1:1, "params.mlir":2:1])
    %32 = "util.buffer.constant"() <{value = "model"}> : () -> !util.buffer loc(fused["params.mlir":1:1, "params.mlir":2:1])
    %33:3 = "stream.cmd.parameter.load"(%32, %30, %31, %29, %29, %28, %27) <{affinity = #hal.device.affinity<@__device_0>, operandSegmentSizes = array<i32: 1, 2, 2, 2, 0>}> : (!util.buffer, !util.buffer, !util.buffer, i64, i64, index, index) -> (!stream.resource<constant>, !stream.resource<constant>, !stream.timepoint) loc(fused["params.mlir":1:1, "params.mlir":2:1])
    %34:2 = "stream.timepoint.await"(%33#1, %33#0, %27, %28, %33#2) <{operandSegmentSizes = array<i32: 2, 2, 1>, sync}> : (!stream.resource<constant>, !stream.resource<constant>, index, index, !stream.timepoint) -> (!stream.resource<constant>, !stream.resource<constant>) loc(fused["params.mlir":2:1, "params.mlir":1:1])
    "util.global.store"(%34#0) <{global = @b}> : (!stream.resource<constant>) -> () loc("params.mlir":2:1)
    "util.global.store"(%34#1) <{global = @w}> : (!stream.resource<constant>) -> () loc("params.mlir":1:1)
    "util.return"() : () -> () loc(fused["params.mlir":0:0, "params.mlir":1:1, "params.mlir":2:1])
  }) : () -> () loc(fused["params.mlir":0:0, "params.mlir":1:1, "params.mlir":2:1])
  "hal.executable"() <{sym_name = "main_dispatch_0", sym_visibility = "private"}> ({
    "hal.executable.variant"() <{sym_name = "embedded_elf_x86_64", target = #hal.executable.target<"llvm-cpu", "embedded-elf-x86_64", {cpu = "generic", cpu_features = "", data_layout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128", iree.encoding.resolver = #iree_cpu.cpu_encoding_resolver<>, max_stack_allocation_size = 32768 : i64, native_vector_size = 16 : i64, target_triple = "x86_64-unknown-unknown-eabi-elf"}>}> ({
      "hal.executable.export"() <{layout = #hal.pipeline.layout<bindings = [#hal.pipeline.binding<storage_buffer, "ReadOnly|Indirect">, #hal.pipeline.binding<storage_buffer, ReadOnly>, #hal.pipeline.binding<storage_buffer, Indirect>], flags = Indirect>, ordinal = 0 : index, sym_name = "main_dispatch_0_matmul_4x8x16_f32"}> ({
      ^bb0(%arg9: !hal.device loc(callsite("params.mlir":6:8 at "params.mlir":3:1))):
        %26:3 = "iree_tensor_ext.dispatch.workgroup_count_from_slice"() : () -> (index, index, index) loc(callsite("params.mlir":6:8 at "params.mlir":3:1))
        "hal.return"(%26#0, %26#1, %26#2) : (index, index, index) -> () loc(callsite("params.mlir":6:8 at "params.mlir":3:1))
      }, {
      }) : () -> () loc(callsite("params.mlir":6:8 at "params.mlir":3:1))
      "builtin.module"() ({
        "func.func"() <{function_type = () -> (), sym_name = "main_dispatch_0_matmul_4x8x16_f32"}> ({
          %16 = "arith.constant"() <{value = 0 : index}> : () -> index loc(unknown)
          %17 = "hal.interface.binding.subspan"(%16) <{alignment = 64 : index, binding = 0 : index, descriptor_flags = 3 : i32, layout = #hal.pipeline.layout<bindings = [#hal.pipeline.binding<storage_buffer, "ReadOnly|Indirect">, #hal.pipeline.binding<storage_buffer, ReadOnly>, #hal.pipeline.binding<storage_buffer, Indirect>], flags = Indirect>, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<readonly:tensor<4x16xf32>> loc("params.mlir":3:1)
          %18 = "hal.interface.binding.subspan"(%16) <{alignment = 64 : index, binding = 1 : index, descriptor_flags = 1 : i32, layout = #hal.pipeline.layout<bindings = [#hal.pipeline.binding<storage_buffer, "ReadOnly|Indirect">, #hal.pipeline.binding<storage_buffer, ReadOnly>, #hal.pipeline.binding<storage_buffer, Indirect>], flags = Indirect>, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<readonly:tensor<16x8xf32>> loc(callsite("params.mlir":4:8 at "params.mlir":3:1))
          %19 = "hal.interface.binding.subspan"(%16) <{alignment = 64 : index, binding = 2 : index, descriptor_flags = 2 : i32, layout = #hal.pipeline.layout<bindings = [#hal.pipeline.binding<storage_buffer, "ReadOnly|Indirect">, #hal.pipeline.binding<storage_buffer, ReadOnly>, #hal.pipeline.binding<storage_buffer, Indirect>], flags = Indirect>, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<readwrite:tensor<4x8xf32>> loc(callsite("params.mlir":5:8 at "params.mlir":3:1))
          %20 = "iree_tensor_ext.dispatch.tensor.load"(%17) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: 4, 16>, static_strides = array<i64: 1, 1>}> : (!iree_tensor_ext.dispatch.tensor<readonly:tensor<4x16xf32>>) -> tensor<4x16xf32> loc(callsite("params.mlir":6:8 at "params.mlir":3:1))
          %21 = "iree_tensor_ext.dispatch.tensor.load"(%18) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: 16, 8>, static_strides = array<i64: 1, 1>}> : (!iree_tensor_ext.dispatch.tensor<readonly:tensor<16x8xf32>>) -> tensor<16x8xf32> loc(callsite("params.mlir":6:8 at "params.mlir":3:1))
          %22 = "iree_tensor_ext.dispatch.tensor.load"(%19) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: 4, 8>, static_strides = array<i64: 1, 1>}> : (!iree_tensor_ext.dispatch.tensor<readwrite:tensor<4x8xf32>>) -> tensor<4x8xf32> loc(callsite("params.mlir":6:8 at "params.mlir":3:1))
          %23 = "linalg.matmul"(%20, %21, %22) <{indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d2)>, affine_map<(d0, d1, d2) -> (d2, d1)>, affine_map<(d0, d1, d2) -> (d0, d1)>], operandSegmentSizes = array<i32: 2, 1>}> ({
          ^bb0(%arg6: f32 loc(callsite(unknown at "params.mlir":3:1)), %arg7: f32 loc(callsite(unknown at "params.mlir":3:1)), %arg8: f32 loc(callsite(unknown at "params.mlir":3:1))):
            %24 = "arith.mulf"(%arg6, %arg7) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32 loc(callsite(unknown at "params.mlir":3:1))
            %25 = "arith.addf"(%arg8, %24) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32 loc(callsite(unknown at "params.mlir":3:1))
            "linalg.yield"(%25) : (f32) -> () loc(callsite(unknown at "params.mlir":3:1))
          }) : (tensor<4x16xf32>, tensor<16x8xf32>, tensor<4x8xf32>) -> tensor<4x8xf32> loc(callsite("params.mlir":6:8 at "params.mlir":3:1))
          "iree_tensor_ext.dispatch.tensor.store"(%23, %19) <{operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: 4, 8>, static_strides = array<i64: 1, 1>}> : (tensor<4x8xf32>, !iree_tensor_ext.dispatch.tensor<readwrite:tensor<4x8xf32>>) -> () loc(callsite("params.mlir":6:8 at "params.mlir":3:1))
          "func.return"() : () -> () loc(callsite("params.mlir":6:8 at "params.mlir":3:1))
        }) : () -> () loc(callsite("params.mlir":6:8 at "params.mlir":3:1))
      }) : () -> () loc(callsite("params.mlir":6:8 at "params.mlir":3:1))
      "hal.executable.variant_end"() : () -> () loc(callsite("params.mlir":6:8 at "params.mlir":3:1))
    }) : () -> () loc(callsite("params.mlir":6:8 at "params.mlir":3:1))
    "hal.executable_end"() : () -> () loc(callsite("params.mlir":6:8 at "params.mlir":3:1))
  }) : () -> () loc(callsite("params.mlir":6:8 at "params.mlir":3:1))
  "util.func"() <{function_type = (!hal.buffer_view) -> !hal.buffer_view, sym_name = "main"}> ({
  ^bb0(%arg0: !hal.buffer_view loc("params.mlir":3:1)):
    %0 = "arith.constant"() <{value = 128 : index}> : () -> index loc(unknown)
    %1 = "arith.constant"() <{value = 512 : index}> : () -> index loc(unknown)
    %2 = "arith.constant"() <{value = 4 : index}> : () -> index loc("params.mlir":3:1)
    %3 = "arith.constant"() <{value = 16 : index}> : () -> index loc("params.mlir":3:1)
    %4 = "arith.constant"() <{value = 256 : index}> : () -> index loc("params.mlir":3:1)
    %5 = "arith.constant"() <{value = 0 : index}> : () -> index loc(unknown)
    %6 = "util.global.load"() <{global = @w, is_immutable}> : () -> !stream.resource<constant> loc(callsite("params.mlir":4:8 at "params.mlir":3:1))
    %7 = "util.global.load"() <{global = @b, is_immutable}> : () -> !stream.resource<constant> loc(callsite("params.mlir":5:8 at "params.mlir":3:1))
    %8:2 = "stream.resource.alloca"(%0) <{affinity = #hal.device.affinity<@__device_0>}> : (index) -> (!stream.resource<external>, !stream.timepoint) loc(callsite("params.mlir":5:8 at "params.mlir":3:1))
    %9 = "stream.cmd.execute"(%7, %8#0, %0, %0, %8#1) <{affinity = #hal.device.affinity<@__device_0>, operandSegmentSizes = array<i32: 2, 2, 1>}> ({
    ^bb0(%arg4: !stream.resource<constant> loc(callsite("params.mlir":5:8 at "params.mlir":3:1)), %arg5: !stream.resource<external> loc(callsite("params.mlir":5:8 at "params.mlir":3:1))):
      "stream.cmd.copy"(%arg4, %0, %5, %arg5, %0, %5, %0) : (!stream.resource<constant>, index, index, !stream.resource<external>, index, index, index) -> () loc(callsite("params.mlir":5:8 at "params.mlir":3:1))
      "stream.yield"() : () -> () loc(callsite("params.mlir":5:8 at "params.mlir":3:1))
    }) : (!stream.resource<constant>, !stream.resource<external>, index, index, !stream.timepoint) -> !stream.timepoint loc(callsite("params.mlir":5:8 at "params.mlir":3:1))
    %10 = "hal.element_type"() <{type = f32}> : () -> i32 loc("params.mlir":3:1)
    %11 = "hal.encoding_type"() : () -> i32 loc("params.mlir":3:1)
    "hal.buffer_view.assert"(%arg0, %10, %11, %2, %3) <{message = "input0"}> : (!hal.buffer_view, i32, i32, index, index) -> () loc("params.mlir":3:1)
    %12 = "stream.tensor.import"(%arg0, %4) <{affinity = #hal.device.affinity<@__device_0>, result_encoding = tensor<4x16xf32>}> : (!hal.buffer_view, index) -> !stream.resource<external> loc("params.mlir":3:1)
    %13 = "stream.cmd.execute"(%12, %6, %8#0, %4, %1, %0, %9) <{affinity = #hal.device.affinity<@__device_0>, operandSegmentSizes = array<i32: 3, 3, 1>}> ({
    ^bb0(%arg1: !stream.resource<external> loc(callsite("params.mlir":6:8 at "params.mlir":3:1)), %arg2: !stream.resource<constant> loc(callsite("params.mlir":6:8 at "params.mlir":3:1)), %arg3: !stream.resource<external> loc(callsite("params.mlir":6:8 at "params.mlir":3:1))):
      "stream.cmd.dispatch"(%arg1, %arg2, %arg3, %4, %1, %0, %5, %5, %5, %4, %1, %0) <{entry_points = [@main_dispatch_0::@embedded_elf_x86_64::@main_dispatch_0_matmul_4x8x16_f32], operandSegmentSizes = array<i32: 0, 0, 3, 3, 3, 3>, resource_accesses = [1 : i32, 1 : i32, 3 : i32]}> : (!stream.resource<external>, !stream.resource<constant>, !stream.resource<external>, index, index, index, index, index, index, index, index, index) -> () loc(callsite("params.mlir":6:8 at "params.mlir":3:1))
      "stream.yield"() : () -> () loc(callsite("params.mlir":6:8 at "params.mlir":3:1))
    }) : (!stream.resource<external>, !stream.resource<constant>, !stream.resource<external>, index, index, index, !stream.timepoint) -> !stream.timepoint loc(callsite("params.mlir":6:8 at "params.mlir":3:1))
    %14 = "stream.timepoint.await"(%8#0, %0, %13) <{operandSegmentSizes = array<i32: 1, 1, 1>}> : (!stream.resource<external>, index, !stream.timepoint) -> !stream.resource<external> loc(callsite("params.mlir":6:8 at "params.mlir":3:1))
    %15 = "stream.tensor.export"(%14, %0) <{affinity = #hal.device.affinity<@__device_0>, source_encoding = tensor<4x8xf32>}> : (!stream.resource<external>, index) -> !hal.buffer_view loc("params.mlir":3:1)
    "util.return"(%15) : (!hal.buffer_view) -> () loc("params.mlir":3:1)
  }) {iree.abi.stub, iree.reflection = {iree.abi.declaration = "sync func @main(%input0: tensor<4x16xf32>) -> (%output0: tensor<4x8xf32>)"}} : () -> () loc("params.mlir":3:1)
}) {stream.affinity.default = #hal.device.affinity<@__device_0>} : () -> () loc("params.mlir":0:0)