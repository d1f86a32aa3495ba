//! Builds `.hwx` files as Apple's compilers 4, 5, 7 and 9 lay them out.
//!
//! The reader finds fields at offsets; this writes them one after another and never names an
//! offset, so a wrong one in the reader shows. The files describe a sum of their inputs, but
//! nothing in them was meant to run.

mod tasks;
mod writer;

pub use writer::Built;

use self::writer::Writer;

const PAGE: usize = 0x4000;
const FIRST_ADDRESS: u64 = 0x3000_0000;

/// The catalogue of compiler 9. Earlier ones have its first 10 or 15 entries.
const CATALOGUE: &str = "void=1 int8=r2;0;127 uint8=r1;0;255 int16=r1;-32768;32767 float16=r1;2;0 \
    float=r1;4;0 raw10=r1;-512;511 lut= uint4=r1;0;15 uint6=r1;0;63 uint1=r1;0,1 uint2=r1;0;3 \
    packed10=r1;-512;511 y10=r1;-512;511 uint16=r1;0;65535 e4m3=r1;1;0 \
    int32=r1;-2147483648;2147483647 uint32=r1;0;4294967295 int64=r1;0;0 uint64=r1;0;0 \
    raw12=r1;-512;511 y12=r1;-512;511 int4=r1;-8;7";

/// An element type, as each place in the file has it.
#[derive(Debug, Clone, Copy)]
pub struct Element {
    size: u64,
    number: u32,
    format: u32,
    engine_format: u32,
}

impl Element {
    /// `f16`
    pub const F16: Self = Self::new(2, 5, 0x2031, 2);
    /// `f32`
    pub const F32: Self = Self::new(4, 6, 0x3103, 2);
    /// `i8`
    pub const I8: Self = Self::new(1, 2, 0x1000, 1);
    /// `ui8`
    pub const U8: Self = Self::new(1, 3, 0, 0);

    const fn new(size: u64, number: u32, format: u32, engine_format: u32) -> Self {
        Self {
            size,
            number,
            format,
            engine_format,
        }
    }
}

/// An input or output.
#[derive(Debug, Clone)]
pub struct Port {
    /// Its name.
    pub name: String,
    /// N, C, H and W.
    pub shape: [u32; 4],
    /// The type of its elements.
    pub element: Element,
    /// Bytes added to each row beyond the usual padding.
    pub slack: u64,
}

impl Port {
    /// A port of `f16` with the usual strides.
    pub fn new(name: &str, shape: [u32; 4]) -> Self {
        Self {
            name: name.into(),
            shape,
            element: Element::F16,
            slack: 0,
        }
    }

    /// Its strides in bytes.
    pub fn strides(&self) -> [u64; 4] {
        let [_, c, h, w] = self.shape.map(u64::from);
        let element = self.element.size;
        let row = (w * element).div_ceil(64) * 64 + self.slack;
        [c * h * row, h * row, row, element]
    }

    /// The size of its buffer.
    pub fn size(&self) -> u64 {
        u64::from(self.shape[0]) * self.strides()[0]
    }

    fn type_number(&self) -> u32 {
        self.element.number
    }
}

/// A program to build.
#[derive(Debug, Clone)]
pub struct Hwx {
    /// The compiler's major version: 4, 5, 7 or 9.
    pub compiler: u32,
    /// The header's CPU subtype: 4 for H13.
    pub subtype: u32,
    /// The inputs. Each pair of them gets a task, which writes the next channels of the output.
    pub inputs: Vec<Port>,
    /// The output.
    pub output: Port,
}

/// A port, with all that the file says about it.
struct Placed<'a> {
    port: &'a Port,
    is_output: bool,
    symbol: String,
    address: u64,
    slot: u32,
}

impl Hwx {
    /// A sum of `x` and `z` into `y`, all of one shape, for H13.
    pub fn sum(compiler: u32, shape: [u32; 4]) -> Self {
        let inputs = vec![Port::new("x", shape), Port::new("z", shape)];
        Self {
            compiler,
            subtype: 4,
            inputs,
            output: Port::new("y", shape),
        }
    }

    /// The version in the banner.
    pub fn version(&self) -> &'static str {
        match self.compiler {
            4 => "4.2.1",
            5 => "5.4.1",
            7 => "7.6.4",
            _ => "9.509.0",
        }
    }

    /// Writes the file.
    pub fn build(&self) -> Built {
        Writer::build(|w| self.write(w))
    }

    /// Returns the ports and the address of `__TEXT`, which compiler 9 puts after them.
    fn place(&self) -> (Vec<Placed<'_>>, u64) {
        let mut address = FIRST_ADDRESS + if self.compiler < 9 { PAGE as u64 } else { 0 };
        let first_slot = if self.subtype < 6 { 4 } else { 6 };
        let mut ports = Vec::new();
        for (index, port) in self.inputs.iter().chain([&self.output]).enumerate() {
            let is_output = index == self.inputs.len();
            // The early compilers give the output the first slot, and the later ones the last.
            let rank = if self.compiler > 5 {
                index
            } else {
                (index + 1) % (self.inputs.len() + 1)
            };
            let suffix = if is_output && self.compiler == 4 {
                "@output"
            } else {
                ""
            };
            let symbol = format!("{}{suffix}", port.name);
            ports.push(Placed {
                port,
                is_output,
                symbol,
                address,
                slot: first_slot + rank as u32,
            });
            address += port.size().next_multiple_of(PAGE as u64);
        }
        (
            ports,
            if self.compiler < 9 {
                FIRST_ADDRESS
            } else {
                address
            },
        )
    }

    fn write(&self, w: &mut Writer<'_>) {
        let (ports, text) = self.place();
        let constants = text + u64::from(w.between("text", "constants"));
        let count = (0..)
            .take_while(|index| w.at(&format!("command {index}")) > 0)
            .count() as u32;
        let size = w.between("command 0", "symbols");
        w.u32s(&[
            0xBEEF_FACE,
            0x80,
            self.subtype,
            2,
            count,
            size,
            0x20_0000,
            0,
        ]);

        w.command(0x19, |w| {
            _ = w
                .name("__PAGEZERO")
                .u64s(&[0, PAGE as u64, 0, 0])
                .u32s(&[0, 0, 0, 4])
        });
        if self.compiler < 9 {
            text_segment(w, text, constants);
        }
        ports.iter().for_each(|port| port_segment(w, port));
        if self.compiler >= 9 {
            text_segment(w, text, constants);
        }
        for Placed {
            symbol, address, ..
        } in &ports
        {
            match self.compiler {
                ..=5 => w.command(0x06, |w| {
                    _ = w.u32s(&[20, 0, *address as u32]).string(symbol)
                }),
                _ => w.command(0x40, |w| {
                    _ = w.u32s(&[24, 0]).u64s(&[*address]).string(symbol)
                }),
            }
        }
        self.procedure(w, &ports, [text, constants]);
        ports.iter().for_each(|port| self.port_record(w, port));
        let target = [
            "", "h11", "", "h12", "h13", "h14", "h15", "h16", "", "h17", "h18", "h19",
        ][self.subtype as usize];
        w.command(8, |w| {
            _ = w.string(&format!(
                "ANEC v1\nzin_ane_compiler v{}\n\t-t {target}\n",
                self.version()
            ))
        });
        if self.compiler == 5 {
            w.command(0x31, |w| {
                _ = w.name("src model info").u64s(&[40, 1]).bytes(&[0])
            });
        }
        self.symbols(w, &ports, constants);
        w.align(8)
            .mark("relocations")
            .u32s(&[0x74, 0x0500_0002])
            .align(PAGE)
            .mark("text");
        tasks::write(w, self, &ports);
        w.mark("text end")
            .align(64)
            .mark("constants")
            .bytes(&[0x00, 0x3C].repeat(32))
            .align(PAGE);
    }

    fn procedure(&self, w: &mut Writer<'_>, ports: &[Placed<'_>], [text, constants]: [u64; 2]) {
        let mut slots = [0; 256];
        let spacing = if self.subtype < 5 { 1 } else { 2 };
        (slots[0], slots[spacing]) = (text, constants);
        ports
            .iter()
            .for_each(|port| slots[port.slot as usize * spacing] = port.address);
        let count = self.inputs.len().div_ceil(2) as u32;
        if self.subtype < 5 {
            let words = (w.between("task 0", "task 0 end") / 4).wrapping_sub(1);
            w.thread(
                1,
                if self.compiler <= 5 { 0x214 } else { 0x21A },
                &["net"],
                |w, name| {
                    w.u64s(&slots)
                        .u64s(&[text])
                        .u32s(&[words, count, 0, 0xFFFF, 0, 0, 0, 0, 0, name[0]]);
                },
            );
        } else {
            let words = w.between("text", "text end") / 4;
            w.thread(
                4,
                if self.subtype < 7 { 0x21E } else { 0x222 },
                &["net"],
                |w, name| {
                    w.u64s(&slots)
                        .u64s(&[text, 0])
                        .u32s(&[4, words, 0, 0, count, 0, !0, !0, 0, 0xFFFF, name[0]]);
                },
            );
        }
    }

    fn port_record(
        &self,
        w: &mut Writer<'_>,
        Placed {
            port,
            is_output,
            symbol,
            ..
        }: &Placed<'_>,
    ) {
        let label = format!("{}{}", port.name, if *is_output { "@output" } else { "" });
        let [.., row, element] = port.strides();
        let padding = row - u64::from(port.shape[3]) * element;
        let used = port.size()
            - if *is_output && self.compiler <= 5 {
                padding
            } else {
                0
            };
        w.thread(
            3,
            if self.compiler == 4 { 0x1E } else { 0x34A },
            &["net", &label, symbol],
            |w, strings| {
                w.u32s(&[3, 1 + u32::from(*is_output), strings[0], 0, strings[1]]);
                w.mark(format!("{} dtype", port.name))
                    .u32s(&[port.type_number()]);
                w.mark(format!("{} shape", port.name))
                    .u32s(&port.shape)
                    .u32s(&[1, 0, 0, 0, 0, 0]);
                w.mark(format!("{} strides", port.name))
                    .u64s(&port.strides());
                w.u64s(&port.strides()[..1])
                    .u32s(&[1, strings[2]])
                    .u64s(&[used]);
            },
        );
    }

    fn symbols(&self, w: &mut Writer<'_>, ports: &[Placed<'_>], constants: u64) {
        let section_of = |port: usize| port as u8 + if self.compiler < 9 { 3 } else { 1 };
        let of_constants = if self.compiler < 9 {
            2
        } else {
            ports.len() as u8 + 2
        };
        let mut symbols = vec![(
            format!("K{}_ne_0", "0123456789ABCDEF".repeat(4)),
            0x0F,
            of_constants,
            constants,
        )];
        symbols.extend(
            ports
                .iter()
                .enumerate()
                .map(|(i, port)| (port.symbol.clone(), 0x0F, section_of(i), port.address)),
        );
        let types = match self.compiler {
            4 => 10,
            5 | 7 => 15,
            _ => 23,
        };
        let mut ids = 1..;
        for entry in CATALOGUE.split_whitespace().take(types) {
            symbols.push((
                entry.replacen('=', &format!(":t{}=", ids.next().unwrap()), 1),
                0x80,
                0,
                0,
            ));
        }
        let mut layout = |name: &str, port: &Port| {
            let mut text = format!("{name}:t{}=", ids.next().unwrap());
            for ((extent, stride), axis) in port
                .shape
                .into_iter()
                .zip(port.strides())
                .zip("nchw".chars())
            {
                text += &format!("ar1;0;{extent};{}=s{stride}{axis}:", ids.next().unwrap());
            }
            text + &port.type_number().to_string()
        };
        // A debug build's internal tensors look like ports, but for their symbol type.
        if self.compiler == 9 {
            symbols.push((
                layout("sum/src", &Port::new("", self.output.shape)),
                0x80,
                0,
                0,
            ));
        }
        symbols.extend(
            ports
                .iter()
                .map(|port| (layout(&port.symbol, port.port), 0x20, 0, 0)),
        );

        let fields = [
            w.at("symbols"),
            symbols.len() as u32,
            w.at("strings"),
            w.between("strings", "strings end"),
        ];
        w.command(2, |w| _ = w.u32s(&fields));
        w.mark("symbols");
        for (name, kind, section, value) in &symbols {
            let offset = w.between("strings", &format!("string {name}"));
            w.u32s(&[offset])
                .bytes(&[*kind, *section, 0, 0])
                .u64s(&[*value]);
        }
        w.mark("strings").string("");
        for (name, kind, ..) in &symbols {
            let (front, last) = name.split_at(name.len() - 1);
            w.mark(format!("string {name}")).bytes(front.as_bytes());
            if *kind == 0x20 {
                w.mark(format!(
                    "{} layout dtype",
                    name.split([':', '@']).next().unwrap()
                ));
            }
            w.string(last);
        }
        w.mark("strings end");
    }
}

fn text_segment(w: &mut Writer<'_>, text: u64, constants: u64) {
    w.command(0x19, |w| {
        let (tasks, size, weights, relocations) = (
            w.at("text"),
            w.between("text", "text end"),
            w.at("constants"),
            w.at("relocations"),
        );
        w.name("__TEXT")
            .u64s(&[text, PAGE as u64, tasks.into(), PAGE as u64])
            .u32s(&[5, 5, 2, 0]);
        w.name("__text")
            .name("__TEXT")
            .u64s(&[text, size.into()])
            .u32s(&[tasks, 14, relocations, 1, 0x128, 0, 0, 0]);
        w.name("__const")
            .name("__TEXT")
            .u64s(&[constants, 64])
            .u32s(&[weights, 6, 0, 0, 0x26, 0, 0, 0]);
    });
}

fn port_segment(
    w: &mut Writer<'_>,
    &Placed {
        port,
        is_output,
        address,
        ..
    }: &Placed<'_>,
) {
    let (section, protection, flags) = if is_output {
        ("__data", 2, 0x23)
    } else {
        ("__const", 1, 0x21)
    };
    w.command(0x19, |w| {
        let pages = port.size().next_multiple_of(PAGE as u64);
        w.name("__FVMLIB")
            .u64s(&[address, pages, 0, 0])
            .u32s(&[protection, protection, 1, 6]);
        w.name(section).name("__FVMLIB").u64s(&[address]);
        w.mark(format!("{} section size", port.name))
            .u64s(&[port.size()])
            .u32s(&[0, 14, 0, 0, flags, 0, 0, 0]);
    });
}
