//! The files that `scripts/make_arrays.py` had NumPy, ml_dtypes and safetensors write.

use halscope_tensor::arrays::{self, Array};
use halscope_tensor::{DType, Stats};

const STORED: &[u8] = include_bytes!("../../../testdata/arrays/stored.npz");
const DEFLATED: &[u8] = include_bytes!("../../../testdata/arrays/deflated.npz");
const SAFETENSORS: &[u8] = include_bytes!("../../../testdata/arrays/two.safetensors");
const NARROW: &[u8] = include_bytes!("../../../testdata/arrays/narrow.npy");

const COUNTING: [f64; 6] = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0];

/// An array's type, and the parts of its elements.
fn contents(array: &Array<'_>) -> (String, Vec<f64>) {
    let (ty, data) = (array.ty().unwrap(), array.data().unwrap());
    (ty.to_string(), ty.dtype().part().values(&data).collect())
}

#[test]
fn an_npz_file_gives_its_arrays_in_order() {
    for file in [STORED, DEFLATED] {
        let arrays = arrays::list(file).unwrap();
        let names = Vec::from_iter(arrays.iter().map(|array| &*array.name));
        assert_eq!(
            names,
            ["column_major", "complex", "strings", "records", "plain"]
        );
        assert_eq!(contents(&arrays[0]), ("2x3xf32".into(), COUNTING.into()));
        let parts = vec![1.0, 2.0, 0.0, -3.0];
        assert_eq!(contents(&arrays[1]), ("2xcomplex<f32>".into(), parts));
        assert_eq!(contents(&arrays[4]), ("2x3xi16".into(), COUNTING.into()));
        assert_eq!(arrays[4].in_place().is_some(), file == STORED);
        for (array, len) in [(&arrays[2], 16), (&arrays[3], 10)] {
            assert!(array.ty().is_err());
            assert_eq!(array.data().unwrap().len(), len);
        }
    }
}

#[test]
fn a_safetensors_file_gives_its_tensors() {
    let arrays = arrays::list(SAFETENSORS).unwrap();
    assert_eq!([&arrays[0].name, &arrays[1].name], ["half", "mask"]);
    assert_eq!(contents(&arrays[0]), ("2x3xbf16".into(), COUNTING.into()));
    assert_eq!(contents(&arrays[1]).1, [0.0, 0.0, 0.0, 1.0, 1.0, 1.0]);
}

#[test]
fn narrow_types_have_the_values_that_ml_dtypes_gives_them() {
    let dtypes = [DType::F4E2M1FN, DType::F6E2M3FN, DType::F6E3M2FN, DType::I2];
    let arrays = arrays::list(NARROW).unwrap();
    assert_eq!(arrays.len(), 2 * dtypes.len());
    for (dtype, pair) in dtypes.into_iter().zip(arrays.chunks(2)) {
        assert!(pair[0].is_untyped());
        let codes = pair[0].data().unwrap();
        let values = Vec::from_iter(dtype.values(&dtype.pack(&codes)));
        assert_eq!(values, contents(&pair[1]).1, "{dtype}");
    }
}

#[test]
fn a_complex_number_is_nan_if_either_part_is() {
    let parts = [3.0, -4.0, f32::INFINITY, f32::NAN, 0.0, f32::INFINITY];
    let stats = Stats::of(DType::C64, &parts.map(f32::to_le_bytes).concat());
    assert_eq!((stats.max(), stats.nan, stats.inf), (Some(5.0), 1, 1));
}

#[test]
fn a_changed_byte_in_an_archive_is_an_error() {
    let plain = arrays::list(STORED).unwrap()[4].in_place().unwrap();
    let mut file = STORED.to_vec();
    file[plain.as_ptr().addr() - STORED.as_ptr().addr()] ^= 1;
    assert!(arrays::list(&file).unwrap()[4].pieces(|_| {}).is_err());
}

#[test]
fn a_file_that_is_cut_short_is_an_error() {
    for file in [STORED, DEFLATED, SAFETENSORS] {
        assert!((0..file.len()).all(|len| arrays::list(&file[..len]).is_err()));
    }
    // A `.npy` file may end after any array, and nowhere else.
    let whole = (0..=NARROW.len()).filter(|&len| arrays::list(&NARROW[..len]).is_ok());
    assert_eq!(whole.count(), 8);
}
