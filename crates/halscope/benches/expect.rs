//! `run --expect` on a tensor of 500 MiB: `cargo bench -p halscope --bench expect`.

use halscope_testkit::bench::{commands, own_memory};
use halscope_testkit::capture::{Builder, UNORDERED, range};
use halscope_testkit::{Folder, Program, tool};

const LENGTH: u64 = 500 << 20;

fn main() {
    let mut builder = Builder::default();
    let buffer = builder.allocate(LENGTH);
    let fill = builder.begin(true, 0);
    builder.fill(fill, range(buffer, 0, LENGTH), 0x3c);
    builder.end(fill);
    builder.execute(fill, &[], UNORDERED);
    builder.host_read(buffer, 0, LENGTH);
    let folder = Folder::default();
    let capture = folder.write("large.ireereplay", builder.finish());
    let references = format!(
        "import numpy as np; x = np.full({LENGTH}, 0x3c, 'u1').view('f4')\n\
         np.save('same', x); np.save('wider', x.astype('f8')); np.savez_compressed('deflated', x)"
    );
    let python = Program::new(tool("python")).args(["-c", &references]);
    python.cwd(folder.path()).exits(0);

    let files = ["same.npy", "wider.npy", "deflated.npz"];
    let run = |file: &str| {
        Program::new(env!("CARGO_BIN_EXE_halscope"))
            .env("HALSCOPE_RUNNER", tool("iree-run-replay"))
            .arg("run")
            .arg(&capture)
            .arg("--expect")
            .arg(folder.join(file))
    };
    let runner = Program::new(tool("iree-run-replay")).arg("--device=local-task");
    let mut rows = vec![("iree-run-replay", runner.arg(&capture))];
    rows.extend(files.map(|file| (file, run(file))));
    commands("run --expect on 500 MiB of f32", 3, rows);
    for file in files {
        own_memory(file, run(file));
    }
}
