use halscope_ir::{Module, NotStandalone};

use crate::{FORMS, forms};

fn function(kernel: &str, constants: &[u32]) -> String {
    let module = forms();
    let kernel = module.kernel(kernel).unwrap();
    kernel.standalone(constants).unwrap().text
}

#[test]
fn loads_are_arguments_and_the_arithmetic_of_offsets_is_gone() {
    let text = function("dynamic", &[0x8000_0000, 1, 5]);
    assert!(text.starts_with("func.func @main(%in0: tensor<?xf32>) -> (tensor<?xf32>)"));
    assert!(!text.contains("arith."), "{text}");
}

#[test]
fn a_tensor_that_only_gives_a_shape_is_no_argument() {
    let text = function("outs", &[]);
    assert!(text.contains("%a = tensor.empty() : tensor<4x4xf32>") && !text.contains("%in2"));
}

#[test]
fn a_store_at_an_offset_from_a_tensor_goes_into_zeros() {
    let slice = "tensor.insert_slice %new into %out0.zeros[%row, 0] [2, 4] [1, 1]";
    assert!(function("update_at", &[]).contains(slice));
}

#[test]
fn truths_stay_and_packed_elements_pass_as_bytes() {
    let text = function("converted", &[]);
    let signature = "(%in0: tensor<8xi1>) -> (tensor<4xi8> {iree.abi.encoding = tensor<4xsi8>})";
    assert!(text.contains(signature), "{text}");
}

#[test]
fn what_only_a_kernel_has_is_refused() {
    let old = r#""arith.constant"() <{value = 0 : index}>"#;
    let module = Module::parse(&FORMS.replace(old, r#""hal.interface.workgroup.id"()"#)).unwrap();
    let refusals = (module.kernels()).filter_map(|kernel| kernel.standalone(&[]).err());
    let expected = NotStandalone::Operation("hal.interface.workgroup.id".into());
    assert!(Vec::from_iter(refusals).contains(&expected));
}
