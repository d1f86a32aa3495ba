//! Checks against known codes, a plain reference, and files that NumPy wrote.

use halscope_tensor::{DType, ShapedType, Stats, npy};

fn ty(text: &str) -> ShapedType {
    text.parse().unwrap()
}

fn noise(len: usize) -> Vec<u8> {
    let mut state = 1_u64;
    let mut next = || {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        (state >> 56) as u8
    };
    (0..len).map(|_| next()).collect()
}

#[test]
fn names_parse() {
    for &dtype in DType::ALL {
        assert_eq!(dtype.name().parse(), Ok(dtype));
    }
    assert_eq!(ty("tensor<4x8xFloat16>").to_string(), "4x8xf16");
    assert_eq!((ty("int32").count(), ty("3x5xuint3").byte_len()), (1, 6));
    assert_eq!(ty("4x8xf32").coordinates(13), [1, 5]);
    for bad in [
        "",
        "4x",
        "4x?xf32",
        "xf32",
        "4x8",
        "4294967296x4294967296xi8",
    ] {
        assert!(bad.parse::<ShapedType>().is_err(), "{bad}");
    }
}

#[test]
fn the_size_tells_whether_elements_are_packed() {
    assert_eq!(ty("16xi1").stored_in(16), Some(ty("16xi1")));
    assert_eq!(ty("16xi1").stored_in(2), Some(ty("16xpacked-i1")));
    assert_eq!(ty("8xe2m3").stored_in(8), Some(ty("8xunpacked-f6E2M3FN")));
    assert_eq!(ty("4xcomplex<f32>").stored_in(16), None);
}

#[test]
fn eight_bit_floats_have_their_published_extremes() {
    for (dtype, max, least, nan, inf) in [
        (DType::F8E4M3FN, 448.0, 2_f64.powi(-9), 2, 0),
        (DType::F8E4M3FNUZ, 240.0, 2_f64.powi(-10), 1, 0),
        (DType::F8E5M2, 57344.0, 2_f64.powi(-16), 6, 2),
        (DType::F8E5M2FNUZ, 57344.0, 2_f64.powi(-17), 1, 0),
        (DType::F8E8M0FNU, 2_f64.powi(127), 2_f64.powi(-126), 1, 0),
    ] {
        let codes: Vec<u8> = (0..=255).collect();
        let stats = Stats::of(dtype, &codes);
        assert_eq!(
            (stats.max(), stats.nan, stats.inf),
            (Some(max), nan, inf),
            "{dtype}"
        );
        assert_eq!(dtype.get(&codes, 1), Some(least), "{dtype}");
    }
}

#[test]
fn every_f16_decodes_as_the_half_crate_has_it() {
    for code in 0..=u16::MAX {
        let ours = DType::F16.get(&code.to_le_bytes(), 0).unwrap();
        let theirs = half::f16::from_bits(code).to_f64();
        assert!(
            ours.to_bits() == theirs.to_bits() || ours.is_nan() && theirs.is_nan(),
            "{code:#x}"
        );
    }
}

#[test]
fn packed_values_cross_bytes_lowest_bit_first() {
    let values = |dtype: DType, bytes| dtype.values(bytes).collect::<Vec<_>>();
    assert_eq!(values(DType::I4, &[0x8f, 0x70]), [-1.0, -8.0, 0.0, 7.0]);
    assert_eq!(
        values(DType::U3, &[0b1101_0001, 0b0101_1000]),
        [1.0, 2.0, 3.0, 4.0, 5.0]
    );
    assert_eq!(Stats::of_tensor(&ty("3xui2"), &[0b0001_1011]).zero, 0);
}

#[test]
fn values_encode_within_their_range() {
    assert_eq!(DType::F16.encode("1.5"), Some(vec![0x00, 0x3e]));
    assert_eq!(DType::F8E4M3FN.encode("-1.06"), Some(vec![0xb8]));
    assert_eq!(DType::I16.encode("-2"), Some(vec![0xfe, 0xff]));
    assert_eq!(DType::I8.encode("0xff"), Some(vec![0xff]));
    for (dtype, text) in [
        (DType::F16, "1e6"),
        (DType::F8E4M3FN, "inf"),
        (DType::I8, "128"),
        (DType::U8, "-1"),
    ] {
        assert_eq!(dtype.encode(text), None, "{dtype} {text}");
    }
}

#[test]
fn statistics_equal_a_plain_loop() {
    let bytes = noise(600_001);
    for &dtype in DType::ALL {
        for len in [
            0,
            1,
            67,
            8200,
            if dtype.bits() == 16 { 600_000 } else { 40_000 },
        ] {
            let bytes = &bytes[1..][..len];
            let all: Vec<_> = (0..).map_while(|index| dtype.get(bytes, index)).collect();
            let count = |test: fn(f64) -> bool| all.iter().filter(|&&v| test(v)).count() as u64;
            let finite = || all.iter().copied().filter(|value| value.is_finite());
            let stats = Stats::of(dtype, bytes);
            assert_eq!(
                [stats.count, stats.nan, stats.inf, stats.zero],
                [
                    all.len() as u64,
                    count(f64::is_nan),
                    count(f64::is_infinite),
                    count(|v| v == 0.)
                ]
            );
            assert_eq!(stats.min(), finite().reduce(f64::min), "{dtype}");
            assert_eq!(stats.max(), finite().reduce(f64::max), "{dtype}");
            if let Some(mean) = stats.mean().filter(|_| dtype.part() != DType::F64) {
                let error = mean * stats.finite() as f64 - finite().sum::<f64>();
                assert!(
                    error.abs() <= finite().map(f64::abs).sum::<f64>() * 1e-9,
                    "{dtype}"
                );
            }
        }
    }
}

#[test]
fn files_from_numpy_are_written_back_byte_for_byte() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../testdata/captures");
    let mut checked = 0;
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.to_string_lossy().contains(".in") && path.extension().is_some_and(|e| e == "npy") {
            let file = std::fs::read(&path).unwrap();
            let array = npy::read(&file).unwrap();
            let mut written = Vec::new();
            npy::write(&mut written, &array.ty, &array.data).unwrap();
            assert!(written == file, "{path:?}");
            assert!((0..file.len().min(200)).all(|len| npy::read(&file[..len]).is_err()));
            checked += 1;
        }
    }
    assert!(checked > 10);
}

#[test]
fn types_that_numpy_lacks_are_widened() {
    let bytes = noise(3000);
    for (text, stored) in [
        ("1500xbf16", "1500xf32"),
        ("3x701xi4", "3x701xi8"),
        ("ui6", "ui8"),
    ] {
        let mut file = Vec::new();
        npy::write(&mut file, &ty(text), &bytes).unwrap();
        let array = npy::read(&file).unwrap();
        assert_eq!(array.ty, ty(stored));
        let pairs = array
            .ty
            .dtype()
            .values(&array.data)
            .zip(ty(text).dtype().values(&bytes));
        assert!(
            pairs
                .into_iter()
                .all(|(a, b)| a == b || a.is_nan() && b.is_nan())
        );
    }
}

#[test]
fn big_endian_column_major_files_are_normalised() {
    let dict = b"{\"shape\": (2L, 3L), 'fortran_order': True, 'descr': '>u2'}\n";
    let data = [0, 1, 0, 4, 0, 2, 0, 5, 0, 3, 0, 6];
    let file = [
        b"\x93NUMPY\x02\0",
        &[dict.len() as u8, 0, 0, 0][..],
        dict,
        &data,
    ]
    .concat();
    let array = npy::read(&file).unwrap();
    assert_eq!(array.ty, ty("2x3xui16"));
    assert_eq!(*array.data, [1, 0, 2, 0, 3, 0, 4, 0, 5, 0, 6, 0]);
}
