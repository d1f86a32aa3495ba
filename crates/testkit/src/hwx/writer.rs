//! Writes fields one after another, and remembers where.

use std::collections::HashMap;

/// A built file.
#[derive(Debug, Default)]
pub struct Built {
    /// The file.
    pub bytes: Vec<u8>,
    marks: HashMap<String, usize>,
}

impl Built {
    /// Where something was written: `x dtype`, `x shape`, `x strides`, `x layout dtype` or
    /// `x section size` for the port `x`; `task 0`, `task 0 next` or `task 0 0x17818` for a task
    /// and its registers; `strings` or `relocations`.
    pub fn at(&self, mark: &str) -> usize {
        *self
            .marks
            .get(mark)
            .unwrap_or_else(|| panic!("nothing is marked {mark:?}"))
    }

    /// The file with `bytes` written at a mark.
    pub fn with(&self, mark: &str, bytes: &[u8]) -> Vec<u8> {
        let mut file = self.bytes.clone();
        file[self.at(mark)..][..bytes.len()].copy_from_slice(bytes);
        file
    }
}

/// One pass over the file. A field that points forward takes its value from the pass before.
pub(super) struct Writer<'a> {
    file: Built,
    earlier: &'a Built,
    commands: usize,
}

impl Writer<'_> {
    /// Runs `write` twice, and returns the second file.
    pub(super) fn build(write: impl Fn(&mut Writer<'_>)) -> Built {
        let mut built = Built::default();
        for _pass in 0..2 {
            let mut writer = Writer {
                file: Built::default(),
                earlier: &built,
                commands: 0,
            };
            write(&mut writer);
            built = writer.file;
        }
        built
    }

    fn len(&self) -> usize {
        self.file.bytes.len()
    }

    pub(super) fn mark(&mut self, name: impl Into<String>) -> &mut Self {
        self.file.marks.insert(name.into(), self.len());
        self
    }

    pub(super) fn at(&self, mark: &str) -> u32 {
        self.earlier.marks.get(mark).map_or(0, |&at| at as u32)
    }

    pub(super) fn between(&self, from: &str, to: &str) -> u32 {
        self.at(to).saturating_sub(self.at(from))
    }

    pub(super) fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.file.bytes.extend(bytes);
        self
    }

    pub(super) fn u32s(&mut self, values: &[u32]) -> &mut Self {
        self.file
            .bytes
            .extend(values.iter().flat_map(|value| value.to_le_bytes()));
        self
    }

    pub(super) fn u64s(&mut self, values: &[u64]) -> &mut Self {
        self.file
            .bytes
            .extend(values.iter().flat_map(|value| value.to_le_bytes()));
        self
    }

    pub(super) fn string(&mut self, text: &str) -> &mut Self {
        self.bytes(text.as_bytes()).bytes(&[0])
    }

    pub(super) fn name(&mut self, text: &str) -> &mut Self {
        self.bytes(text.as_bytes()).bytes(&vec![0; 16 - text.len()])
    }

    pub(super) fn align(&mut self, to: usize) -> &mut Self {
        self.file.bytes.resize(self.len().next_multiple_of(to), 0);
        self
    }

    pub(super) fn command(&mut self, kind: u32, body: impl FnOnce(&mut Self)) {
        let (start, end) = (
            format!("command {}", self.commands),
            format!("command {} end", self.commands),
        );
        self.commands += 1;
        let size = self.between(&start, &end);
        self.mark(start).u32s(&[kind, size]);
        body(self);
        self.align(8).mark(end);
    }

    /// A "thread" command, whose body is padded to `words` and followed by `strings`. `body` gets
    /// the strings' offsets.
    pub(super) fn thread(
        &mut self,
        flavor: u32,
        words: u32,
        strings: &[&str],
        body: impl FnOnce(&mut Self, &[u32]),
    ) {
        let start = self.len();
        self.command(4, |w| {
            let end = w.u32s(&[flavor, words]).len() + 4 * words as usize;
            let lengths = strings.iter().map(|text| text.len() as u32 + 1);
            let offsets = lengths.scan((end - start) as u32, |at, length| {
                Some(std::mem::replace(at, *at + length))
            });
            body(w, &Vec::from_iter(offsets));
            w.file.bytes.resize(end, 0);
            strings.iter().for_each(|text| _ = w.string(text));
        });
    }
}
