//! Writing and opening reports, and exporting: `cargo bench -p halscope --bench report`.

use std::path::{Path, PathBuf};
use std::time::Instant;

use halscope_testkit::bench::{MILLION, commands, loop_capture, minilm, own_memory};
use halscope_testkit::{Folder, Page, Program, tool};

const OPENINGS: usize = 5;

/// One dispatch that writes 500 MiB.
const OUTER_SUM: &str = r#"
func.func @main(%column: tensor<12800xf32>, %row: tensor<10240xf32>) -> tensor<12800x10240xf32> {
  %empty = tensor.empty() : tensor<12800x10240xf32>
  %sum = linalg.generic {
    indexing_maps = [affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i, j)>],
    iterator_types = ["parallel", "parallel"]
  } ins(%column, %row : tensor<12800xf32>, tensor<10240xf32>) outs(%empty : tensor<12800x10240xf32>) {
  ^bb0(%a: f32, %b: f32, %unused: f32):
    %c = arith.addf %a, %b : f32
    linalg.yield %c : f32
  } -> tensor<12800x10240xf32>
  return %sum : tensor<12800x10240xf32>
}
"#;

fn main() {
    values_of_a_large_tensor();
    let (minilm, million) = (minilm("minilm.ireereplay"), loop_capture(MILLION));
    let cases = [
        ("all-MiniLM-L6-v2", &minilm, "report"),
        ("all-MiniLM-L6-v2", &minilm, "report --values"),
        ("1.14 million records", &million, "report"),
        (
            "11.4 million records",
            &loop_capture(10 * MILLION),
            "report",
        ),
        ("1.14 million records", &million, "export"),
    ];
    for (title, capture, arguments) in cases {
        let folder = Folder::default();
        let out = folder.join("out.html");
        let halscope = |arguments: &str| {
            let program = Program::new(env!("CARGO_BIN_EXE_halscope"))
                .env("HALSCOPE_RUNNER", tool("iree-run-replay"));
            program.args(arguments.split(' ')).arg(capture)
        };
        let writer = halscope(arguments).args(["--force", "-o"]).arg(&out);
        commands(
            title,
            3,
            vec![("info", halscope("info")), (arguments, writer)],
        );
        println!("  {:.2} MB", out.metadata().unwrap().len() as f64 / 1e6);
        if arguments != "export" {
            println!("  opens in {:.2} s", opening_time(&out));
        }
    }
}

fn values_of_a_large_tensor() {
    let folder = Folder::default();
    let capture = record_outer_sum(&folder);
    let report = || {
        Program::new(env!("CARGO_BIN_EXE_halscope"))
            .env("HALSCOPE_RUNNER", tool("iree-run-replay"))
            .args(["report", "--values", "-o", "-"])
            .arg(&capture)
    };
    let runner = Program::new(tool("iree-run-replay")).arg("--device=local-task");
    let rows = vec![
        ("iree-run-replay", runner.arg(&capture)),
        ("report --values", report()),
    ];
    commands("One tensor of 500 MiB", 3, rows);
    own_memory("report --values", report());
}

fn record_outer_sum(folder: &Folder) -> PathBuf {
    folder.write("sum.mlir", OUTER_SUM);
    let compile = "sum.mlir -o sum.vmfb --iree-hal-target-device=local \
        --iree-hal-local-target-device-backends=llvm-cpu --iree-llvmcpu-target-cpu=host";
    let record = "--module=sum.vmfb --device=local-sync --function=main --output= \
        --input=12800xf32=1.5 --input=10240xf32=2.25 --device_replay_output=sum.ireereplay";
    for (name, arguments) in [("iree-compile", compile), ("iree-run-module", record)] {
        let program = Program::new(tool(name)).args(arguments.split_whitespace());
        program.cwd(folder.path()).exits(0);
    }
    folder.join("sum.ireereplay")
}

/// The median time from the navigation to the first frame after the script has drawn everything.
/// Each opening has a new browser, whose start is not counted.
fn opening_time(report: &Path) -> f64 {
    let mut times = [(); OPENINGS].map(|()| {
        let mut page = Page::default();
        let start = Instant::now();
        page.open(report, "");
        let time = start.elapsed().as_secs_f64();
        assert!(page.text("#detail h2").starts_with("Step"));
        time
    });
    times.sort_by(f64::total_cmp);
    times[OPENINGS / 2]
}
