//! The report for people.

use std::io::{self, Write};

use halscope_artifact::apple::blob;
use halscope_artifact::scan::{Scan, port_type};
use halscope_artifact::search::{Matches, Tally};
use halscope_session::inspect::Subject;
use halscope_session::inspect::report::{Hex, SCANNED_LENGTH};

use super::{hex, summary};
use crate::term::style::{DIM, HEADING, NAME, paint};
use crate::term::{Count, Out, Safe, Size, plural};

pub(super) struct Text<'a> {
    out: &'a mut Out,
    files: usize,
}

impl<'a> Text<'a> {
    pub(super) fn new(out: &'a mut Out) -> Self {
        Self { out, files: 0 }
    }

    pub(super) fn file(&mut self, subject: &Subject<'_>) -> io::Result<()> {
        if self.files > 0 {
            writeln!(self.out)?;
        }
        self.files += 1;
        self.heading(subject)?;
        if let Some(artifact) = subject.artifact {
            summary::print(self.out, &artifact.summary(), 2)?;
        }
        summary::print_findings(self.out, subject.findings())?;
        for (index, range) in subject.hex.iter().chain(&subject.excerpts).enumerate() {
            if index > 0 && range.start > subject.excerpts[0].end {
                let skipped = plural(range.start - subject.excerpts[0].end, "byte");
                writeln!(self.out, "  {}", paint(DIM, format_args!("... {skipped}")))?;
            }
            hex::dump(self.out, subject.data, range.clone(), subject.map())?;
        }
        if let Some(scan) = &subject.scan {
            self.scan(subject, scan)?;
        }
        for matches in &subject.found {
            self.matches(subject, matches)?;
        }
        for path in &subject.extracted {
            writeln!(self.out, "  extracted {}", Safe(path.display()))?;
        }
        // Keeps the warnings about files that were passed over in their place among these.
        self.out.flush()
    }

    fn heading(&mut self, subject: &Subject<'_>) -> io::Result<()> {
        let title = subject
            .artifact
            .map_or("unknown format", |artifact| artifact.title);
        let path = paint(HEADING, Safe(subject.path.display()));
        write!(self.out, "{path}: {title}, {}", Size(subject.size))?;
        if subject.size >= 1024 {
            write!(self.out, " ({})", plural(subject.size, "byte"))?;
        }
        if subject.decompressed {
            write!(self.out, "; offsets are those after decompression")?;
        }
        writeln!(self.out)
    }

    fn scan(&mut self, subject: &Subject<'_>, scan: &Scan<'_>) -> io::Result<()> {
        self.title(
            "blob markers (0xDEADBEEF)",
            scan.markers.count(),
            usize::MAX,
        )?;
        for offset in scan.markers.offsets() {
            let note = match blob::record_at(subject.data, offset) {
                Some(record) => format!(
                    "record: {}, {} at {:#x}",
                    record.dtype,
                    plural(record.size, "byte"),
                    record.data_offset
                ),
                None => "not a record".into(),
            };
            self.hit(subject, offset, SCANNED_LENGTH, Some(&note))?;
        }
        self.title("f32 1.0", scan.ones.count, scan.ones.first.len())?;
        for &offset in &scan.ones.first {
            self.hit(subject, offset, SCANNED_LENGTH, None)?;
        }
        self.candidates(subject, scan)
    }

    fn candidates(&mut self, subject: &Subject<'_>, scan: &Scan<'_>) -> io::Result<()> {
        let total = scan.codes.iter().map(|(_, tally)| tally.count).sum();
        if scan.ports.count > 0 {
            self.title(
                "dtype fields of .hwx port records",
                scan.ports.count,
                scan.ports.first.len(),
            )?;
        }
        for &offset in &scan.ports.first {
            let code = subject.word(offset);
            let note = port_type(code).map_or(format!("type {code}"), |dtype| dtype.to_string());
            self.hit(subject, offset, SCANNED_LENGTH, Some(&note))?;
        }
        self.title("candidate dtype fields (aligned u32)", total, usize::MAX)?;
        for (code, Tally { count, first }) in scan.codes.iter().filter(|(_, tally)| tally.count > 0)
        {
            let title = format!(
                "  {} is {} in the {} numbering",
                code.code, code.dtype, code.numbering
            );
            writeln!(self.out, "  {title}: {}", amount(*count, first.len()))?;
            for &offset in first {
                self.hit(subject, offset, SCANNED_LENGTH, None)?;
            }
        }
        Ok(())
    }

    fn matches(&mut self, subject: &Subject<'_>, matches: &Matches<'_>) -> io::Result<()> {
        let (pattern, count) = (matches.pattern(), matches.count());
        let title = format!("{} ({})", Safe(pattern.text()), Hex(pattern.bytes(), " "));
        self.title(&title, count, subject.max_listed)?;
        for offset in matches.offsets().take(subject.max_listed) {
            self.hit(subject, offset, pattern.bytes().len(), None)?;
        }
        if count > subject.max_listed {
            writeln!(
                self.out,
                "    ... {} more; --limit 0 lists all",
                Count((count - subject.max_listed) as u64)
            )?;
        }
        Ok(())
    }

    fn title(&mut self, title: &str, count: usize, listed: usize) -> io::Result<()> {
        writeln!(
            self.out,
            "  {}: {}",
            paint(HEADING, title),
            amount(count, listed)
        )
    }

    /// One line: the offset, the bytes in their surroundings, and the field that they are in.
    fn hit(
        &mut self,
        subject: &Subject<'_>,
        offset: usize,
        len: usize,
        note: Option<&str>,
    ) -> io::Result<()> {
        let (data, around) = (subject.data, subject.around(offset, len));
        let before = Hex(&data[around.start..offset], " ").to_string();
        let found = paint(NAME, Hex(&data[offset..offset + len], " "));
        let after = Hex(&data[offset + len..around.end], " ").to_string();
        let ascii: String = data[around]
            .iter()
            .map(|&byte| char::from(hex::printable(byte)))
            .collect();
        write!(
            self.out,
            "    {offset:#010x}  {before:>23} [{found}] {after:23}  |{ascii}|"
        )?;
        if let Some(note) = note {
            write!(self.out, "  {note}")?;
        }
        if let Some(claim) = subject.map().at(offset) {
            write!(
                self.out,
                "  {}",
                paint(DIM, format_args!("in {}", Safe(&claim.path)))
            )?;
        }
        writeln!(self.out)
    }
}

fn amount(count: usize, listed: usize) -> String {
    match Count(count as u64) {
        Count(0) => "none".into(),
        all if count > listed => format!("{all}, the first {listed} listed"),
        all => all.to_string(),
    }
}
