//! Slices whose offset is data, which may put them outside their tensor.

use halscope_reference::{Dispatch, Options, Unchecked};

use crate::kernel::{Kernel, bytes};

const DYNAMIC: i64 = i64::MIN;

/// The kernel takes four floats and an offset, which `body` has as `%at`.
fn kernel(output: &str, body: &str) -> Kernel {
    let offset = r#"%zero = "arith.constant"() <{value = 0 : index}> : () -> index
%wide = "tensor.extract"(%in1, %zero) : (tensor<1xi64>, index) -> i64
%at = "arith.index_cast"(%wide) : (i64) -> index
"#;
    Kernel::new(&["4xf32", "1xi64"], output, &(offset.to_owned() + body))
}

/// Two elements from `%at` on, `stride` apart.
fn pair(segments: &str, stride: i64) -> String {
    format!(
        "<{{operandSegmentSizes = array<i32: {segments}, 1, 0, 0>, static_offsets = array<i64: {DYNAMIC}>, \
         static_sizes = array<i64: 2>, static_strides = array<i64: {stride}>}}>"
    )
}

/// The result for `[1, 2, 3, 4]`, or else the index that is out of range.
fn result(kernel: &Kernel, offset: i64) -> Result<Vec<u8>, i64> {
    let ask = |dispatch: Dispatch| {
        let options = Options::default();
        match (dispatch.expected(&options), dispatch.out_of_range(&options)) {
            (Ok(mut results), None) => Ok(results.remove(0)),
            (Err(Unchecked::OutOfRange { coordinates, .. }), Some(found)) => {
                assert_eq!((&found.index, &found.shape[..]), (&coordinates, &[4][..]));
                Err(coordinates[0])
            }
            other => panic!("{other:?}"),
        }
    };
    kernel.with(&[&bytes(&[1.0, 2.0, 3.0, 4.0]), &offset.to_le_bytes()], ask)
}

#[test]
fn an_insertion_outside_the_tensor_is_reported_and_not_dropped() {
    let element = kernel(
        "4xf32",
        r#"%nine = "arith.constant"() <{value = 9.0 : f32}> : () -> f32
%out = "tensor.insert"(%nine, %in0, %at) : (f32, tensor<4xf32>, index) -> tensor<4xf32>"#,
    );
    assert_eq!(result(&element, 3), Ok(bytes(&[1.0, 2.0, 3.0, 9.0])));
    assert_eq!([4, -1].map(|at| result(&element, at)), [Err(4), Err(-1)]);

    let body = format!(
        r#"%nines = "arith.constant"() <{{value = dense<9.0> : tensor<2xf32>}}> : () -> tensor<2xf32>
%out = "tensor.insert_slice"(%nines, %in0, %at) {} : (tensor<2xf32>, tensor<4xf32>, index) -> tensor<4xf32>"#,
        pair("1, 1", 2)
    );
    let slice = kernel("4xf32", &body);
    assert_eq!(result(&slice, 1), Ok(bytes(&[1.0, 9.0, 3.0, 9.0])));
    assert_eq!(result(&slice, 2), Err(4));
}

#[test]
fn a_slice_is_checked_at_both_ends() {
    let body = format!(
        r#"%out = "tensor.extract_slice"(%in0, %at) {} : (tensor<4xf32>, index) -> tensor<2xf32>"#,
        pair("1", -2)
    );
    let backwards = kernel("2xf32", &body);
    assert_eq!(result(&backwards, 3), Ok(bytes(&[4.0, 2.0])));
    assert_eq!([4, 1].map(|at| result(&backwards, at)), [Err(4), Err(-1)]);
}

#[test]
fn a_load_at_a_computed_offset_is_a_slice_of_its_access() {
    let body = format!(
        r#"%out = "iree_tensor_ext.dispatch.tensor.load"(%bound0, %at) {} : (!x.y, index) -> tensor<2xf32>"#,
        pair("1, 0", 1)
    );
    // Nothing uses `%in0`, so the first read is that of the offset.
    let load = kernel("2xf32", &body);
    let run = |offset: i64| {
        let reads = [&offset.to_le_bytes()[..], &bytes(&[1.0, 2.0, 3.0, 4.0])];
        load.with(&reads, |dispatch| {
            let found = dispatch.out_of_range(&Options::default());
            (
                dispatch.expected(&Options::default()).ok(),
                found.map(|it| it.index),
            )
        })
    };
    assert_eq!(run(2), (Some(vec![bytes(&[3.0, 4.0])]), None));
    assert_eq!(run(3), (None, Some(vec![4])));
}
