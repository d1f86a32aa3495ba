//! The weights of a bundle: blobs that a program gives a name and a shape.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use halscope_tensor::{ShapedType, Stats, npy};
use serde_json::{Value, json};

use super::blob::{self, Record};
use super::mil::Program;
use super::stats::{stats_json, stats_table};
use super::store::{Store, Stored, Unresolved};
use crate::{Cell, FileData, Finding, Part, Reader, Summary, Tree};

/// A tensor in one of a bundle's files.
pub(super) struct Weight {
    /// `None` for a blob that nothing refers to.
    pub(super) name: Option<String>,
    /// The functions that refer to it.
    pub(super) functions: Vec<String>,
    pub(super) ty: ShapedType,
    /// The member of the bundle that holds it.
    pub(super) member: String,
    pub(super) file: FileData,
    /// Where the program says that it is.
    pub(super) offset: u64,
    pub(super) data: Range<usize>,
}

#[derive(Default)]
pub(super) struct Weights(pub(super) Vec<Weight>);

impl Weights {
    /// Follows the references of `program`, which is in the bundle's file `program_file`, and
    /// reports those that disagree with their blobs.
    pub(super) fn resolve(
        mut store: Store<'_>,
        program_file: &str,
        program: &Program,
        tree: &mut Tree,
    ) -> Self {
        let mut seen = HashMap::new();
        let mut weights = Vec::new();
        for reference in &program.references {
            let mut report = |message| {
                tree.report(Finding::error(reference.location, message).in_file(program_file));
            };
            let Stored {
                member,
                file,
                record,
                ty,
                mismatch,
            } = match store.follow(reference) {
                Ok(stored) => stored,
                Err(Unresolved::AlreadyReported) => continue,
                Err(Unresolved::Absent(why) | Unresolved::File(why) | Unresolved::Record(why)) => {
                    report(why);
                    continue;
                }
            };
            mismatch.into_iter().for_each(report);
            // The functions of a program often repeat each other's constants.
            let key = (&reference.path, reference.offset, &reference.name);
            let index = *seen.entry(key).or_insert_with(|| {
                let name = Some(reference.name.clone());
                weights.push(Weight::of_blob(name, ty, member, &file, &record));
                weights.len() - 1
            });
            let functions = &mut weights[index].functions;
            if functions.last() != Some(&reference.function) {
                functions.push(reference.function.clone());
            }
        }

        let named: HashSet<_> = weights
            .iter()
            .map(|weight| (weight.member.clone(), weight.offset))
            .collect();
        for (member, file) in store
            .files
            .iter()
            // In a file that a pipeline shares, the remaining blobs belong to other stages.
            .filter(|(member, _)| !member.starts_with("../"))
            .filter_map(|(member, file)| Some((member, file.as_ref()?)))
        {
            let reader = Reader::new(file);
            // The file's own damage is reported with the file.
            for record in blob::records(reader, drop) {
                if record.fits_in(reader) && !named.contains(&(member.clone(), record.offset)) {
                    weights.push(Weight::of_blob(
                        None,
                        record.flat(reader),
                        member.clone(),
                        file,
                        &record,
                    ));
                }
            }
        }
        Self(weights)
    }

    /// Each weight with its statistics, which are computed once for each blob.
    fn with_stats(&self) -> impl Iterator<Item = (&Weight, Stats)> {
        let mut known = HashMap::new();
        self.0.iter().map(move |weight| {
            let stats = known.entry((&weight.member, weight.offset, weight.ty.dtype()));
            (
                weight,
                *stats.or_insert_with(|| Stats::of_tensor(&weight.ty, weight.bytes())),
            )
        })
    }

    pub(super) fn summarize(&self, summary: &mut Summary) {
        let has_one_file = self
            .0
            .windows(2)
            .all(|pair| pair[0].member == pair[1].member);
        let functions: HashSet<_> = self.0.iter().flat_map(|it| &it.functions).collect();
        let rows = self.with_stats().map(|(weight, stats)| {
            let cells = [
                weight.name.as_deref().unwrap_or("(not referred to)").into(),
                (functions.len() > 1)
                    .then(|| weight.functions.join(", "))
                    .into(),
                weight.ty.to_string().into(),
                (!has_one_file).then_some(weight.member.as_str()).into(),
                Cell::Hex(weight.offset),
                Cell::Size(weight.data.len() as u64),
            ];
            (cells, Some(stats))
        });
        let title = match self.0.first() {
            Some(first) if has_one_file => format!("weights in {}", first.member),
            _ => "weights".to_owned(),
        };
        let columns = ["name", "functions", "type", "file", "offset", "size"];
        stats_table(summary, title, columns, rows);
    }

    pub(super) fn json(&self) -> Value {
        let json = |(weight, stats): (&Weight, _)| {
            json!({
                "name": weight.name,
                "functions": weight.functions,
                "dtype": weight.ty.dtype().name(),
                "shape": weight.ty.shape(),
                "path": weight.member,
                "offset": weight.offset,
                "size": weight.data.len(),
                "stats": stats_json(Some(stats)),
            })
        };
        self.with_stats().map(json).collect()
    }

    pub(super) fn parts(&self) -> Vec<Part<'_>> {
        self.0.iter().map(Weight::part).collect()
    }
}

impl Weight {
    fn of_blob(
        name: Option<String>,
        ty: ShapedType,
        member: String,
        file: &FileData,
        record: &Record,
    ) -> Self {
        Self {
            name,
            functions: Vec::new(),
            ty,
            member,
            file: file.clone(),
            offset: record.offset,
            data: record.data(Reader::new(file)),
        }
    }

    fn bytes(&self) -> &[u8] {
        &self.file[self.data.clone()]
    }

    fn part(&self) -> Part<'_> {
        let unnamed = || {
            format!(
                "blob-{}",
                blob::padded_offset(self.offset, Reader::new(&self.file))
            )
        };
        Part::new(self.name.clone().unwrap_or_else(unnamed), "npy", |out| {
            npy::write(out, &self.ty, self.bytes())
        })
    }
}
