//! The capture format.

use std::io::Cursor;

use halscope_capture::{Capture, DumpFormat, Writer, dump};
use halscope_session::Input;
use halscope_session::inspect::parse_capture;

/// Reads, inspects and dumps a capture. What is read must be written and read back unchanged.
pub fn capture(data: &[u8]) -> bool {
    if let Some(artifact) = parse_capture(&Input::Owned(data.to_vec())) {
        crate::artifact::exercise(&artifact, data);
    }
    let Ok(capture) = Capture::parse(data) else {
        return false;
    };
    let damage = capture.records().find_map(Result::err);
    let mut text = Vec::new();
    assert_eq!(dump(&capture, DumpFormat::Text, &mut text).unwrap(), damage);
    text.clear();
    assert_eq!(
        dump(&capture, DumpFormat::Jsonl, &mut text).unwrap(),
        damage
    );
    for line in str::from_utf8(&text).unwrap().lines() {
        serde_json::from_str::<serde_json::Value>(line).unwrap();
    }

    let Ok(mut writer) = Writer::like(Cursor::new(Vec::new()), &capture) else {
        return true;
    };
    let records = || capture.records().map_while(Result::ok);
    records().for_each(|record| writer.copy(&record).unwrap());
    let bytes = writer.finish().unwrap().into_inner();
    let copies = Capture::parse(&bytes)
        .unwrap()
        .records()
        .map(Result::unwrap);
    let contents = |record: halscope_capture::Record<'_>| (record.header(), record.bytes().len());
    assert!(copies.clone().map(contents).eq(records().map(contents)));
    assert!(
        copies
            .zip(records())
            .all(|(copy, record)| copy.payload() == record.payload())
    );
    true
}
