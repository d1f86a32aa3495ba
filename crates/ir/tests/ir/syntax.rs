use halscope_ir::{Attribute, Constant, Module, Number, Type};

use crate::FORMS;

/// A module whose one operation has `text` as its attribute `a`.
fn holding(text: &str) -> Module {
    Module::parse(&format!(r#""x.op"() {{a = {text}}} : () -> ()"#)).unwrap()
}

fn attribute(text: &str) -> Attribute {
    holding(text).op(0).attribute("a").unwrap().clone()
}

fn location(text: &str, aliases: &str) -> Option<String> {
    let module = Module::parse(&format!("\"x.op\"() : () -> () loc({text})\n{aliases}"));
    Some(module.unwrap().op(0).location()?.to_string())
}

fn error(text: &str) -> String {
    Module::parse(text).unwrap_err().to_string()
}

#[test]
fn values_and_blocks_are_resolved_even_before_their_definition() {
    let module = Module::parse(
        r#""x.func"() ({
             "cf.br"()[^last] : () -> ()
           ^middle(%arg: index loc(unknown)):  // pred: ^last
             "x.use"(%pair#1, %arg) : (f32, index) -> ()
           ^last:
             %one, %pair:2 = "x.define"() : () -> (i1, index, f32)
             "cf.br"(%pair)[^middle] : (index) -> ()
           }) : () -> ()"#,
    )
    .unwrap();
    let (user, definer) = (module.op(2), module.op(3));
    let (result, argument) = (user.operand(0).unwrap(), user.operand(1).unwrap());
    assert_eq!((result.producer(), result.position()), (Some(definer), 2));
    assert_eq!(result.uses().collect::<Vec<_>>(), [(user, 0)]);
    assert_eq!(
        (argument.block(), argument.ty()),
        (user.block(), &Type::Index)
    );
    assert_eq!(module.op(1).successors().next(), definer.block());
    assert_eq!(module.op(0).nested().count(), 4);
}

#[test]
fn numbers_and_strings_keep_their_values() {
    let number = |text| match attribute(text) {
        Attribute::Number(number, _) => number,
        other => panic!("{other:?}"),
    };
    assert_eq!(number("-1.250000e-01 : f16"), Number::Float(-0.125));
    assert_eq!(number("0xFF800000 : f32"), Number::Bits(0xFF80_0000));
    assert_eq!(
        attribute("18446744073709551615 : ui64").as_integer(),
        Some(-1)
    );
    assert_eq!(
        attribute("array<i1: true, false>").as_integers().unwrap(),
        [1, 0]
    );
    assert_eq!(
        attribute(r#""a\22}\\\C3\A9\n""#).as_str(),
        Some("a\"}\\é\n")
    );
}

#[test]
fn constants_are_read_on_demand() {
    let constant = |literal: &str| {
        let module = holding(&format!("{literal} : tensor<2xf32>"));
        let Some(Attribute::Elements(elements)) = module.op(0).attribute("a") else {
            panic!("{literal}");
        };
        module.constant(elements)
    };
    let numbers = vec![Number::Float(1.5), Number::Bits(0x7FC0_0000)];
    assert_eq!(
        constant("dense<[(1.5,0x7FC00000)]>"),
        Some(Constant::Numbers(numbers))
    );
    assert_eq!(
        constant(r#"dense<"0x00FF">"#),
        Some(Constant::Bytes(vec![0, 255]))
    );
    assert_eq!(constant("dense_resource<__elided__>"), None);
}

#[test]
fn affine_maps_have_the_usual_precedence() {
    let map =
        attribute("affine_map<(d0, d1)[s0] -> (-d0 + d1 * 2 - s0, (d0 - 8) floordiv 2 mod 5)>");
    let results = &map.as_affine_map().unwrap().results;
    let values: Vec<_> = results
        .iter()
        .map(|each| each.evaluate(&[1, 10, 3]))
        .collect();
    assert_eq!(values, [Some(16), Some(1)]);
}

#[test]
fn a_dialects_own_syntax_is_kept_as_text() {
    let known = attribute("#x.y<sizes = [?, 3], map = affine_map<(d0) -> (d0)>, 4xi8 -> f, none>");
    let parameters: Vec<_> = known.as_dialect().unwrap().parameters.iter().collect();
    let texts: Vec<_> = (parameters
        .iter()
        .map(|(name, value)| (*name, value.as_str())))
    .collect();
    let expected = [
        ("sizes", Some("[?, 3]")),
        ("map", None),
        ("", Some("4xi8 -> f")),
        ("", Some("none")),
    ];
    assert_eq!(texts, expected);
    let others =
        "[affine_set<(d0) : (d0 >= 0)>, memref<?xf32, strided<[1]>>, tensor<*xf32>, !x<\">\">]";
    assert_eq!(attribute(others).as_array().unwrap().len(), 4);
}

#[test]
fn a_location_is_the_operations_own_and_else_its_callers() {
    let aliases = r#"#a = loc("layer"("f":3:1 to :9)) #b = loc(callsite(unknown at "f":9:1))"#;
    let place = |text| location(text, aliases).unwrap();
    assert_eq!(
        place(r#"fused<"why">[callsite(#a at "f":7:1), #b]"#),
        "f:3:1"
    );
    assert_eq!(place(r#"fused["f":0:0, "name", #b, #a]"#), "f:9:1");
    let endless = location("#a", r#"#a = loc(fused["f":5:1, #a, #a])"#);
    assert_eq!(endless.unwrap(), "f:5:1");
}

#[test]
fn files_may_have_a_mark_and_carriage_returns() {
    let text = format!("\u{feff}{}", FORMS.replace('\n', "\r\n"));
    assert_eq!(Module::parse(&text).unwrap().kernels().len(), 12);
}

#[test]
fn errors_name_their_place() {
    let undefined = "\"a\"() : () -> ()\n\"é\"(%x) : (i1) -> ()";
    assert_eq!(
        error(undefined),
        "line 2, column 5: this name is not defined"
    );
    let cut = "line 1, column 8: this is never closed; the file may be cut short";
    assert_eq!(error("\"a\"() ({ \"b\"() : () -> ()"), cut);
    let miscount = "line 1, column 31: expected one type for each result";
    assert_eq!(error("%x:4000000000 = \"a\"() : () -> i1"), miscount);
    assert_eq!(error(" "), "line 1, column 2: expected an operation");
    let custom = "line 2, column 1: expected an operation in MLIR's generic form";
    assert_eq!(error("#a = 1\nmodule {\n}"), custom);
}

#[test]
fn nesting_is_bounded() {
    let (many, attribute) = (100_000, |text| format!("#a = {text}"));
    let chain: String = (0..200)
        .map(|n| format!("#a{} = [#a{n}]\n", n + 1))
        .collect();
    for text in [
        "\"a\"() ({".repeat(many),
        attribute("[".repeat(many)),
        attribute("{a=".repeat(many)),
        attribute("tensor<f32,".repeat(many)),
        attribute(format!("affine_map<(d) -> ({}", "(".repeat(many))),
        attribute(format!("affine_map<(d) -> ({}", "d+".repeat(many))),
        format!("#a0 = 1\n{chain}"),
    ] {
        assert!(
            error(&text).ends_with("nested too deeply"),
            "{}",
            &text[..20]
        );
    }
    holding(&format!("{}{}", "#x.y<".repeat(1000), ">".repeat(1000)));
    assert_eq!(location(&"fused[".repeat(many), ""), None);
}
