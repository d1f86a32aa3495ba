use super::*;

/// Pairs results of these types, which their kernels name, with arrays of those. Gives each
/// pair as `result=array type`.
fn paired(results: &[&str], arrays: &[&str], result: Option<usize>) -> Result<String, RunError> {
    paired_knowing(false, results, arrays, result)
}

fn paired_knowing(
    has_ir: bool,
    results: &[&str],
    arrays: &[&str],
    result: Option<usize>,
) -> Result<String, RunError> {
    let types = Vec::from_iter(results.iter().map(|ty| ty.parse::<ShapedType>().unwrap()));
    let results = Results {
        lengths: types.iter().map(ShapedType::byte_len).collect(),
        named_dtype: &|index| Some(types[index].dtype()),
        exact_type: &|index| has_ir.then(|| types[index].clone()),
    };
    let references = &Vec::from_iter(arrays.iter().map(|ty| ExpectedArray {
        name: (*ty).into(),
        ty: ty.parse().unwrap(),
        is_untyped: false,
    }));
    let pairs = pair(
        &results,
        Request {
            result,
            given: None,
            references,
        },
    )?;
    let text = |p: &Pair| format!("{}={} {}", p.result, p.reference.unwrap(), p.types[0]);
    Ok(Vec::from_iter(pairs.iter().map(text)).join(", "))
}

#[test]
fn one_array_goes_to_the_last_result_or_to_the_one_that_fits() {
    let results = [
        "16xi32",
        "16xf16",
        "6xi64",
        "24xpacked-i1",
        "5xcomplex<f32>",
    ];
    for (array, expected) in [
        ("16xi64", "0=0 16xi32"),
        ("16xf32", "1=0 16xf16"),
        ("16xf64", "1=0 16xf16"),
        ("6xi64", "2=0 6xi64"),
        ("24xi1", "3=0 24xpacked-i1"),
        ("5xcomplex<f64>", "4=0 5xcomplex<f32>"),
    ] {
        assert_eq!(paired(&results, &[array], None).unwrap(), expected);
    }
    assert_eq!(
        paired(&["8xf32"; 2], &["8xf32"], None).unwrap(),
        "1=0 8xf32"
    );
    assert_eq!(
        paired(&["8xf32", "8xf16"], &["8xf32"], None).unwrap(),
        "0=0 8xf32"
    );
    let too_long = paired(&["8xf32"], &["16xf32"], None);
    assert!(matches!(too_long, Err(RunError::WrongSize { .. })));
    let tie = paired(&["8xf32", "8xf32", "3xf32"], &["8xf32"], None);
    assert!(matches!(tie, Err(RunError::SeveralResultsFit { .. })));
}

#[test]
fn with_ir_an_array_goes_to_the_result_of_its_shape() {
    let results = ["8x32xf32", "2x16x8xf32"];
    let paired = |arrays, result| paired_knowing(true, &results, arrays, result).unwrap();
    assert_eq!(paired(&["1x8x32xf32"], None), "0=0 1x8x32xf32");
    assert_eq!(paired(&["256xf32"], None), "1=0 256xf32");
    assert_eq!(paired(&["8x32xf32"], Some(1)), "1=0 8x32xf32");
    let swapped = ["2x16x8xf32", "8x32xf32"];
    assert_eq!(paired(&swapped, None), "0=1 8x32xf32, 1=0 2x16x8xf32");
    assert_eq!(paired(&swapped, Some(0)), "0=1 8x32xf32");

    let half = paired_knowing(true, &["16xf16"], &["8xf32"], None).unwrap_err();
    assert!(half.to_string().contains("is a 16xf16"), "{half}");
}

#[test]
fn several_arrays_go_to_the_last_results() {
    let (results, arrays) = (["i1", "8xf32", "8xf32"], ["8xf32", "8xf64"]);
    assert_eq!(
        paired(&results, &arrays, None).unwrap(),
        "1=0 8xf32, 2=1 8xf32"
    );
    assert_eq!(paired(&results, &arrays, Some(1)).unwrap(), "1=0 8xf32");
    assert!(paired(&results, &arrays, Some(0)).is_err());
    assert!(paired(&results[2..], &arrays, None).is_err());
    assert!(paired(&results, &["8xf32", "7xf32"], None).is_err());
    let sorted_by_type = paired(&["8xf16", "3xi64"], &["3xi64", "8xf32"], None);
    assert_eq!(sorted_by_type.unwrap(), "0=1 8xf16, 1=0 3xi64");
}
