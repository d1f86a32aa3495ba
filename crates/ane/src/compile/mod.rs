//! Compiles MIL with Apple's private frameworks, which are loaded at run time.
//!
//! There are two ways in, and they leave different files. `ANECCompile` writes a `.hwx` for any
//! target. `_ANEInMemoryModel` has the system's daemon compile for this Mac, as programs that run
//! on the Neural Engine do; the machine code stays with the daemon, but a working folder is left.

#[cfg(target_os = "macos")]
mod macos;
#[cfg(not(target_os = "macos"))]
mod unavailable;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use halscope_artifact::apple::{mil, text};
use halscope_artifact::{FileData, Folder};

pub use halscope_artifact::apple::bundle::MIL_FILE;
#[cfg(target_os = "macos")]
pub use macos::Compiler;
#[cfg(not(target_os = "macos"))]
pub use unavailable::Compiler;

/// Why a program was not compiled.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// This is not a Mac.
    #[error(
        "compiling for the Neural Engine needs macOS, as only Apple's private frameworks can do it; `halscope ane check` runs on any system"
    )]
    NeedsMacOs,
    /// The private interface is not as expected.
    #[error("this version of macOS lacks {0}")]
    Missing(String),
    /// The text is not MIL.
    #[error(transparent)]
    Syntax(#[from] halscope_artifact::Error),
    /// A file could not be read or written.
    #[error("cannot {verb} {}: {error}", path.display())]
    File {
        /// `read` or `write`.
        verb: &'static str,
        /// The file.
        path: PathBuf,
        /// The reason.
        error: io::Error,
    },
    /// Apple's compiler did not take the program.
    #[error("{interface} refused the program: {reason}")]
    Refused {
        /// The function or class that was asked.
        interface: &'static str,
        /// What it said.
        reason: String,
    },
}

/// A MIL program with the weight files that it names.
pub struct Source {
    text: String,
    /// By their paths after `@model_path/`.
    weights: BTreeMap<String, FileData>,
}

impl Source {
    /// Checks the syntax of `mil`, whose errors Apple's compiler would not locate, and reads its
    /// weights from `folder`.
    pub fn load(mil: &[u8], folder: &Path) -> Result<Self, Error> {
        let text = text::to_utf8(mil).into_owned();
        let (program, error) = mil::parse(&text);
        error.map_or(Ok(()), Err)?;
        let mut weights = BTreeMap::new();
        for reference in &program.references {
            let unreadable = |path, error| Error::File {
                verb: "read",
                path,
                error,
            };
            let Some(member) = reference.relative_path() else {
                let error =
                    io::Error::other("the path of a weight file must start with `@model_path/`");
                return Err(unreadable(reference.path.as_str().into(), error));
            };
            if !weights.contains_key(member) {
                let data = Folder::new(folder)
                    .read(member)
                    .map_err(|error| unreadable(folder.join(member), error))?;
                weights.insert(member.to_owned(), data);
            }
        }
        Ok(Self { text, weights })
    }

    /// Lays the program and its weights out in `folder` as the compiler expects them.
    pub fn write_to(&self, folder: &Path) -> Result<(), Error> {
        let weights = self
            .weights
            .iter()
            .map(|(member, data)| (member.as_str(), &data[..]));
        for (member, data) in weights.chain([(MIL_FILE, self.text.as_bytes())]) {
            let path = folder.join(member);
            (path.parent().map_or(Ok(()), fs::create_dir_all))
                .and_then(|()| fs::write(&path, data))
                .map_err(|error| Error::File {
                    verb: "write",
                    path,
                    error,
                })?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn program(path: &str) -> String {
        let blob = format!(r#"BLOBFILE(path = string("{path}"), offset = uint64(64))"#);
        format!(
            "program(1.3) {{ func main<ios18>() {{ fp16 w = const()[val = fp16({blob})]; }} -> (w); }}"
        )
    }

    #[test]
    fn a_source_takes_its_weights_along_and_drops_its_byte_order_mark() -> Result<(), Error> {
        let (from, to) = (
            halscope_testkit::Folder::default(),
            halscope_testkit::Folder::default(),
        );
        from.write("weights/w.bin", "data");
        let text = program("@model_path/weights/w.bin");
        Source::load(format!("\u{feff}{text}").as_bytes(), from.path())?.write_to(to.path())?;
        assert_eq!(fs::read_to_string(to.join("model.mil")).unwrap(), text);
        assert_eq!(
            fs::read_to_string(to.join("weights/w.bin")).unwrap(),
            "data"
        );
        Ok(())
    }

    #[test]
    fn bad_sources_are_refused_before_the_compiler_sees_them() {
        let folder = halscope_testkit::Folder::default();
        folder.write("outside.bin", "data");
        let inner = folder.write("inner/model.mil", "").with_file_name("");
        let refusal = |text: &str| {
            Source::load(text.as_bytes(), &inner)
                .err()
                .unwrap()
                .to_string()
        };
        assert!(refusal(&program("@model_path/../outside.bin")).contains("leads out"));
        assert!(refusal(&program("outside.bin")).contains("@model_path/"));
        assert!(refusal(&program("@model_path/none.bin")).contains("none.bin"));
        assert!(refusal("program(1.3)\n  oops").starts_with("line 2, column 3"));
    }
}
