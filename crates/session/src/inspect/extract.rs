//! Writes the parts of each artifact to one folder.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use halscope_artifact::Artifact;

use super::walk::Entry;
use crate::{OutputFolder, Result, file_name};

pub(super) struct Extraction {
    folder: OutputFolder,
    /// In lower case, since macOS usually ignores case.
    taken: HashSet<String>,
    /// How often each name was asked for.
    wanted: HashMap<String, usize>,
}

impl Extraction {
    pub(super) fn new(folder: &Path, replace: bool, inputs: &[Entry]) -> Result<Self> {
        let inputs: Vec<_> = inputs.iter().map(|entry| entry.path.as_path()).collect();
        let folder = OutputFolder::create(folder, replace, &inputs)?;
        Ok(Self {
            folder,
            taken: HashSet::new(),
            wanted: HashMap::new(),
        })
    }

    /// Writes each part as `SOURCE.PART.EXTENSION`, and returns the paths that they will have.
    pub(super) fn add(&mut self, source: &Path, artifact: &Artifact<'_>) -> Result<Vec<PathBuf>> {
        let source = file_name(&source.file_stem().unwrap_or_default().to_string_lossy());
        let parts = artifact.parts();
        let paths = parts.iter().map(|part| {
            let name = self.unique_name(
                &format!("{source:.100}.{}", file_name(&part.name)),
                part.extension,
            );
            self.folder.add(name, |file| part.write_to(file))
        });
        paths.collect()
    }

    fn unique_name(&mut self, stem: &str, extension: &str) -> String {
        let times = self
            .wanted
            .entry(format!("{stem}.{extension}").to_lowercase())
            .or_default();
        loop {
            *times += 1;
            let name = match *times {
                1 => format!("{stem}.{extension}"),
                times => format!("{stem}-{times}.{extension}"),
            };
            if self.taken.insert(name.to_lowercase()) {
                return name;
            }
        }
    }

    pub(super) fn commit(self) -> Result<()> {
        if self.taken.is_empty() {
            return Ok(());
        }
        self.folder.commit()
    }
}
