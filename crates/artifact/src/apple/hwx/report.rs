//! The summary and the JSON of a `.hwx`.

use serde_json::{Value, json};

use super::{Bits, Hwx, Port, Symbol, Task};
use crate::apple::{abridged_table, join};
use crate::{Cell, Contents, Evidence, Part, Spanned, Summary};

/// One of the places that hold a port's element type.
struct Place {
    what: String,
    /// The task and the register, unless it is in the port's description.
    register: Option<(usize, Bits)>,
    /// `None` for a register that the task does not write.
    value: Option<Spanned<u64>>,
    /// The value as a person would look for it.
    shown: String,
    evidence: Evidence,
}

impl Hwx<'_> {
    fn dtype_places(&self, port: &Port) -> Vec<Place> {
        let described = |what: &str, value, shown| Place {
            what: what.to_owned(),
            register: None,
            value: Some(value),
            shown,
            evidence: self.chip.evidence(),
        };
        let (number, [.., stride]) = (port.type_number, port.strides);
        let name = port.type_name.as_deref().unwrap_or("unknown");
        let mut places = vec![
            described(
                "port record",
                number.map(u64::from),
                format!("{} ({name})", number.value),
            ),
            described(
                "port record, element stride",
                stride,
                stride.value.to_string(),
            ),
        ];
        if let Some(layout) = &port.layout {
            if let Some(axis) = layout.axis('w') {
                places.push(described(
                    "layout string, element stride",
                    axis.stride,
                    format!("\"{}\"", axis.stride.value),
                ));
            }
            let number = layout.type_number;
            places.push(described(
                "layout string",
                number.map(u64::from),
                format!("\"{}\"", number.value),
            ));
        }
        for transfer in &port.transfers {
            let (task, channel) = (&self.tasks[transfer.task], transfer.channel);
            let registers = [
                ("format", Some(channel.format)),
                ("engine format", Some(channel.engine_format)),
                ("L2 width", channel.l2_width),
            ];
            for (what, bits) in registers {
                let Some(bits) = bits else { continue };
                let word = task.register(bits.address);
                let shown = match word.map(|word| word.value) {
                    None => "not written".to_owned(),
                    Some(word) if bits == channel.format => {
                        format!(
                            "{word:#010x} ({})",
                            channel
                                .dtype_in(word)
                                .map_or("unknown", |dtype| dtype.name())
                        )
                    }
                    Some(word) => format!("{} in {word:#010x}", bits.get(word)),
                };
                places.push(Place {
                    what: format!("{} {what}", channel.name),
                    register: Some((transfer.task, bits)),
                    value: word.map(|word| word.map(u64::from)),
                    shown,
                    evidence: task.evidence,
                });
            }
        }
        places
    }

    /// The names of the ports that `task` writes, or else reads.
    fn ports_of(&self, task: &Task, writes: bool) -> Vec<&str> {
        (task.ports.into_iter().zip(&task.map.channels))
            .filter(|(_, channel)| channel.is_destination() == writes)
            .filter_map(|(port, _)| Some(self.ports[port?].name.as_str()))
            .collect()
    }

    fn all_symbols(&self) -> impl Iterator<Item = &Symbol> {
        self.symbols.iter().flat_map(|table| &table.symbols)
    }

    fn catalogue(&self) -> impl Iterator<Item = (&u32, &String)> {
        self.symbols.iter().flat_map(|table| &table.catalogue)
    }

    /// The lines of the banner that are command-line flags.
    fn compiler_flags(&self) -> Vec<&str> {
        let lines = self.banner.iter().flat_map(|banner| banner.lines());
        lines
            .map(str::trim)
            .filter(|line| line.starts_with('-'))
            .collect()
    }

    fn evidence(&self) -> Evidence {
        let mut of_tasks = self.tasks.iter().map(|task| task.evidence);
        of_tasks
            .find(|&evidence| evidence == Evidence::Reported)
            .unwrap_or(self.chip.evidence())
    }

    fn summarize_ports(&self, summary: &mut Summary) {
        let rows = self.ports.iter().map(|port| {
            [
                port.name.as_str().into(),
                (self.procedures.len() > 1)
                    .then_some(port.procedure.as_str())
                    .into(),
                port.direction.name().into(),
                port.dtype_name().into(),
                join(port.shape.map(|extent| extent.value), "x").into(),
                join(port.strides.map(|stride| stride.value), ",").into(),
                port.size().into(),
            ]
        });
        summary.table(
            "ports",
            [
                "name",
                "procedure",
                "direction",
                "dtype",
                "NxCxHxW",
                "strides",
                "bytes",
            ],
            rows,
        );

        let rows = self.ports.iter().flat_map(|port| {
            self.dtype_places(port).into_iter().map(|place| {
                let what = match place.register {
                    Some((task, bits)) => format!("task {task}, {} ({bits})", place.what),
                    None => place.what,
                };
                [
                    port.name.as_str().into(),
                    place
                        .value
                        .map(|value| Cell::Hex(value.offset as u64))
                        .into(),
                    what.into(),
                    place.shown.into(),
                    reported(place.evidence),
                ]
            })
        });
        summary.table(
            "where each dtype is stored",
            ["port", "offset", "place", "value", "evidence"],
            rows,
        );
    }

    fn summarize_tasks(&self, summary: &mut Summary) {
        let names = |task, writes| {
            Cell::from(Some(self.ports_of(task, writes).join(", ")).filter(|it| !it.is_empty()))
        };
        let rows = self.tasks.iter().enumerate().map(|(index, task)| {
            let mut counts: Vec<(&str, usize)> = Vec::new();
            for (block, run) in task.blocks() {
                match counts.iter_mut().find(|(name, _)| *name == block) {
                    Some((_, count)) => *count += run.len(),
                    None => counts.push((block, run.len())),
                }
            }
            [
                index.into(),
                Cell::Hex(task.range.start as u64),
                task.range.len().into(),
                names(task, false),
                names(task, true),
                join(
                    counts
                        .iter()
                        .map(|(block, count)| format!("{block} {count}")),
                    ", ",
                )
                .into(),
            ]
        });
        abridged_table(
            summary,
            "tasks",
            [
                "task",
                "offset",
                "bytes",
                "reads",
                "writes",
                "registers by block",
            ],
            rows,
        );
    }

    fn summarize_container(&self, summary: &mut Summary) {
        let rows = self.commands.iter().map(|command| {
            [
                Cell::Hex(command.bytes.offset(0) as u64),
                Cell::Hex(command.kind.into()),
                command.bytes.len().into(),
                command.role.name().into(),
                command.subject().into(),
            ]
        });
        abridged_table(
            summary,
            "load commands",
            ["offset", "kind", "bytes", "role", "name"],
            rows,
        );

        let rows = self.sections().map(|section| {
            [
                section.name.as_str().into(),
                Cell::Hex(section.address.value),
                Cell::Size(section.size.value),
                section.offset.map(Cell::Hex).into(),
                Some(section.relocation_count())
                    .filter(|&count| count > 0)
                    .into(),
                section.purpose().into(),
            ]
        });
        abridged_table(
            summary,
            "sections",
            ["name", "address", "size", "offset", "relocations", "holds"],
            rows,
        );

        let rows = self
            .all_symbols()
            .filter(|symbol| symbol.catalogue_entry().is_none())
            .map(|symbol| {
                let address = Some(symbol.value.value).filter(|&address| address != 0);
                [
                    symbol.kind_name().into(),
                    address.map(Cell::Hex).into(),
                    symbol.name.value.as_str().into(),
                ]
            });
        abridged_table(summary, "symbols", ["kind", "address", "name"], rows);
    }

    fn port_json(&self, port: &Port) -> Value {
        let places = self.dtype_places(port).into_iter().map(|place| {
            json!({
                "place": place.what,
                "offset": place.value.map(|value| value.offset),
                "size": place.value.map(|value| value.len),
                "value": place.value.map(|value| value.value),
                "task": place.register.map(|(task, _)| task),
                "register": place.register.map(|(_, bits)| bits.address),
                "mask": place.register.map(|(_, bits)| bits.mask),
                "evidence": place.evidence.name(),
            })
        });
        json!({
            "name": port.name,
            "direction": port.direction.name(),
            "dtype": port.dtype_name(),
            "dtype_offset": port.type_number.offset,
            "shape": port.shape.map(|extent| extent.value),
            "strides": port.strides.map(|stride| stride.value),
            "size": port.size(),
            "label": port.label,
            "procedure": port.procedure,
            "address": port.address,
            "dtype_places": Value::from_iter(places),
        })
    }

    fn task_json(&self, task: &Task) -> Value {
        let blocks = task.blocks().flat_map(|(name, run)| {
            let adjacent = run.chunk_by(|a, b| a.address + 4 == b.address && a.word.offset + 4 == b.word.offset);
            adjacent.map(move |run| {
                let values = Value::from_iter(run.iter().map(|register| register.word.value));
                json!({ "name": name, "address": run[0].address, "offset": run[0].word.offset, "values": values })
            })
        });
        json!({
            "id": task.id,
            "procedure": self.procedures[task.procedure].name,
            "offset": task.range.start,
            "size": task.range.len(),
            "reads": self.ports_of(task, false),
            "writes": self.ports_of(task, true),
            "evidence": task.evidence.name(),
            "blocks": Value::from_iter(blocks),
        })
    }
}

fn reported(evidence: Evidence) -> Cell {
    (evidence == Evidence::Reported)
        .then(|| evidence.name())
        .into()
}

impl Contents for Hwx<'_> {
    fn summarize(&self, summary: &mut Summary) {
        let chip = match self.chip.target().zip(self.chip.products()) {
            Some((target, products)) => format!("{target} ({products})"),
            None => format!("unknown (subtype {})", self.chip.subtype),
        };
        summary.fact("chip", chip);
        summary.fact("compiler", self.compiler_version());
        for procedure in &self.procedures {
            summary.fact("procedure", procedure.name.as_str());
        }
        let types = join(
            self.catalogue()
                .map(|(number, name)| format!("{number} {name}")),
            ", ",
        );
        summary.fact(
            "type catalogue",
            Some(types).filter(|types| !types.is_empty()),
        );
        if self.evidence() == Evidence::Reported {
            summary.note(
                "This layout is reported, not confirmed: it fits published records for h14 to h18, but whole files have been checked only for h13.",
            );
        }
        self.summarize_ports(summary);
        self.summarize_tasks(summary);
        self.summarize_container(summary);
    }

    fn json(&self) -> Value {
        let commands = self.commands.iter().map(|command| {
            json!({
                "kind": command.kind,
                "role": command.role.name(),
                "name": command.subject(),
                "offset": command.bytes.offset(0),
                "size": command.bytes.len(),
            })
        });
        let sections = self.sections().map(|section| {
            json!({
                "name": section.name,
                "address": section.address.value,
                "size": section.size.value,
                "offset": section.offset,
                "relocations": section.relocation_count(),
            })
        });
        let symbols = self.all_symbols().map(|symbol| {
            json!({ "name": symbol.name.value, "type": symbol.kind, "section": symbol.section, "value": symbol.value.value })
        });
        let procedures = self.procedures.iter().map(
            |procedure| json!({ "name": procedure.name, "task_count": procedure.task_count.value }),
        );
        let catalogue = self
            .catalogue()
            .map(|(number, name)| json!({ "number": number, "name": name }));
        json!({
            "chip": self.chip.target(),
            "subtype": self.chip.subtype,
            "evidence": self.evidence().name(),
            "compiler": self.compiler_version(),
            "compiler_flags": self.compiler_flags(),
            "ports": Value::from_iter(self.ports.iter().map(|port| self.port_json(port))),
            "procedures": Value::from_iter(procedures),
            "tasks": Value::from_iter(self.tasks.iter().map(|task| self.task_json(task))),
            "load_commands": Value::from_iter(commands),
            "sections": Value::from_iter(sections),
            "symbols": Value::from_iter(symbols),
            "catalogue": Value::from_iter(catalogue),
        })
    }

    fn parts(&self) -> Vec<Part<'_>> {
        let file = self.file.data();
        let part = |section: &super::Section| {
            Some(Part::bytes(
                section.name.replace(',', "."),
                "bin",
                &file[section.data.clone()?],
            ))
        };
        self.sections().filter_map(part).collect()
    }
}
