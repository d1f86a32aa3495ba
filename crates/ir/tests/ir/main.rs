//! The parser, and what it says of the kernels in `testdata/ir/forms.mlir`.

mod accesses;
mod cost;
mod host;
mod standalone;
mod syntax;

use halscope_ir::Module;

const FORMS: &str = include_str!("../../../../testdata/ir/forms.mlir");

fn forms() -> Module {
    Module::parse(FORMS).unwrap()
}
