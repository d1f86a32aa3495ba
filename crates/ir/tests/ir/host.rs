use halscope_ir::{Attribute, Constant, HostTensor, Integers, Module, Op};
use halscope_tensor::DType;

use crate::{FORMS, forms};

fn site(module: &Module) -> Op<'_> {
    (module.ops().find(|op| op.name() == "stream.cmd.dispatch")).unwrap()
}

fn tensor(dtype: DType, shape: [Option<u64>; 2]) -> Option<HostTensor> {
    let shape = shape.into();
    Some(HostTensor { dtype, shape })
}

/// The elements of each constant tensor.
fn constants(module: &Module) -> Vec<Option<Constant>> {
    let constants = module.ops().filter_map(|op| match op.attribute("value")? {
        Attribute::Elements(elements) => Some(module.constant(elements)),
        _ => None,
    });
    constants.collect()
}

#[test]
fn types_are_found_through_a_wrapper() {
    let module = forms();
    let main = module.function("main").unwrap();
    let input = tensor(DType::F32, [None, Some(4)]);
    assert_eq!(main.arguments(), [input.clone(), None]);
    assert_eq!(
        main.results([]),
        [None, tensor(DType::U8, [None; 2]), input]
    );
    let results = main.results([(site(&module).index(), &[0, 0, 5][..])]);
    assert_eq!(results[1], tensor(DType::U8, [Some(5), Some(10)]));
}

#[test]
fn a_length_settles_one_extent() {
    let with_len = |dtype, shape, len| {
        let ty = tensor(dtype, shape).unwrap().with_len(len);
        ty.map(|ty| ty.to_string())
    };
    assert_eq!(
        with_len(DType::F32, [None, Some(4)], 48).unwrap(),
        "3x4xf32"
    );
    assert_eq!(with_len(DType::F32, [None, Some(4)], 0).unwrap(), "0x4xf32");
    assert_eq!(with_len(DType::F32, [None, Some(4)], 50), None);
    assert_eq!(with_len(DType::F32, [None, None], 48), None);
    assert_eq!(with_len(DType::I4, [None, Some(1)], 2), None);
}

#[test]
fn an_excerpt_keeps_one_kernel_with_its_aliases_and_resources() {
    let module = forms();
    for kernel in module.kernels() {
        let excerpt = Module::parse(&kernel.excerpt()).unwrap();
        assert_eq!(excerpt.kernels().len(), 1);
        let alone = excerpt.kernel(kernel.name()).unwrap();
        assert_eq!(
            (alone.text(), alone.location()),
            (kernel.text(), kernel.location())
        );
    }
    let text = module
        .kernel("converted")
        .unwrap()
        .excerpt_at(site(&module));
    assert!(!text.contains("#swizzled") && !text.contains("weights"));
    let excerpt = Module::parse(&text).unwrap();
    assert_eq!(
        excerpt
            .kernel("converted")
            .unwrap()
            .location()
            .unwrap()
            .line,
        3
    );
    assert_eq!(constants(&excerpt), [Some(Constant::Bytes(vec![1, 2]))]);
}

#[test]
fn weights_are_dropped_but_constants_in_kernels_stay() {
    let light = Module::parse(&forms().without_weights()).unwrap();
    assert_eq!(constants(&light), [Some(Constant::Bytes(vec![1, 2])), None]);

    let literal = format!("dense<\"0x{}\">", "07".repeat(600));
    let inline = (FORMS.replace("dense_resource<kept>", &literal))
        .replace("dense_resource<weights>", &literal);
    let composite = format!("#all = #util.composite<600xi8, [{literal} : tensor<600xi8>]>\n");
    let text = Module::parse(&(composite + &inline))
        .unwrap()
        .without_weights();
    assert_eq!(text.matches(&literal).count(), 1);
    let light = Module::parse(&text).unwrap();
    assert_eq!(
        constants(&light),
        [Some(Constant::Bytes(vec![7; 600])), None]
    );
}

#[test]
fn integers_wrap_and_round_as_mlir_defines() {
    let cases = [
        ("addi", 127, 1, Some(-128)),
        ("divsi", -7, 2, Some(-3)),
        ("floordivsi", -7, 2, Some(-4)),
        ("ceildivsi", 7, 2, Some(4)),
        ("ceildivsi", -7, 2, Some(-3)),
        ("divui", -2, 2, Some(127)),
        ("remsi", -7, 2, Some(-1)),
        ("minui", -1, 3, Some(3)),
        ("shrui", -128, 7, Some(1)),
        ("shrsi", -128, 7, Some(-1)),
        ("divsi", 1, 0, None),
    ];
    for (name, a, b, expected) in cases {
        let module = Module::parse(&format!(
            r#"%a = "arith.constant"() <{{value = {a} : i8}}> : () -> i8
               %b = "arith.constant"() <{{value = {b} : i8}}> : () -> i8
               %c = "arith.{name}"(%a, %b) : (i8, i8) -> i8"#
        ))
        .unwrap();
        let mut integers = Integers::default();
        module.ops().for_each(|op| integers.evaluate(op));
        assert_eq!(
            integers.get(module.op(2).result(0).unwrap()),
            expected,
            "{name}"
        );
    }
}
