//! A script's modules, which have to share the one context of `iree-run-module`.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use halscope_analysis::Objects;
use halscope_artifact::iree::module_name_range;
use halscope_replay::toolchain::{Toolchain, phase_files, unmerged_file};
use halscope_rewrite::{StoredIr, StoredModule};
use memchr::memmem;

use super::journal::{Journal, Module};
use crate::record::ir_text;
use crate::{Input, Result};

/// The modules in the order in which they are loaded.
pub(super) struct Modules<'j> {
    loaded: Vec<&'j Module>,
    pub(super) files: Vec<PathBuf>,
    /// The name that each module is loaded under, by its context and its name in the script.
    pub(super) names: BTreeMap<(u64, &'j str), String>,
}

impl<'j> Modules<'j> {
    /// A module whose name is taken is loaded from a copy with another name.
    pub(super) fn of(journal: &'j Journal, toolchain: &Toolchain) -> Result<Self> {
        let all = (journal.contexts.iter())
            .flat_map(|(&id, context)| context.modules.iter().map(move |module| (id, module)));
        let mut taken = HashSet::from_iter(all.clone().map(|(_, module)| module.name.clone()));
        let (mut loaded, mut files, mut names) =
            (Vec::<&Module>::new(), Vec::new(), BTreeMap::new());
        for (context, module) in all {
            let (mut name, mut file) = (module.name.clone(), module.file.clone());
            if loaded.iter().any(|other| other.name == name) {
                file = toolchain.scratch(format!("renamed-{}.vmfb", files.len()));
                name = copy_renamed(&module.file, &file, &mut taken)?;
            }
            names.insert((context, &*module.name), name);
            loaded.push(module);
            files.push(file);
        }
        Ok(Self {
            loaded,
            files,
            names,
        })
    }

    /// Whether any two modules differ. Two different kernels may then share a name.
    pub(super) fn are_several(&self) -> bool {
        (self.loaded.windows(2)).any(|pair| pair[0].file != pair[1].file)
    }

    /// The IR of the modules that the script compiled, and the names of other modules with kernels.
    pub(super) fn ir(&self, objects: &Objects<'_>) -> Result<(StoredIr, Vec<String>)> {
        let (mut modules, mut without_ir) = (Vec::new(), Vec::new());
        let mut by_file = BTreeMap::<_, Vec<u64>>::new();
        for (module, executable) in self.owners(objects)? {
            by_file.entry(&module.file).or_default().push(executable);
        }
        for module in &self.loaded {
            let Some(executables) = by_file.remove(&module.file) else {
                continue;
            };
            match module
                .phases
                .as_deref()
                .map(ir_in_folder)
                .transpose()?
                .flatten()
            {
                Some(text) => modules.push(StoredModule { executables, text }),
                None => without_ir.push(module.name.clone()),
            }
        }
        let mut ir = StoredIr::default();
        match &mut modules[..] {
            [only] if without_ir.is_empty() => ir.text = std::mem::take(&mut only.text),
            _ => ir.modules = modules,
        }
        Ok((ir, without_ir))
    }

    /// Each executable's id, and the module that holds its bytes. Two modules may hold the same
    /// bytes, and then load them in turn.
    fn owners(&self, objects: &Objects<'_>) -> Result<Vec<(&'j Module, u64)>> {
        let files = self.files.iter().map(|file| Input::open(file));
        let files = files.collect::<Result<Vec<_>>>()?;
        let (mut owners, mut claimed, mut current) = (Vec::new(), HashSet::new(), 0);
        for executable in objects.executables() {
            let code = executable.prepare.data;
            let mut in_turn = (current..files.len()).chain(0..current);
            let owner = in_turn.find(|&index| {
                let mut places = memmem::find_iter(&files[index], code);
                places.any(|at| claimed.insert((index, at, executable.device)))
            });
            current = owner.unwrap_or(current);
            owners.push((self.loaded[current], executable.id));
        }
        Ok(owners)
    }
}

fn ir_in_folder(phases: &Path) -> io::Result<Option<String>> {
    let Some(phase) = phase_files(phases).unwrap_or_default().pop() else {
        return Ok(None);
    };
    ir_text(&phase, unmerged_file(phases)?.as_deref()).map(Some)
}

/// Copies a module under a new name, which is as long as the old so that nothing has to move.
fn copy_renamed(from: &Path, to: &Path, taken: &mut HashSet<String>) -> Result<String> {
    let nameless = || io::Error::other("two modules have one name, and it cannot be changed");
    let range = module_name_range(&Input::open(from)?).ok_or_else(nameless)?;
    let width = range.len();
    let letters = ('a'..='z').chain('A'..='Z').map(String::from);
    let names = letters.chain((0..).map(|number| format!("m{number}")));
    let mut names =
        (names.take_while(|name| name.len() <= width)).map(|it| format!("{it:_<width$}"));
    let name = (names.find(|name| taken.insert(name.clone()))).ok_or_else(nameless)?;
    fs::copy(from, to)?;
    (fs::File::options().write(true).open(to)?)
        .write_all_at(name.as_bytes(), range.start as u64)?;
    Ok(name)
}
