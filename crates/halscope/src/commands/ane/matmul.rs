//! `halscope ane matmul`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use halscope_ane::compile::{Compiler, MIL_FILE, Source};
use halscope_ane::matmul::{Matmul, OUTPUT};
use halscope_tensor::DType;

use super::compile::{self, DEFAULT_TARGET};
use crate::Outcome;
use crate::files::OutputFolder;
use crate::term::{Out, Safe};

/// Write model.mil for a matmul
///
/// Both operands share the f16 input x, of shape [1, IC, 1, SEQ + OC]: each row holds SEQ
/// activations and then OC weights. The output mm_y has the shape [1, OC, 1, SEQ].
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  halscope ane matmul --ic 8 --oc 8 --seq 8 --out-dtype f32 -o matmul"
)]
pub(super) struct Args {
    /// Input channels: the length of each sum
    #[arg(long, default_value_t = 8)]
    ic: u32,

    /// Output channels
    #[arg(long, default_value_t = 8)]
    oc: u32,

    /// Sequence length
    #[arg(long, default_value_t = 8)]
    seq: u32,

    /// Cast the result to f32, i32, i16, ui16, i8 or ui8
    #[arg(long, value_name = "TYPE", default_value_t = DType::F16)]
    out_dtype: DType,

    /// The folder to write to
    #[arg(short, long, value_name = "DIR")]
    out: PathBuf,

    /// Also compile the program and inspect the result, as `ane compile` does (macOS only)
    #[arg(long)]
    compile: bool,

    /// The chip to compile for, such as h13 (M1) or h16 (M4)
    #[arg(long, default_value = DEFAULT_TARGET, requires = "compile")]
    target: String,

    /// Replace files that are in the way
    #[arg(long)]
    force: bool,
}

impl Args {
    pub(super) fn run(self, out: &mut Out) -> Result<Outcome> {
        let Self {
            ic,
            oc,
            seq,
            out_dtype,
            ..
        } = self;
        let mil = Matmul {
            ic,
            oc,
            seq,
            output: out_dtype,
        }
        .to_mil()?;
        let compiler = self.compile.then(Compiler::load).transpose()?;
        let mut folder = OutputFolder::create(&self.out, self.force, &[])?;
        let path = folder.add(MIL_FILE, |file| file.write_all(mil.as_bytes()))?;
        if let Some(compiler) = compiler {
            let source = Source::load(mil.as_bytes(), &self.out)?;
            return compile::with_check(&path, mil.as_bytes(), &self.target, out, |out| {
                compile::run(&compiler, &source, &self.target, folder, out)
            });
        }
        folder.commit()?;
        let (input, output) = (
            format!("1x{ic}x1x{}xf16", seq + oc),
            format!("1x{oc}x1x{seq}x{out_dtype}"),
        );
        writeln!(
            out,
            "wrote {} (x: {input} -> {OUTPUT}: {output})",
            Safe(path.display())
        )?;
        Ok(Outcome::Clean)
    }
}
