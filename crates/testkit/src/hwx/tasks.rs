//! The tasks of a built `.hwx`.

use super::{Hwx, Placed, Port, Writer};

/// One task: up to two inputs, and where in the output their sum goes.
struct Sum<'a> {
    index: usize,
    sources: &'a [Placed<'a>],
    output: &'a Placed<'a>,
    offset: u32,
}

pub(super) fn write(w: &mut Writer<'_>, hwx: &Hwx, ports: &[Placed<'_>]) {
    let (output, inputs) = ports.split_last().unwrap();
    if hwx.subtype >= 5 {
        // The stream opens with an empty frame.
        w.u32s(&[0; 4]);
    }
    let mut offset = 0;
    for (index, sources) in inputs.chunks(2).enumerate() {
        let sum = Sum {
            index,
            sources,
            output,
            offset,
        };
        w.align(if hwx.subtype < 5 { 256 } else { 16 })
            .mark(format!("task {index}"));
        if hwx.subtype < 5 {
            sum.linked(w, hwx.compiler)
        } else {
            sum.streamed(w, hwx.subtype)
        }
        w.mark(format!("task {index} end"));
        offset += sources[0].port.shape[1] * output.port.strides()[1] as u32;
    }
}

fn format(port: &Port) -> u32 {
    port.element.format
}

fn l2(port: &Port, rest: u32) -> u32 {
    rest | (port.element.size as u32 - 1) << 6
}

/// Row, channel and depth.
fn strides(port: &Port) -> [u32; 3] {
    let [batch, channel, row, _] = port.strides().map(|stride| stride as u32);
    [row, channel, batch]
}

impl Sum<'_> {
    fn values(&self, w: &mut Writer<'_>, addresses: impl Iterator<Item = u32>, values: &[u32]) {
        for (address, &value) in addresses.zip(values) {
            w.mark(format!("task {} {address:#x}", self.index))
                .u32s(&[value]);
        }
    }

    fn engine_formats(&self) -> u32 {
        let ports = [self.sources.first(), self.sources.get(1), Some(self.output)];
        let [first, second, output] =
            ports.map(|it| it.map_or(0, |it| it.port.element.engine_format));
        first | second << 2 | output << 4
    }

    fn linked(&self, w: &mut Writer<'_>, compiler: u32) {
        let next = format!("task {}", self.index + 1);
        let (next_at, next_words) = (
            w.between("text", &next),
            w.between(&next, &format!("{next} end")) / 4,
        );
        let last = u32::from(next_at == 0) << 25;
        w.u32s(&[
            self.index as u32 | last,
            next_words.saturating_sub(1) << 16,
            0x422,
            0,
            0,
            0,
            0x3000_9800,
        ]);
        let enabled = |port: &Placed<'_>| port.slot | 32;
        let (first, second, output) = (&self.sources[0], self.sources.get(1), self.output);
        let slots = enabled(first) | second.map_or(0, enabled) << 6 | enabled(output) << 12;
        w.mark(format!("task {} next", self.index))
            .u32s(&[next_at, slots]);
        // The second task has the longer header.
        w.u32s(if self.index == 1 { &[0x23, 0] } else { &[0x21] });

        let mut record = |address: u32, count: usize, values: &[&[u32]]| {
            let mut values = values.concat();
            values.resize(count, 0);
            w.u32s(&[address | (count as u32 - 1) << 26]);
            self.values(w, (address..).step_by(4), &values);
        };
        if compiler < 9 {
            record(0x1F800, 62, &[]);
        } else {
            record(0x1F800, 18, &[]);
            record(0x1F8C8, 12, &[]);
        }
        let [_, channels, height, width] = first.port.shape;
        let (extents, formats) = (height << 16 | width, self.engine_formats());
        record(
            0,
            16,
            &[&[extents, 1, formats, channels, channels, extents]],
        );
        let (second_strides, second_format) =
            second.map_or(([0; 3], 0), |it| (strides(it.port), format(it.port) & !3));
        let formats = [0x0100_0000 | format(first.port), second_format];
        record(
            0x13800,
            28,
            &[
                &[0x33881, 0x8880, 0],
                &strides(first.port),
                &[0, 0],
                &second_strides,
                &[0; 3],
                &formats,
            ],
        );
        record(
            0x4800,
            18,
            &[
                &[0, l2(first.port, 0x50_0132)],
                &[0; 10],
                &[l2(output.port, 0x50_013A)],
            ],
        );
        record(0x8800, 4, &[]);
        record(0xC800, 5, &[]);
        record(
            0x17800,
            7,
            &[
                &[0xC1, self.offset],
                &strides(output.port),
                &[0, 0x0130_0000 | format(output.port)],
            ],
        );
    }

    fn streamed(&self, w: &mut Writer<'_>, subtype: u32) {
        let words = w.between(
            &format!("task {}", self.index),
            &format!("task {} end", self.index),
        ) / 4;
        w.u32s(&[self.index as u32 | words << 16, 1, 0, 0, 0, 0, 0]);
        w.u32s(match subtype {
            5 if self.index == 1 => &[3, 0],
            5 | 6 => &[1],
            _ => &[0, 9],
        });
        // For each of the two sources and the destination: its offset and its format.
        let registers: [[u32; 2]; 3] = match subtype {
            5 => [[0x1110, 0x1150], [0x1128, 0x1154], [0x1508, 0x1520]],
            6..=9 => [[0x4D10, 0x4D68], [0x4D28, 0x4D6C], [0x5108, 0x5138]],
            _ => [[0x4D18, 0x4D70], [0x4D30, 0x4D74], [0x5110, 0x5140]],
        };
        let users = [self.sources.first(), self.sources.get(1), Some(self.output)];
        for (placed, [base, format_register]) in users.into_iter().zip(registers) {
            let Some(placed) = placed else { continue };
            let [row, channel, batch] = strides(placed.port);
            // A masked record, which skips the third of the four strides.
            let first = base + 8;
            w.u32s(&[1 << 31 | 0b101 << 15 | (first / 4)]);
            self.values(
                w,
                [first, first + 4, first + 12].into_iter(),
                &[row, channel, batch],
            );
            let code = if subtype < 10 {
                0x0100_0000 | format(placed.port)
            } else {
                0x3211
            };
            w.u32s(&[format_register / 4]);
            self.values(w, [format_register].into_iter(), &[code]);
            // A run of two, which also names the buffer's slot.
            w.u32s(&[1 << 29 | placed.slot << 23 | 1 << 15 | (base / 4)]);
            self.values(
                w,
                (base..).step_by(4),
                &[if placed.is_output { self.offset } else { 0 }, 0],
            );
        }
    }
}
