//! What a capture holds that can be a file of its own.

use std::collections::HashSet;

use halscope_analysis::{
    Action, Crossing, Event, Executable, File, Objects, Role, Run, Selector, Traffic, walk,
};
use halscope_capture::Capture;
use halscope_rewrite::StoredIr;
use halscope_tensor::irpa;

use super::{Kind, Origin};
use crate::FilePosition;
use crate::parameters::Parameters;

pub(super) struct Item<'a> {
    pub(super) kind: Kind,
    /// The name of its file, without the extension. Nothing in it is text from the capture.
    pub(super) stem: String,
    pub(super) extension: &'static str,
    pub(super) bytes: &'a [u8],
    /// What the capture holds in place of those bytes, if it compresses them.
    pub(super) compressed: Option<&'a [u8]>,
    pub(super) record: u64,
    pub(super) origin: Origin,
}

/// The items that a selector chooses.
pub(super) struct Found<'a> {
    pub(super) items: Vec<Item<'a>>,
    /// The ids of the files whose chosen reads the capture does not embed.
    pub(super) external: Vec<u64>,
    pub(super) run: Run<'a>,
}

/// A step chooses the data that it brings in, or the executable that it dispatches.
pub(super) fn find<'a>(
    capture: &Capture<'a>,
    selector: &Selector,
    parameters: &mut Parameters,
) -> Found<'a> {
    let (mut data, mut dispatched) = (Vec::new(), HashSet::new());
    // A command that is submitted many times brings in the same bytes of the capture each time.
    let mut seen = HashSet::new();
    let (mut external, mut read_whole) = (Vec::new(), HashSet::new());
    let (mut traffic, mut chosen_copies) = (Traffic::default(), HashSet::new());
    let run = walk(capture, |event, objects| {
        if let Event::Step(step) = event {
            let is_chosen = selector.matches(step);
            if let (true, Action::Dispatch(launch)) = (is_chosen, step.action) {
                dispatched.insert(launch.kernel.executable);
            }
            let supply = match traffic.step(step, objects) {
                Some(Crossing::Supply(supply)) if is_chosen => supply,
                Some(Crossing::FedBack(supply)) if chosen_copies.remove(&supply.step) => supply,
                Some(Crossing::HostCopy { .. }) if is_chosen => {
                    chosen_copies.insert(step.index);
                    return;
                }
                _ => return,
            };
            let file = supply.file.and_then(|(id, _)| objects.file(id));
            let Some(bytes) = supply.bytes else {
                return external.extend(file.map(|file| file.id));
            };
            let whole = file.filter(|file| file.object.length == bytes.len() as u64);
            read_whole.extend(whole.map(|file| file.id));
            if seen.insert(bytes.as_ptr_range()) {
                data.push(Item {
                    kind: match supply.role {
                        Role::Input => Kind::Input,
                        Role::Weights => Kind::Weights,
                    },
                    stem: format!("{}-step{}", supply.role.name(), supply.step),
                    extension: "bin",
                    bytes,
                    compressed: None,
                    record: supply.record,
                    origin: Origin::Step {
                        step: supply.step,
                        target: supply.target,
                        file: (supply.file).map(|(id, at)| FilePosition::new(id, at, objects)),
                        parameter: file.zip(supply.file).and_then(|(file, (_, at))| {
                            parameters.name(
                                supply.record,
                                file,
                                at..at.saturating_add(supply.target.length),
                            )
                        }),
                    },
                });
            }
        }
    });

    let objects = &run.objects;
    let mut items: Vec<_> = (objects.executables().iter())
        .filter(|executable| selector.is_everything() || dispatched.contains(&executable.id))
        .map(|executable| executable_item(executable, objects))
        .collect();
    items.append(&mut data);
    let files = (objects.files().iter())
        .filter(|file| selector.is_everything() && !read_whole.contains(&file.id));
    items.extend(files.filter_map(|file| file_item(file, objects)));
    external.sort_unstable();
    external.dedup();
    Found {
        items,
        external,
        run,
    }
}

fn executable_item<'a>(executable: &Executable<'a>, objects: &Objects<'a>) -> Item<'a> {
    let kernels = &objects.kernels()[executable.kernels.clone().unwrap_or_default()];
    let names = kernels.iter().map(|kernel| kernel.name.to_string());
    let bytes = executable.prepare.data;
    Item {
        kind: Kind::Executable,
        stem: format!("executable-{}", executable.id),
        extension: match executable.compiled().map(|compiled| compiled.format) {
            Some("elf") => "so",
            Some("vmfb") => "vmfb",
            _ => "bin",
        },
        bytes,
        compressed: None,
        record: executable.record,
        origin: Origin::Executable {
            executable: executable.id,
            device: executable.device,
            format: executable.format().into_owned(),
            kernels: names.collect(),
        },
    }
}

/// A file that the capture embeds whole.
fn file_item<'a>(file: &File<'a>, objects: &Objects<'a>) -> Option<Item<'a>> {
    let bytes = file.contents()?;
    Some(Item {
        kind: Kind::Weights,
        stem: format!("weights-file{}", file.id),
        extension: match bytes.starts_with(irpa::MAGIC) {
            true => "irpa",
            false => "bin",
        },
        bytes,
        compressed: None,
        record: file.record,
        origin: Origin::File {
            file: FilePosition::new(file.id, 0, objects),
        },
    })
}

/// The stored IR, named `executable-sources` after its phase, and the imported model if any.
pub(super) fn of_ir<'a>(ir: &'a StoredIr, encoded: &'a [u8]) -> impl Iterator<Item = Item<'a>> {
    let item = move |stem: &str, text: &'a str, source_name| Item {
        kind: Kind::Ir,
        stem: stem.to_owned(),
        extension: "mlir",
        bytes: text.as_bytes(),
        compressed: Some(encoded),
        record: 0,
        origin: Origin::Ir { source_name },
    };
    let phases = ir
        .texts()
        .enumerate()
        .map(move |(index, text)| match index {
            0 => item("executable-sources", text, None),
            _ => item(&format!("executable-sources-{index}"), text, None),
        });
    let model = item("imported-model", &ir.source, Some(ir.source_name.clone()));
    phases.chain([model]).filter(|it| !it.bytes.is_empty())
}
