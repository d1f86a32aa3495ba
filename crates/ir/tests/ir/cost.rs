//! Costs that were worked out by hand.

use halscope_ir::Module;

use crate::forms;

const KERNELS: &str = include_str!("../../../../testdata/ir/kernels.mlir");

/// The operations and the bytes.
fn cost(module: &Module, kernel: &str, constants: &[u32]) -> (Option<u64>, Option<u64>) {
    let cost = module.kernel(kernel).unwrap().cost(constants).unwrap();
    (cost.operations, cost.bytes)
}

/// A kernel `k` that stores the sums of products that the named operation makes of two tensors of
/// f32. Its one push constant is every `?`.
fn product(name: &str, attributes: &str, shapes: [&str; 3]) -> Module {
    let [a, b, c] = shapes.map(|shape| format!("tensor<{shape}xf32>"));
    let mut body = String::new();
    for (binding, (shape, ty)) in shapes.iter().zip([&a, &b, &c]).enumerate() {
        let open = shape.matches('?').count();
        let (extents, indices) = (vec!["%n"; open].join(","), vec!["index"; open].join(","));
        let (more, more_types) = (",%n".repeat(2 * open), ",index".repeat(2 * open));
        let each = |number| vec![number; shape.split('x').count()].join(",");
        let sizes = shape.replace('x', ",").replace('?', &i64::MIN.to_string());
        let slice = format!(
            "{open}, 0, {open}, 0>, static_offsets = array<i64: {}>, \
             static_sizes = array<i64: {sizes}>, static_strides = array<i64: {}>",
            each("0"),
            each("1")
        );
        let subspan = format!("!iree_tensor_ext.dispatch.tensor<readwrite:{ty}>");
        body += &format!(
            r#"%at{binding} = "hal.interface.binding.subspan"({extents}) <{{binding = {binding} : index,
              operandSegmentSizes = array<i32: 0, {open}>}}> : ({indices}) -> {subspan}
            "#
        );
        body += &match binding {
            0 | 1 => format!(
                r#"%in{binding} = "iree_tensor_ext.dispatch.tensor.load"(%at{binding}{more})
                  <{{operandSegmentSizes = array<i32: 1, {slice}}}> : ({subspan}{more_types}) -> {ty}
                "#
            ),
            _ => format!(
                r#"%empty = "tensor.empty"({extents}) : ({indices}) -> {c}
                %out = "{name}"(%in0, %in1, %empty) <{{{attributes}}}> ({{
                ^bb0(%x: f32, %y: f32, %sum: f32):
                  %term = "arith.mulf"(%x, %y) : (f32, f32) -> f32
                  %next = "arith.addf"(%sum, %term) : (f32, f32) -> f32
                  "linalg.yield"(%next) : (f32) -> ()
                }}) : ({a}, {b}, {c}) -> {c}
                "iree_tensor_ext.dispatch.tensor.store"(%out, %at2{more})
                  <{{operandSegmentSizes = array<i32: 1, 1, {slice}}}> : ({c}, {subspan}{more_types}) -> ()
                "#
            ),
        };
    }
    let text = format!(
        r#""hal.executable"() <{{sym_name = "k"}}> ({{
          "hal.executable.variant"() <{{sym_name = "cpu"}}> ({{
            "hal.executable.export"() <{{sym_name = "k",
              layout = #hal.pipeline.layout<constants = 1, bindings = [0, 1, 2]>}}> : () -> ()
            "func.func"() <{{function_type = () -> (), sym_name = "k"}}> ({{
              %given = "hal.interface.constant.load"() <{{ordinal = 0 : index}}> : () -> i32
              %whole = "arith.ori"(%given, %given) : (i32, i32) -> i32
              %n = "arith.index_castui"(%whole) : (i32) -> index
              {body}
            }}) : () -> ()
          }}) : () -> ()
        }}) : () -> ()"#
    );
    Module::parse(&text).unwrap()
}

#[test]
fn a_matrix_product_is_2mnk_whatever_its_rows() {
    let matmul = product("linalg.matmul", "", ["?x5", "5x7", "?x7"]);
    for m in [1, 3, 100_000] {
        let expected = (Some(2 * m * 7 * 5), Some(4 * (m * 5 + 5 * 7 + m * 7)));
        assert_eq!(cost(&matmul, "k", &[m as u32]), expected);
    }
}

#[test]
fn a_count_that_overflows_is_unknown() {
    let matmul = product("linalg.matmul", "", ["?x?", "?x?", "?x?"]);
    assert_eq!(cost(&matmul, "k", &[1 << 22]), (None, Some(12 << 44)));
}

#[test]
fn a_convolution_reads_only_what_its_windows_cover() {
    let convolution = |attributes, shapes| {
        cost(
            &product("linalg.conv_2d_nchw_fchw", attributes, shapes),
            "k",
            &[0],
        )
    };
    assert_eq!(
        convolution("", ["1x2x6x6", "5x2x3x3", "1x5x4x4"]),
        (Some(2 * 80 * 18), Some(4 * (72 + 90 + 80)))
    );
    let every_other = "strides = dense<2> : vector<2xi64>";
    assert_eq!(
        convolution(every_other, ["1x2x8x8", "5x2x1x1", "1x5x4x4"]),
        (Some(2 * 80 * 2), Some(4 * (2 * 4 * 4 + 10 + 80)))
    );
}

#[test]
fn attention_and_loops_are_counted() {
    let kernels = Module::parse(KERNELS).unwrap();
    // Two heads of 4 queries and 16 keys, of depth 8, and values of width 4.
    let scores = 2 * 4 * 16;
    let bytes = 4 * 2 * (4 * 8 + 16 * 8 + 16 * 4 + 4 * 4);
    let (operations, touched) = cost(&kernels, "online_attention", &[]);
    // The kernel then divides each of its 32 results by a sum.
    assert_eq!(operations, Some(2 * scores * (8 + 4) + 5 * scores + 32));
    assert_eq!(touched, Some(bytes));
    let in_four_parts = (Some(3 * 256), Some(4 * (3 * 256 + 3 * 4)));
    assert_eq!(cost(&kernels, "split_sum", &[]), in_four_parts);
}

#[test]
fn terms_are_the_lengths_of_the_sums() {
    let terms = |module: &Module, name| module.kernel(name).unwrap().cost(&[3]).unwrap().terms;
    let matmul = product("linalg.matmul", "", ["?x5", "5x7", "?x7"]);
    assert_eq!(terms(&matmul, "k"), 5);
    let shapes = ["1x2x6x6", "5x2x3x3", "1x5x4x4"];
    let convolution = product("linalg.conv_2d_nchw_fchw", "", shapes);
    assert_eq!(terms(&convolution, "k"), 2 * 3 * 3);
    let kernels = Module::parse(KERNELS).unwrap();
    let attention = kernels.kernel("online_attention").unwrap();
    assert_eq!(attention.cost(&[]).unwrap().terms, 8 + 16);
}

#[test]
fn what_depends_on_the_data_is_unknown() {
    let kernels = Module::parse(KERNELS).unwrap();
    for kernel in ["halvings", "uneven_loops", "stable_sort"] {
        assert_eq!(cost(&kernels, kernel, &[]).0, None, "{kernel}");
    }
    let unknown = product("other.product", "", ["2x2", "2x2", "2x2"]);
    assert_eq!(cost(&unknown, "k", &[0]).0, None);
}

#[test]
fn gathers_and_scatters_touch_only_their_rows() {
    let forms = forms();
    let bytes = |kernel| cost(&forms, kernel, &[]).1.unwrap();
    // Two elements of the table, and two tensors of two indices.
    assert_eq!(bytes("embedding"), 2 * 4 + 2 * 16);
    // Two rows of three are read and written, at two pairs of indices.
    assert_eq!(bytes("scatter"), 2 * 24 + 16);
    assert_eq!(bytes("scatter_to_copy"), 24 + 16 + 2 * 240);
    assert_eq!(bytes("update_at"), 2 * 8 + 4);
}
