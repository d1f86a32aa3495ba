//! Writing, and reading back.

use std::io::{self, Cursor, ErrorKind, Write};
use std::{fs, mem};

use halscope_capture::payload::{Function, PrepareExecutable, Scope};
use halscope_capture::{
    Capture, DumpFormat, Payload, PayloadType, RecordHeader, RecordType, Version, Writer,
};
use halscope_testkit::capture::{boundaries, random};
use halscope_testkit::{files_in, testdata};

use crate::dumped;

fn copied(bytes: &[u8]) -> Vec<u8> {
    let capture = Capture::parse(bytes).unwrap();
    let mut writer = Writer::like(Cursor::new(Vec::new()), &capture).unwrap();
    for record in capture.records() {
        writer.copy(&record.unwrap()).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

#[test]
fn every_payload_is_written_as_it_was_read() {
    for seed in 0..50 {
        let capture = random(seed, 120);
        assert!(copied(&capture) == capture, "seed {seed}");
    }
}

#[test]
fn real_captures_are_written_back_but_for_padding() {
    let real = files_in(testdata("captures"), ".ireereplay");
    for path in real
        .into_iter()
        .chain(files_in(testdata("synthetic"), ".ireereplay"))
    {
        let mut expected = fs::read(&path).unwrap();
        let copy = copied(&expected);
        assert_eq!(
            dumped(&copy, DumpFormat::Jsonl),
            dumped(&expected, DumpFormat::Jsonl)
        );
        for record in boundaries(&expected).split_last().unwrap().1 {
            let payload = record + usize::from(expected[record + 56]);
            let padding = match expected[record + 64] {
                1 => payload + 52,
                3 => payload + 28,
                4 => payload + 36,
                23 => payload + 108,
                _ => record + 84,
            };
            expected[record + 84..][..4].fill(0);
            expected[padding..][..4].fill(0);
        }
        assert!(copy == expected, "{path:?}");
    }
}

#[test]
fn what_could_not_be_read_back_is_refused() {
    let operation = RecordHeader {
        kind: RecordType::OPERATION,
        ..Default::default()
    };
    let mut writer = Writer::new(Cursor::new(Vec::new()), Version::V2).unwrap();
    for (header, payload) in [
        (RecordHeader::default(), Payload::None),
        (operation, Payload::Scope(Scope { name: b"" })),
        (operation, Payload::Other(PayloadType::DISPATCH, b"short")),
    ] {
        assert_eq!(
            writer.write(&header, &payload).unwrap_err().kind(),
            ErrorKind::InvalidInput
        );
    }
    assert_eq!(writer.finish().unwrap().into_inner().len(), 24);
    assert!(
        Writer::new(
            Vec::new(),
            Version {
                major: 14,
                minor: 8
            }
        )
        .is_err()
    );
}

#[test]
fn a_table_of_kernels_reads_back() {
    let functions = [
        Function {
            name: b"first",
            workgroup_size: [64, 2, 1],
            binding_count: 3,
            parameters: &[[1; 8], [2; 8]],
            ..Default::default()
        },
        Function {
            name: b"second",
            constant_count: 4,
            ..Default::default()
        },
    ];
    let mut metadata = PrepareExecutable::encode_metadata(&functions).unwrap();
    let read = |metadata: &[u8]| {
        let prepare = PrepareExecutable {
            metadata,
            ..Default::default()
        };
        prepare.functions().map(|read| read == functions)
    };
    assert_eq!(read(&metadata), Some(true));
    // The first name's length no longer adds up to the total.
    metadata[32 + 26] += 1;
    assert_eq!(read(&metadata), None);
}

#[test]
fn streamed_data_and_a_stream_that_cannot_seek_give_the_same_bytes() {
    fn copy_streaming<W: Write>(capture: &Capture<'_>, writer: &mut Writer<W>) -> usize {
        let mut streamed = 0;
        for record in capture.records().map(Result::unwrap) {
            let mut payload = record.payload();
            let data = match &mut payload {
                Payload::QueueRead(read) => mem::take(&mut read.data),
                Payload::FileObject(file) => mem::take(&mut file.reference),
                _ => {
                    writer.copy(&record).unwrap();
                    continue;
                }
            };
            let (header, length) = (record.header(), data.len() as u64);
            (writer.write_streamed(&header, &payload, length, |out| out.write_all(data))).unwrap();
            streamed += data.len();
        }
        streamed
    }
    let mut streamed = 0;
    for path in files_in(testdata("captures"), ".ireereplay") {
        let bytes = fs::read(&path).unwrap();
        let capture = Capture::parse(&bytes).unwrap();
        let mut measured = Writer::like(io::sink(), &capture).unwrap();
        copy_streaming(&capture, &mut measured);
        let mut writer = Writer::with_length_of(Vec::new(), &measured).unwrap();
        streamed += copy_streaming(&capture, &mut writer);
        assert!(
            writer.finish_stream().unwrap() == copied(&bytes),
            "{path:?}"
        );
    }
    assert!(streamed > 0);
}

#[test]
fn a_length_that_was_promised_must_be_kept() {
    let header = RecordHeader {
        kind: RecordType::OPERATION,
        ..Default::default()
    };
    let read = Payload::QueueRead(Default::default());
    let mut measured = Writer::new(io::sink(), Version::V2).unwrap();
    let short = measured.write_streamed(&header, &read, 4, |out| out.write_all(b"abc"));
    let empty = Writer::with_length_of(Vec::new(), &measured).unwrap();
    for error in [short.unwrap_err(), empty.finish_stream().unwrap_err()] {
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
    }
}
