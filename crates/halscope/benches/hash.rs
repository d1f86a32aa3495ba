//! `hash` on 4 GiB in the page cache: `cargo bench -p halscope --bench hash`.

use halscope_testkit::{Folder, Program, bench};

fn main() {
    let folder = Folder::default();
    let mut data = vec![0; 4 << 30];
    halscope_hash::fill(1, &mut data);
    let file = folder.write("data", data);
    let hash = |flags: &'static str| {
        let program = Program::new(env!("CARGO_BIN_EXE_halscope")).arg("hash");
        (flags, program.args(flags.split(' ')).arg(&file))
    };
    let cat = ("cat", Program::new("cat").arg(&file));
    let commands = vec![cat, hash("--each 32"), hash("--each 4KiB"), hash("--tree")];
    bench::commands("Hashing 4 GiB", 5, commands);
}
