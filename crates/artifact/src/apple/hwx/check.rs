//! Compares what a port's record, its layout string, its section and its registers say of it.

use std::collections::HashMap;

use halscope_tensor::DType;

use super::port::AXES;
use super::{
    Channel, Direction, Hwx, Layout, PAGE, Port, Section, Segment, Task, Transfer, symbols,
};
use crate::{Evidence, Finding, Severity, Tree};

impl Hwx<'_> {
    /// Reports where the places that describe a port disagree.
    pub fn check(&self, tree: &mut Tree) {
        let sections = self.segments.iter().flat_map(|segment| {
            let buffers = segment.sections.iter().filter(|it| it.data.is_none());
            buffers.map(move |section| (section.address.value, (segment, section)))
        });
        let sections: HashMap<_, _> = sections.collect();
        for port in &self.ports {
            let mut check = Check {
                hwx: self,
                port,
                tree,
            };
            check.record();
            if let Some(layout) = &port.layout {
                check.layout(layout);
            }
            if let Some((segment, section)) =
                port.address.and_then(|address| sections.get(&address))
            {
                check.section(segment, section);
            }
            for &transfer in &port.transfers {
                check.formats(transfer);
                check.strides(transfer);
            }
        }
    }
}

struct Check<'a> {
    hwx: &'a Hwx<'a>,
    port: &'a Port,
    tree: &'a mut Tree,
}

impl Check<'_> {
    fn report(&mut self, severity: Severity, offset: usize, message: String) {
        let message = format!("port `{}`: {message}", self.port.name);
        self.tree.report(Finding {
            severity,
            ..Finding::error(offset, message)
        });
    }

    fn error(&mut self, offset: usize, message: String) {
        self.report(Severity::Error, offset, message);
    }

    fn record(&mut self) {
        let Port {
            type_number,
            strides: [.., element],
            ..
        } = *self.port;
        if self.port.type_name.is_none() {
            self.error(
                type_number.offset,
                format!(
                    "its type {} is not in the file's catalogue",
                    type_number.value
                ),
            );
        }
        if let Direction::Other(code) = self.port.direction {
            let message = format!("its direction {code} is neither input (1) nor output (2)");
            self.report(Severity::Warning, type_number.offset - 0x10, message);
        }
        if let Some(dtype) = self
            .port
            .dtype()
            .filter(|dtype| !dtype.is_packed() && self.port.interleave <= 1)
            && element.value != dtype.size() as u64
        {
            let message = format!(
                "its record says {dtype}, but has elements {} bytes apart",
                element.value
            );
            self.error(element.offset, message);
        }
        if self.hwx.symbols.is_some() && self.port.layout.is_none() {
            self.report(
                Severity::Warning,
                type_number.offset,
                "no layout string confirms its type".into(),
            );
        }
    }

    fn layout(&mut self, layout: &Layout) {
        let port = self.port;
        if layout.type_number.value != port.type_number.value {
            let [record, string] = [port.type_number, layout.type_number].map(|number| {
                let name = symbols::type_name(self.hwx.symbols.as_ref(), number.value)
                    .unwrap_or("unknown");
                format!(
                    "{} ({})",
                    name.parse().map_or(name, |dtype: DType| dtype.name()),
                    number.value
                )
            });
            self.error(
                layout.type_number.offset,
                format!("its record says {record}, but its layout string {string}"),
            );
        }
        for ((letter, extent), stride) in AXES.into_iter().zip(port.shape).zip(port.strides) {
            let Some(axis) = layout.axis(letter) else {
                continue;
            };
            for (what, record, string) in [
                ("extent", extent.value.into(), axis.extent),
                ("stride", stride.value, axis.stride),
            ] {
                if record != string.value {
                    let message = format!(
                        "the {what} of {letter} is {record} in its record, but {} in its layout string",
                        string.value
                    );
                    self.error(string.offset, message);
                }
            }
        }
    }

    fn section(&mut self, segment: &Segment, section: &Section) {
        let (record, size) = (self.port.size(), section.size);
        // It is not known whether a section counts one batch or all. One compiler rounds it to pages.
        let fits = [record, self.port.batch_size.value]
            .into_iter()
            .any(|own| own == size.value || own.checked_next_multiple_of(PAGE) == Some(size.value));
        if !fits {
            let message = format!(
                "its size is {record} in its record, but {} in its section",
                size.value
            );
            self.error(size.offset, message);
        } else if segment.size.value < record {
            let message = format!(
                "it takes {record} bytes, but its segment has {}",
                segment.size.value
            );
            self.error(segment.size.offset, message);
        }
        let direction = self.port.direction.name();
        if let ("input" | "output", Some(purpose @ ("input" | "output"))) =
            (direction, section.purpose())
            && purpose != direction
        {
            self.error(
                section.address.offset,
                format!("its record says {direction}, but its section {purpose}"),
            );
        }
    }

    fn formats(
        &mut self,
        Transfer {
            task: index,
            channel,
        }: Transfer,
    ) {
        let task = &self.hwx.tasks[index];
        let Some(dtype) = self.port.dtype() else {
            return;
        };
        // Only for `f16` on H13 is it known what each register must hold.
        let is_known = dtype == DType::F16 && task.evidence == Evidence::Confirmed;
        let disagreement = |what: &str, register, holds: String| {
            format!(
                "its record says {dtype}, but task {index} has {holds} as its {} {what} ({register})",
                channel.name
            )
        };
        if let Some(word) = task.register(channel.format.address) {
            let mut report = |severity, holds| {
                self.report(
                    severity,
                    word.offset,
                    disagreement("format", channel.format, holds),
                );
            };
            match channel.dtype_in(word.value) {
                Some(held) if held == dtype => {}
                Some(held) => report(Severity::Error, held.to_string()),
                None if is_known => report(Severity::Error, format!("{:#010x}", word.value)),
                None => report(
                    Severity::Warning,
                    format!("the unknown code {:#010x}", word.value),
                ),
            }
        }
        let others = [
            (
                "engine format",
                Some(channel.engine_format),
                Channel::engine_format_of(DType::F16),
            ),
            (
                "L2 width",
                channel.l2_width,
                Channel::l2_width_of(DType::F16),
            ),
        ];
        for (what, bits, expected) in others.into_iter().filter(|_| is_known) {
            if let Some((bits, held)) = bits.and_then(|bits| Some((bits, task.bits(bits)?)))
                && held.value != expected
            {
                self.error(
                    held.offset,
                    disagreement(what, bits, format!("{}, not {expected},", held.value)),
                );
            }
        }
    }

    fn strides(
        &mut self,
        Transfer {
            task: index,
            channel,
        }: Transfer,
    ) {
        let task = &self.hwx.tasks[index];
        if self.is_view(task, channel) {
            return;
        }
        let is_known = channel.is_destination() && task.evidence == Evidence::Confirmed;
        let severity = if is_known {
            Severity::Error
        } else {
            Severity::Warning
        };
        let [_, per_channel, per_row, _] = self.port.strides;
        for ((what, address), record) in channel.strides().zip([per_row.value, per_channel.value]) {
            if let Some(word) = task
                .register(address)
                .filter(|word| u64::from(word.value) != record)
            {
                let message = format!(
                    "its {what} is {record} in its record, but {} in task {index} ({} register {address:#06x})",
                    word.value, channel.name
                );
                self.report(severity, word.offset, message);
            }
        }
    }

    /// Whether the task sees the port reshaped or in part, and so may walk it by other strides.
    fn is_view(&self, task: &Task, channel: &Channel) -> bool {
        let [.., height, width] = self.port.shape;
        (channel.extents.into_iter().zip([height, width])).any(|(bits, extent)| {
            task.bits(bits)
                .is_some_and(|seen| seen.value != 0 && seen.value != extent.value)
        })
    }
}
