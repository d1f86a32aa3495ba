//! The compiler's IR.

use halscope_ir::{Access, AccessKind, Attribute, Kernel, Module};

/// Parses MLIR in the generic form, and asks it all that the commands do.
pub fn ir(data: &[u8]) -> bool {
    let Ok(module) = Module::parse(&String::from_utf8_lossy(data)) else {
        return false;
    };
    for op in module.ops() {
        op.location();
        if let Some(Attribute::Elements(elements)) = op.attribute("value") {
            module.constant(elements);
        }
    }
    let sites = module.ops().filter(|op| op.name() == "stream.cmd.dispatch");
    if let Some(main) = module.function("main") {
        let results = main.results(sites.map(|site| (site.index(), &[3, 0, 5, 0][..])));
        for tensor in main.arguments().into_iter().chain(results).flatten() {
            tensor.with_len(96);
        }
    }
    let light = Module::parse(&module.without_weights()).expect("it parses without its weights");
    for kernel in module.kernels() {
        // A kernel may use a value from outside its executable, so this need not succeed.
        Module::parse(&kernel.excerpt()).ok();
        let twin = light.kernel(kernel.name()).expect("kernels are kept");
        for constant in [0, 3, u32::MAX] {
            let found = accesses(kernel, constant);
            assert_eq!(found, accesses(twin, constant));
            check_rows(&found.unwrap_or_default());
        }
    }
    true
}

/// With each 64-bit constant's low half set to `low`.
fn accesses(kernel: Kernel, low: u32) -> Option<Vec<Access>> {
    let count = kernel.constant_count().min(64);
    let constants: Vec<u32> = [low, 0].into_iter().cycle().take(count).collect();
    kernel.accesses(&constants).ok()
}

fn check_rows(accesses: &[Access]) {
    for access in accesses {
        let Some(rows) = &access.rows else { continue };
        assert!(access.is_partial);
        assert_eq!(accesses[rows.indices].kind, AccessKind::Read);
        let (hull, indices) = (access.view.hull(), [[0; 8], [1, 0, 0, 0, 0, 0, 0, 0]]);
        let ranges = rows.ranges(&access.view, indices.as_flattened());
        for range in ranges.unwrap_or_default() {
            assert!(hull.start <= range.start && range.end <= hull.end);
        }
    }
}
