"builtin.module"() ({
  "util.global"() <{initial_value = #hal.device.target<"local", [#hal.executable.target<"llvm-cpu", "embedded-elf-x86_64", {cpu = "generic", cpu_features = "", data_layout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128", iree.encoding.resolver = #iree_cpu.cpu_encoding_resolver<>, max_stack_allocation_size = 32768 : i64, native_vector_size = 16 : i64, target_triple = "x86_64-unknown-unknown-eabi-elf"}>]> : !hal.device, sym_name = "__device_0", sym_visibility = "private", type = !hal.device}> : () -> () loc("mlp.mlir":0:0)
  "hal.executable"() <{sym_name = "main_dispatch_0", sym_visibility = "private"}> ({
    "hal.executable.variant"() <{sym_name = "embedded_elf_x86_64", target = #hal.executable.target<"llvm-cpu", "embedded-elf-x86_64", {cpu = "generic", cpu_features = "", data_layout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128", iree.encoding.resolver = #iree_cpu.cpu_encoding_resolver<>, max_stack_allocation_size = 32768 : i64, native_vector_size = 16 : i64, target_triple = "x86_64-unknown-unknown-eabi-elf"}>}> ({
      "hal.executable.export"() <{layout = #hal.pipeline.layout<bindings = [#hal.pipeline.binding<storage_buffer, "ReadOnly|Indirect">, #hal.pipeline.binding<storage_buffer, "ReadOnly|Indirect">, #hal.pipeline.binding<storage_buffer, Indirect>], flags = Indirect>, ordinal = 0 : index, sym_name = "main_dispatch_0_matmul_4x32x16_f32"}> ({
      ^bb0(%arg22: !hal.device loc(callsite("mlp.mlir":4:8 at "mlp.mlir":1:1))):
        %58:3 = "iree_tensor_ext.dispatch.workgroup_count_from_slice"() : () -> (index, index, index) loc(callsite("mlp.mlir":4:8 at "mlp.mlir":1:1))
        "hal.return"(%58#0, %58#1, %58#2) : (index, index, index) -> () loc(callsite("mlp.mlir":4:8 at "mlp.mlir":1:1))
      }, {
      }) : () -> () loc(callsite("mlp.mlir":4:8 at "mlp.mlir":1:1))
      "builtin.module"() ({
        "func.func"() <{function_type = () -> (), sym_name = "main_dispatch_0_matmul_4x32x16_f32"}> ({
          %44 = "arith.constant"() <{value = 0.000000e+00 : f32}> : () -> f32 loc(unknown)
          %45 = "arith.constant"() <{value = 0 : index}> : () -> index loc(unknown)
          %46 = "hal.interface.binding.subspan"(%45) <{alignment = 64 : index, binding = 0 : index, descriptor_flags = 3 : i32, layout = #hal.pipeline.layout<bindings = [#hal.pipeline.binding<storage_buffer, "ReadOnly|Indirect">, #hal.pipeline.binding<storage_buffer, "ReadOnly|Indirect">, #hal.pipeline.binding<storage_buffer, Indirect>], flags = Indirect>, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<readonly:tensor<4x16xf32>> loc("mlp.mlir":1:1)
          %47 = "hal.interface.binding.subspan"(%45) <{alignment = 64 : index, binding = 1 : index, descriptor_flags = 3 : i32, layout = #hal.pipeline.layout<bindings = [#hal.pipeline.binding<storage_buffer, "ReadOnly|Indirect">, #hal.pipeline.binding<storage_buffer, "ReadOnly|Indirect">, #hal.pipeline.binding<storage_buffer, Indirect>], flags = Indirect>, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<readonly:tensor<16x32xf32>> loc("mlp.mlir":1:1)
          %48 = "hal.interface.binding.subspan"(%45) <{alignment = 64 : index, binding = 2 : index, descriptor_flags = 2 : i32, layout = #hal.pipeline.layout<bindings = [#hal.pipeline.binding<storage_buffer, "ReadOnly|Indirect">, #hal.pipeline.binding<storage_buffer, "ReadOnly|Indirect">, #hal.pipeline.binding<storage_buffer, Indirect>], flags = Indirect>, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<writeonly:tensor<4x32xf32>> loc(callsite("mlp.mlir":4:8 at "mlp.mlir":1:1))
          %49 = "iree_tensor_ext.dispatch.tensor.load"(%46) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: 4, 16>, static_strides = array<i64: 1, 1>}> : (!iree_tensor_ext.dispatch.tensor<readonly:tensor<4x16xf32>>) -> tensor<4x16xf32> loc(callsite("mlp.mlir":4:8 at "mlp.mlir":1:1))
          %50 = "iree_tensor_ext.dispatch.tensor.load"(%47) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: 16, 32>, static_strides = array<i64: 1, 1>}> : (!iree_tensor_ext.dispatch.tensor<readonly:tensor<16x32xf32>>) -> tensor<16x32xf32> loc(callsite("mlp.mlir":4:8 at "mlp.mlir":1:1))
          %51 = "tensor.empty"() : () -> tensor<4x32xf32> loc(callsite("mlp.mlir":2:9 at "mlp.mlir":1:1))
          %52 = "linalg.fill"(%44, %51) <{operandSegmentSizes = array<i32: 1, 1>}> ({
          ^bb0(%arg20: f32 loc(unknown), %arg21: f32 loc(unknown)):
            "linalg.yield"(%arg20) : (f32) -> () loc(unknown)
          }) : (f32, tensor<4x32xf32>) -> tensor<4x32xf32> loc(callsite("mlp.mlir":2:9 at "mlp.mlir":1:1))
          %53 = "linalg.matmul"(%49, %50, %52) <{indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d2)>, affine_map<(d0, d1, d2) -> (d2, d1)>, affine_map<(d0, d1, d2) -> (d0, d1)>], operandSegmentSizes = array<i32: 2, 1>}> ({
          ^bb0(%arg17: f32 loc(callsite(unknown at "mlp.mlir":1:1)), %arg18: f32 loc(callsite(unknown at "mlp.mlir":1:1)), %arg19: f32 loc(callsite(unknown at "mlp.mlir":1:1))):
            %56 = "arith.mulf"(%arg17, %arg18) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32 loc(callsite(unknown at "mlp.mlir":1:1))
            %57 = "arith.addf"(%arg19, %56) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32 loc(callsite(unknown at "mlp.mlir":1:1))
            "linalg.yield"(%57) : (f32) -> () loc(callsite(unknown at "mlp.mlir":1:1))
          }) : (tensor<4x16xf32>, tensor<16x32xf32>, tensor<4x32xf32>) -> tensor<4x32xf32> loc(callsite("mlp.mlir":4:8 at "mlp.mlir":1:1))
          %54 = "linalg.generic"(%53, %51) <{indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 1, 1>}> ({
          ^bb0(%arg15: f32 loc(callsite("mlp.mlir":4:8 at "mlp.mlir":1:1)), %arg16: f32 loc(callsite("mlp.mlir":4:8 at "mlp.mlir":1:1))):
            %55 = "arith.maximumf"(%arg15, %44) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32 loc(callsite("mlp.mlir":5:8 at "mlp.mlir":1:1))
            "linalg.yield"(%55) : (f32) -> () loc(callsite("mlp.mlir":5:8 at "mlp.mlir":1:1))
          }) : (tensor<4x32xf32>, tensor<4x32xf32>) -> tensor<4x32xf32> loc(fused[callsite("mlp.mlir":5:8 at "mlp.mlir":1:1), callsite("mlp.mlir":4:8 at "mlp.mlir":1:1)])
          "iree_tensor_ext.dispatch.tensor.store"(%54, %48) <{operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: 4, 32>, static_strides = array<i64: 1, 1>}> : (tensor<4x32xf32>, !iree_tensor_ext.dispatch.tensor<writeonly:tensor<4x32xf32>>) -> () loc(callsite("mlp.mlir":4:8 at "mlp.mlir":1:1))
          "func.return"() : () -> () loc(callsite("mlp.mlir":4:8 at "mlp.mlir":1:1))
        }) : () -> () loc(callsite("mlp.mlir":4:8 at "mlp.mlir":1:1))
      }) : () -> () loc(callsite("mlp.mlir":4:8 at "mlp.mlir":1:1))
      "hal.executable.variant_end"() : () -> () loc(callsite("mlp.mlir":4:8 at "mlp.mlir":1:1))
    }) : () -> () loc(callsite("mlp.mlir":4:8 at "mlp.mlir":1:1))
    "hal.executable_end"() : () -> () loc(callsite("mlp.mlir":4:8 at "mlp.mlir":1:1))
  }) : () -> () loc(callsite("mlp.mlir":4:8 at "mlp.mlir":1:1))
  "hal.executable"() <{sym_name = "main_dispatch_1", sym_visibility = "private"}> ({
    "hal.executable.variant"() <{sym_name = "embedded_elf_x86_64", target = #hal.executable.target<"llvm-cpu", "embedded-elf-x86_64", {cpu = "generic", cpu_features = "", data_layout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128", iree.encoding.resolver = #iree_cpu.cpu_encoding_resolver<>, max_stack_allocation_size = 32768 : i64, native_vector_size = 16 : i64, target_triple = "x86_64-unknown-unknown-eabi-elf"}>}> ({
      "hal.executable.export"() <{layout = #hal.pipeline.layout<bindings = [#hal.pipeline.binding<storage_buffer, "ReadOnly|Indirect">, #hal.pipeline.binding<storage_buffer, "ReadOnly|Indirect">, #hal.pipeline.binding<storage_buffer, Indirect>], flags = Indirect>, ordinal = 0 : index, sym_name = "main_dispatch_1_matmul_4x8x32_f32"}> ({
      ^bb0(%arg14: !hal.device loc(callsite("mlp.mlir":6:8 at "mlp.mlir":1:1))):
        %43:3 = "iree_tensor_ext.dispatch.workgroup_count_from_slice"() : () -> (index, index, index) loc(callsite("mlp.mlir":6:8 at "mlp.mlir":1:1))
        "hal.return"(%43#0, %43#1, %43#2) : (index, index, index) -> () loc(callsite("mlp.mlir":6:8 at "mlp.mlir":1:1))
      }, {
      }) : () -> () loc(callsite("mlp.mlir":6:8 at "mlp.mlir":1:1))
      "builtin.module"() ({
        "func.func"() <{function_type = () -> (), sym_name = "main_dispatch_1_matmul_4x8x32_f32"}> ({
          %30 = "arith.constant"() <{value = 0.000000e+00 : f32}> : () -> f32 loc(unknown)
          %31 = "arith.constant"() <{value = 0 : index}> : () -> index loc(unknown)
          %32 = "arith.constant"() <{value = 512 : index}> : () -> index loc(callsite("mlp.mlir":6:8 at "mlp.mlir":1:1))
          %33 = "hal.interface.binding.subspan"(%31) <{alignment = 64 : index, binding = 0 : index, descriptor_flags = 3 : i32, layout = #hal.pipeline.layout<bindings = [#hal.pipeline.binding<storage_buffer, "ReadOnly|Indirect">, #hal.pipeline.binding<storage_buffer, "ReadOnly|Indirect">, #hal.pipeline.binding<storage_buffer, Indirect>], flags = Indirect>, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<readonly:tensor<4x32xf32>> loc(callsite("mlp.mlir":4:8 at "mlp.mlir":1:1))
          %34 = "hal.interface.binding.subspan"(%31) <{alignment = 64 : index, binding = 1 : index, descriptor_flags = 3 : i32, layout = #hal.pipeline.layout<bindings = [#hal.pipeline.binding<storage_buffer, "ReadOnly|Indirect">, #hal.pipeline.binding<storage_buffer, "ReadOnly|Indirect">, #hal.pipeline.binding<storage_buffer, Indirect>], flags = Indirect>, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<readonly:tensor<32x8xf32>> loc("mlp.mlir":1:1)
          %35 = "hal.interface.binding.subspan"(%32) <{alignment = 64 : index, binding = 2 : index, descriptor_flags = 2 : i32, layout = #hal.pipeline.layout<bindings = [#hal.pipeline.binding<storage_buffer, "ReadOnly|Indirect">, #hal.pipeline.binding<storage_buffer, "ReadOnly|Indirect">, #hal.pipeline.binding<storage_buffer, Indirect>], flags = Indirect>, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<writeonly:tensor<4x8xf32>> loc(callsite("mlp.mlir":6:8 at "mlp.mlir":1:1))
          %36 = "iree_tensor_ext.dispatch.tensor.load"(%33) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: 4, 32>, static_strides = array<i64: 1, 1>}> : (!iree_tensor_ext.dispatch.tensor<readonly:tensor<4x32xf32>>) -> tensor<4x32xf32> loc(callsite("mlp.mlir":6:8 at "mlp.mlir":1:1))
          %37 = "iree_tensor_ext.dispatch.tensor.load"(%34) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: 32, 8>, static_strides = array<i64: 1, 1>}> : (!iree_tensor_ext.dispatch.tensor<readonly:tensor<32x8xf32>>) -> tensor<32x8xf32> loc(callsite("mlp.mlir":6:8 at "mlp.mlir":1:1))
          %38 = "tensor.empty"() : () -> tensor<4x8xf32> loc(callsite("mlp.mlir":3:9 at "mlp.mlir":1:1))
          %39 = "linalg.fill"(%30, %38) <{operandSegmentSizes = array<i32: 1, 1>}> ({
          ^bb0(%arg12: f32 loc(unknown), %arg13: f32 loc(unknown)):
            "linalg.yield"(%arg12) : (f32) -> () loc(unknown)
          }) : (f32, tensor<4x8xf32>) -> tensor<4x8xf32> loc(callsite("mlp.mlir":3:9 at "mlp.mlir":1:1))
          %40 = "linalg.matmul"(%36, %37, %39) <{indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d2)>, affine_map<(d0, d1, d2) -> (d2, d1)>, affine_map<(d0, d1, d2) -> (d0, d1)>], operandSegmentSizes = array<i32: 2, 1>}> ({
          ^bb0(%arg9: f32 loc(callsite(unknown at "mlp.mlir":1:1)), %arg10: f32 loc(callsite(unknown at "mlp.mlir":1:1)), %arg11: f32 loc(callsite(unknown at "mlp.mlir":1:1))):
            %41 = "arith.mulf"(%arg9, %arg10) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32 loc(callsite(unknown at "mlp.mlir":1:1))
            %42 = "arith.addf"(%arg11, %41) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32 loc(callsite(unknown at "mlp.mlir":1:1))
            "linalg.yield"(%42) : (f32) -> () loc(callsite(unknown at "mlp.mlir":1:1))
          }) : (tensor<4x32xf32>, tensor<32x8xf32>, tensor<4x8xf32>) -> tensor<4x8xf32> loc(callsite("mlp.mlir":6:8 at "mlp.mlir":1:1))
          "iree_tensor_ext.dispatch.tensor.store"(%40, %35) <{operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: 4, 8>, static_strides = array<i64: 1, 1>}> : (tensor<4x8xf32>, !iree_tensor_ext.dispatch.tensor<writeonly:tensor<4x8xf32>>) -> () loc(callsite("mlp.mlir":6:8 at "mlp.mlir":1:1))
          "func.return"() : () -> () loc(callsite("mlp.mlir":6:8 at "mlp.mlir":1:1))
        }) : () -> () loc(callsite("mlp.mlir":6:8 at "mlp.mlir":1:1))
      }) : () -> () loc(callsite("mlp.mlir":6:8 at "mlp.mlir":1:1))
      "hal.executable.variant_end"() : () -> () loc(callsite("mlp.mlir":6:8 at "mlp.mlir":1:1))
    }) : () -> () loc(callsite("mlp.mlir":6:8 at "mlp.mlir":1:1))
    "hal.executable_end"() : () -> () loc(callsite("mlp.mlir":6:8 at "mlp.mlir":1:1))
  }) : () -> () loc(callsite("mlp.mlir":6:8 at "mlp.mlir":1:1))
  "hal.executable"() <{sym_name = "main_dispatch_2", sym_visibility = "private"}> ({
    "hal.executable.variant"() <{sym_name = "embedded_elf_x86_64", target = #hal.executable.target<"llvm-cpu", "embedded-elf-x86_64", {cpu = "generic", cpu_features = "", data_layout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128", iree.encoding.resolver = #iree_cpu.cpu_encoding_resolver<>, max_stack_allocation_size = 32768 : i64, native_vector_size = 16 : i64, target_triple = "x86_64-unknown-unknown-eabi-elf"}>}> ({
      "hal.executable.export"() <{layout = #hal.pipeline.layout<bindings = [#hal.pipeline.binding<storage_buffer, "ReadOnly|Indirect">, #hal.pipeline.binding<storage_buffer, Indirect>], flags = Indirect>, ordinal = 0 : index, sym_name = "main_dispatch_2_softmax_4x8xf32_dispatch_tensor_store"}> ({
      ^bb0(%arg8: !hal.device loc(callsite("mlp.mlir":8:8 at "mlp.mlir":1:1))):
        %29:3 = "iree_tensor_ext.dispatch.workgroup_count_from_slice"() : () -> (index, index, index) loc(callsite("mlp.mlir":8:8 at "mlp.mlir":1:1))
        "hal.return"(%29#0, %29#1, %29#2) : (index, index, index) -> () loc(callsite("mlp.mlir":8:8 at "mlp.mlir":1:1))
      }, {
      }) : () -> () loc(callsite("mlp.mlir":8:8 at "mlp.mlir":1:1))
      "builtin.module"() ({
        "func.func"() <{function_type = () -> (), sym_name = "main_dispatch_2_softmax_4x8xf32_dispatch_tensor_store"}> ({
          %22 = "arith.constant"() <{value = 512 : index}> : () -> index loc(callsite("mlp.mlir":8:8 at "mlp.mlir":1:1))
          %23 = "arith.constant"() <{value = 0 : index}> : () -> index loc(callsite("mlp.mlir":8:8 at "mlp.mlir":1:1))
          %24 = "hal.interface.binding.subspan"(%22) <{alignment = 64 : index, binding = 0 : index, descriptor_flags = 3 : i32, layout = #hal.pipeline.layout<bindings = [#hal.pipeline.binding<storage_buffer, "ReadOnly|Indirect">, #hal.pipeline.binding<storage_buffer, Indirect>], flags = Indirect>, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<readonly:tensor<4x8xf32>> loc(callsite("mlp.mlir":6:8 at "mlp.mlir":1:1))
          %25 = "hal.interface.binding.subspan"(%23) <{alignment = 64 : index, binding = 1 : index, descriptor_flags = 2 : i32, layout = #hal.pipeline.layout<bindings = [#hal.pipeline.binding<storage_buffer, "ReadOnly|Indirect">, #hal.pipeline.binding<storage_buffer, Indirect>], flags = Indirect>, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> !iree_tensor_ext.dispatch.tensor<writeonly:tensor<4x8xf32>> loc(callsite("mlp.mlir":8:8 at "mlp.mlir":1:1))
          %26 = "iree_tensor_ext.dispatch.tensor.load"(%24) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: 4, 8>, static_strides = array<i64: 1, 1>}> : (!iree_tensor_ext.dispatch.tensor<readonly:tensor<4x8xf32>>) -> tensor<4x8xf32> loc(callsite("mlp.mlir":8:8 at "mlp.mlir":1:1))
          %27 = "tensor.empty"() : () -> tensor<4x8xf32> loc(callsite("mlp.mlir":3:9 at "mlp.mlir":1:1))
          %28 = "linalg.softmax"(%26, %27) <{dimension = 1 : i64}> : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x8xf32> loc(callsite("mlp.mlir":8:8 at "mlp.mlir":1:1))
          "iree_tensor_ext.dispatch.tensor.store"(%28, %25) <{operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0>, static_offsets = array<i64: 0, 0>, static_sizes = array<i64: 4, 8>, static_strides = array<i64: 1, 1>}> : (tensor<4x8xf32>, !iree_tensor_ext.dispatch.tensor<writeonly:tensor<4x8xf32>>) -> () loc(callsite("mlp.mlir":8:8 at "mlp.mlir":1:1))
          "func.return"() : () -> () loc(callsite("mlp.mlir":8:8 at "mlp.mlir":1:1))
        }) : () -> () loc(callsite("mlp.mlir":8:8 at "mlp.mlir":1:1))
      }) : () -> () loc(callsite("mlp.mlir":8:8 at "mlp.mlir":1:1))
      "hal.executable.variant_end"() : () -> () loc(callsite("mlp.mlir":8:8 at "mlp.mlir":1:1))
    }) : () -> () loc(callsite("mlp.mlir":8:8 at "mlp.mlir":1:1))
    "hal.executable_end"() : () -> () loc(callsite("mlp.mlir":8:8 at "mlp.mlir":1:1))
  }) : () -> () loc(callsite("mlp.mlir":8:8 at "mlp.mlir":1:1))
  "util.func"() <{function_type = (!hal.buffer_view, !hal.buffer_view, !hal.buffer_view) -> !hal.buffer_view, sym_name = "main"}> ({
  ^bb0(%arg0: !hal.buffer_view loc("mlp.mlir":1:1), %arg1: !hal.buffer_view loc("mlp.mlir":1:1), %arg2: !hal.buffer_view loc("mlp.mlir":1:1)):
    %0 = "arith.constant"() <{value = 640 : index}> : () -> index loc(unknown)
    %1 = "arith.constant"() <{value = 128 : index}> : () -> index loc(callsite("mlp.mlir":6:8 at "mlp.mlir":1:1))
    %2 = "arith.constant"() <{value = 0 : index}> : () -> index loc(unknown)
    %3 = "arith.constant"() <{value = 1024 : index}> : () -> index loc("mlp.mlir":1:1)
    %4 = "arith.constant"() <{value = 2048 : index}> : () -> index loc("mlp.mlir":1:1)
    %5 = "arith.constant"() <{value = 256 : index}> : () -> index loc("mlp.mlir":1:1)
    %6 = "arith.constant"() <{value = 8 : index}> : () -> index loc("mlp.mlir":1:1)
    %7 = "arith.constant"() <{value = 32 : index}> : () -> index loc(unknown)
    %8 = "arith.constant"() <{value = 16 : index}> : () -> index loc(unknown)
    %9 = "arith.constant"() <{value = 4 : index}> : () -> index loc("mlp.mlir":1:1)
    %10 = "hal.element_type"() <{type = f32}> : () -> i32 loc("mlp.mlir":1:1)
    %11 = "hal.encoding_type"() : () -> i32 loc("mlp.mlir":1:1)
    "hal.buffer_view.assert"(%arg0, %10, %11, %9, %8) <{message = "input0"}> : (!hal.buffer_view, i32, i32, index, index) -> () loc("mlp.mlir":1:1)
    %12 = "stream.tensor.import"(%arg0, %5) <{affinity = #hal.device.affinity<@__device_0>, result_encoding = tensor<4x16xf32>}> : (!hal.buffer_view, index) -> !stream.resource<external> loc("mlp.mlir":1:1)
    "hal.buffer_view.assert"(%arg1, %10, %11, %8, %7) <{message = "input1"}> : (!hal.buffer_view, i32, i32, index, index) -> () loc("mlp.mlir":1:1)
    %13 = "stream.tensor.import"(%arg1, %4) <{affinity = #hal.device.affinity<@__device_0>, result_encoding = tensor<16x32xf32>}> : (!hal.buffer_view, index) -> !stream.resource<external> loc("mlp.mlir":1:1)
    "hal.buffer_view.assert"(%arg2, %10, %11, %7, %6) <{message = "input2"}> : (!hal.buffer_view, i32, i32, index, index) -> () loc("mlp.mlir":1:1)
    %14 = "stream.tensor.import"(%arg2, %3) <{affinity = #hal.device.affinity<@__device_0>, result_encoding = tensor<32x8xf32>}> : (!hal.buffer_view, index) -> !stream.resource<external> loc("mlp.mlir":1:1)
    %15:2 = "stream.resource.alloca"(%1) <{affinity = #hal.device.affinity<@__device_0>}> : (index) -> (!stream.resource<external>, !stream.timepoint) loc(callsite("mlp.mlir":8:8 at "mlp.mlir":1:1))
    %16:2 = "stream.resource.alloca"(%0) <{affinity = #hal.device.affinity<@__device_0>}> : (index) -> (!stream.resource<transient>, !stream.timepoint) loc(fused[callsite("mlp.mlir":4:8 at "mlp.mlir":1:1), callsite("mlp.mlir":6:8 at "mlp.mlir":1:1)])
    %17 = "stream.timepoint.join"(%15#1, %16#1) : (!stream.timepoint, !stream.timepoint) -> !stream.timepoint loc(fused[callsite("mlp.mlir":8:8 at "mlp.mlir":1:1), callsite("mlp.mlir":6:8 at "mlp.mlir":1:1), callsite("mlp.mlir":4:8 at "mlp.mlir":1:1)])
    %18 = "stream.cmd.execute"(%12, %13, %14, %15#0, %16#0, %5, %4, %3, %1, %0, %17) <{affinity = #hal.device.affinity<@__device_0>, operandSegmentSizes = array<i32: 5, 5, 1>}> ({
    ^bb0(%arg3: !stream.resource<external> loc(fused[callsite("mlp.mlir":8:8 at "mlp.mlir":1:1), callsite("mlp.mlir":6:8 at "mlp.mlir":1:1), callsite("mlp.mlir":4:8 at "mlp.mlir":1:1)]), %arg4: !stream.resource<external> loc(fused[callsite("mlp.mlir":8:8 at "mlp.mlir":1:1), callsite("mlp.mlir":6:8 at "mlp.mlir":1:1), callsite("mlp.mlir":4:8 at "mlp.mlir":1:1)]), %arg5: !stream.resource<external> loc(fused[callsite("mlp.mlir":8:8 at "mlp.mlir":1:1), callsite("mlp.mlir":6:8 at "mlp.mlir":1:1), callsite("mlp.mlir":4:8 at "mlp.mlir":1:1)]), %arg6: !stream.resource<external> loc(callsite("mlp.mlir":8:8 at "mlp.mlir":1:1)), %arg7: !stream.resource<transient> loc(fused[callsite("mlp.mlir":4:8 at "mlp.mlir":1:1), callsite("mlp.mlir":6:8 at "mlp.mlir":1:1)])):
      "stream.cmd.dispatch"(%arg3, %arg4, %arg7, %5, %4, %0, %2, %2, %2, %5, %4, %0) <{entry_points = [@main_dispatch_0::@embedded_elf_x86_64::@main_dispatch_0_matmul_4x32x16_f32], operandSegmentSizes = array<i32: 0, 0, 3, 3, 3, 3>, resource_accesses = [1 : i32, 1 : i32, 2 : i32]}> : (!stream.resource<external>, !stream.resource<external>, !stream.resource<transient>, index, index, index, index, index, index, index, index, index) -> () loc(callsite("mlp.mlir":4:8 at "mlp.mlir":1:1))
      "stream.cmd.dispatch"(%arg7, %arg5, %arg7, %0, %3, %0, %2, %2, %2, %0, %3, %0) <{entry_points = [@main_dispatch_1::@embedded_elf_x86_64::@main_dispatch_1_matmul_4x8x32_f32], operandSegmentSizes = array<i32: 0, 0, 3, 3, 3, 3>, resource_accesses = [1 : i32, 1 : i32, 2 : i32]}> : (!stream.resource<transient>, !stream.resource<external>, !stream.resource<transient>, index, index, index, index, index, index, index, index, index) -> () loc(callsite("mlp.mlir":6:8 at "mlp.mlir":1:1))
      "stream.cmd.dispatch"(%arg7, %arg6, %0, %1, %2, %2, %0, %1) <{entry_points = [@main_dispatch_2::@embedded_elf_x86_64::@main_dispatch_2_softmax_4x8xf32_dispatch_tensor_store], operandSegmentSizes = array<i32: 0, 0, 2, 2, 2, 2>, resource_accesses = [1 : i32, 2 : i32]}> : (!stream.resource<transient>, !stream.resource<external>, index, index, index, index, index, index) -> () loc(callsite("mlp.mlir":8:8 at "mlp.mlir":1:1))
      "stream.yield"() : () -> () loc(fused[callsite("mlp.mlir":8:8 at "mlp.mlir":1:1), callsite("mlp.mlir":6:8 at "mlp.mlir":1:1), callsite("mlp.mlir":4:8 at "mlp.mlir":1:1)])
    }) : (!stream.resource<external>, !stream.resource<external>, !stream.resource<external>, !stream.resource<external>, !stream.resource<transient>, index, index, index, index, index, !stream.timepoint) -> !stream.timepoint loc(fused[callsite("mlp.mlir":8:8 at "mlp.mlir":1:1), callsite("mlp.mlir":6:8 at "mlp.mlir":1:1), callsite("mlp.mlir":4:8 at "mlp.mlir":1:1)])
    %19 = "stream.resource.dealloca"(%16#0, %0, %18) <{affinity = #hal.device.affinity<@__device_0>}> : (!stream.resource<transient>, index, !stream.timepoint) -> !stream.timepoint loc(fused[callsite("mlp.mlir":4:8 at "mlp.mlir":1:1), callsite("mlp.mlir":6:8 at "mlp.mlir":1:1)])
    %20 = "stream.timepoint.await"(%15#0, %1, %19) <{operandSegmentSizes = array<i32: 1, 1, 1>}> : (!stream.resource<external>, index, !stream.timepoint) -> !stream.resource<external> loc(fused[callsite("mlp.mlir":8:8 at "mlp.mlir":1:1), callsite("mlp.mlir":6:8 at "mlp.mlir":1:1), callsite("mlp.mlir":4:8 at "mlp.mlir":1:1)])
    %21 = "stream.tensor.export"(%20, %1) <{affinity = #hal.device.affinity<@__device_0>, source_encoding = tensor<4x8xf32>}> : (!stream.resource<external>, index) -> !hal.buffer_view loc("mlp.mlir":1:1)
    "util.return"(%21) : (!hal.buffer_view) -> () loc("mlp.mlir":1:1)
  }) {iree.abi.stub, iree.reflection = {iree.abi.declaration = "sync func @main(%input0: tensor<4x16xf32>, %input1: tensor<16x32xf32>, %input2: tensor<32x8xf32>) -> (%output0: tensor<4x8xf32>)"}} : () -> () loc("mlp.mlir":1:1)
}) {stream.affinity.default = #hal.device.affinity<@__device_0>} : () -> () loc("mlp.mlir":0:0)