//! Writing and opening reports, and exporting: `cargo bench -p halscope --bench report`.

use std::path::Path;
use std::time::Instant;

use halscope_testkit::bench::{MILLION, commands, loop_capture, minilm};
use halscope_testkit::{Folder, Page, Program, tool};

const OPENINGS: usize = 5;

fn main() {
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
