use halscope_ir::{Access, AccessKind, Module, Unsupported};
use halscope_tensor::ViewError;

use crate::{FORMS, forms};

fn accesses(kernel: &str, constants: &[u32]) -> Result<Vec<Access>, Unsupported> {
    forms().kernel(kernel).unwrap().accesses(constants)
}

/// Of the kernel after a change to the text.
fn changed(kernel: &str, from: &str, to: &str) -> Result<Vec<Access>, Unsupported> {
    assert!(FORMS.contains(from));
    let module = Module::parse(&FORMS.replace(from, to)).unwrap();
    module.kernel(kernel).unwrap().accesses(&[])
}

fn described(accesses: &[Access]) -> Vec<String> {
    let describe = |access: &Access| {
        let verb = match access.kind {
            AccessKind::Read => "reads",
            AccessKind::Write => "writes",
        };
        let part = match (&access.rows, access.is_partial) {
            (Some(_), _) => " rows of",
            (None, true) => " part of",
            (None, false) => "",
        };
        format!("{verb}{part} {} in {}", access.view.ty(), access.binding)
    };
    accesses.iter().map(describe).collect()
}

/// The first and the last byte, exclusive, of each range that the indices name.
fn touched<const N: usize>(access: &Access, indices: &[[u8; N]]) -> Option<Vec<(u64, u64)>> {
    let ranges = (access.rows.as_ref().unwrap()).ranges(&access.view, indices.as_flattened())?;
    Some(ranges.iter().map(|each| (each.start, each.end)).collect())
}

#[test]
fn constants_give_offsets_and_extents() {
    let found = accesses("dynamic", &[0x8000_0000, 1, 5]).unwrap();
    assert_eq!(described(&found), ["reads 5xf32 in 0", "writes 5xf32 in 1"]);
    let (column, row) = (&found[0].view, &found[1].view);
    assert_eq!(column.hull().start, 0x1_8000_0000 + 12);
    assert_eq!(column.strides().unwrap(), [4]);
    assert_eq!((row.hull(), row.strides().unwrap()), (68..104, &[2][..]));
}

#[test]
fn constants_that_do_not_fit_are_refused() {
    let (expected, found) = (3, 1);
    let miscount = Unsupported::Constants { expected, found };
    assert_eq!(accesses("dynamic", &[0]), Err(miscount));
    let overrun = accesses("dynamic", &[0, 0, 9]);
    assert!(matches!(
        overrun,
        Err(Unsupported::View(ViewError::Slice(_)))
    ));
}

#[test]
fn an_output_is_read_only_if_its_values_matter() {
    let found = described(&accesses("outs", &[]).unwrap());
    let expected = [
        "reads 4x4xf32 in 1",
        "reads 4x4xf32 in 2",
        "writes 4x4xf32 in 0",
    ];
    assert_eq!(found, expected);
}

#[test]
fn a_scatter_in_place_touches_the_rows_that_are_named() {
    let found = accesses("scatter", &[]).unwrap();
    let expected = [
        "reads rows of 5x4x3xf32 in 2",
        "writes rows of 5x4x3xf32 in 2",
    ];
    assert_eq!(described(&found)[2..], expected);
    assert_eq!(found[3].rows.as_ref().unwrap().indices, 1);
    let rows = |indices: [i32; 4]| touched(&found[3], &indices.map(i32::to_le_bytes));
    assert_eq!(rows([4, 3, 0, 1]).unwrap(), [(12, 24), (228, 240)]);
    assert_eq!(rows([1, 0, 0, 3]).unwrap(), [(36, 60)]);
    assert_eq!(rows([0, 4, 0, 0]), None);
    assert_eq!(rows([0, 0, -1, 0]), None);
}

#[test]
fn any_other_scatter_has_no_rows() {
    let copying = described(&accesses("scatter_to_copy", &[]).unwrap());
    assert_eq!(
        copying[2..],
        ["reads part of 5x4x3xf32 in 2", "writes 5x4x3xf32 in 0"]
    );
    let rotated = changed(
        "scatter",
        "map = array<i64: 0, 1>",
        "map = array<i64: 1, 0>",
    )
    .unwrap();
    assert!(rotated.iter().all(|access| access.rows.is_none()));
}

#[test]
fn a_lookup_follows_the_arithmetic_on_its_index() {
    let found = accesses("embedding", &[]).unwrap();
    assert_eq!(found[0].rows.as_ref().unwrap().indices, 1);
    let columns = |indices: [i64; 2]| touched(&found[0], &indices.map(i64::to_le_bytes));
    assert_eq!(columns([7, 7]).unwrap(), [(28, 32), (68, 72)]);
    assert_eq!(columns([7, -1]), None);
    let of_both = changed(
        "embedding",
        r#""arith.select"(%negative, "#,
        r#""arith.addi"("#,
    );
    assert_eq!(
        described(&of_both.unwrap())[0],
        "reads part of 2x10xf32 in 0"
    );
}

#[test]
fn a_store_at_an_offset_from_a_tensor_has_rows() {
    let found = accesses("update_at", &[]).unwrap();
    assert_eq!(described(&found)[2], "writes rows of 100x4xi8 in 2");
    let rows = |index: i32| touched(&found[2], &[index.to_le_bytes()]);
    assert_eq!(rows(98).unwrap(), [(392, 400)]);
    assert_eq!(rows(99), None);
}

#[test]
fn a_load_of_no_fixed_place_is_widened_but_a_store_is_not() {
    let found = accesses("by_workgroup", &[0, 0, 0]).unwrap();
    assert_eq!(described(&found), ["reads part of 8x2xf32 in 0"]);
    assert_eq!(
        accesses("by_workgroup", &[1, 0, 0]),
        Err(Unsupported::UnknownPlace)
    );
}

#[test]
fn what_is_not_known_is_named() {
    let reason = |kernel| accesses(kernel, &[]).unwrap_err();
    assert_eq!(
        reason("store_in_loop"),
        Unsupported::NestedStore("scf.forall".into())
    );
    assert_eq!(
        reason("memref"),
        Unsupported::Operation("memref.load".into())
    );
    assert_eq!(reason("scalable"), Unsupported::Encoding);
    let odd = changed("outs", "4x4xf32", "4x4xi7");
    assert_eq!(odd, Err(Unsupported::ElementType("i7".into())));
    let twice = changed("outs", r#"sym_name = "memref""#, r#"sym_name = "outs""#);
    assert_eq!(twice, Err(Unsupported::Ambiguous));
}

#[test]
fn encodings_give_tiles_and_padding() {
    let found = accesses("encoded", &[]).unwrap();
    let tiling = found[0].view.tiling().unwrap();
    assert_eq!(
        (&tiling.inner_tile_sizes, &tiling.outer_dims_perm),
        (&vec![4, 2], &vec![1, 0])
    );
    let swizzle = tiling.swizzle.as_ref().unwrap();
    assert_eq!(swizzle.expand_shape, [vec![2, 2], vec![2]]);
    assert_eq!(swizzle.permutation, [0, 2, 1]);
    assert_eq!(found[0].view.hull(), 0..8 * 4 * 4);
    assert_eq!(found[1].view.strides().unwrap(), [8, 1]);
}

#[test]
fn a_tensor_has_the_type_that_the_kernel_computes_on() {
    let found = accesses("converted", &[]).unwrap();
    assert_eq!(described(&found), ["reads 8xi1 in 0", "writes 8xi4 in 1"]);
}
