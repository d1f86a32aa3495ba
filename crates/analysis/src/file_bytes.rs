//! Where a capture's bytes go.

use halscope_capture::{FileReference, Payload, RecordHeader, RecordType, Status};

/// The bytes of a capture's records, by what they hold.
#[derive(Clone, Copy, Debug, Default)]
pub struct FileBytes {
    /// Compiled code.
    pub executables: u64,
    /// What the host wrote, imported or sent as updates.
    pub host_data: u64,
    /// Embedded files and ranges of files, which are usually weights.
    pub file_data: u64,
    /// Data that replay never uses: second copies, and that of failed calls.
    pub unused_data: u64,
    /// Everything else: the record headers and the arguments of calls.
    pub records: u64,
}

impl FileBytes {
    #[inline]
    pub(crate) fn add(&mut self, header: &RecordHeader, payload: &Payload<'_>, length: usize) {
        self.records += length as u64;
        let (mut share, data) = match payload {
            Payload::PrepareExecutable(p) => (&mut self.executables, p.data),
            Payload::BufferRangeData(p) => (&mut self.host_data, p.data),
            Payload::ImportBuffer(p) => (&mut self.host_data, p.data),
            Payload::QueueUpdate(p) => (&mut self.host_data, p.data),
            Payload::CommandUpdate(p) => (&mut self.host_data, p.data),
            Payload::QueueRead(p) => (&mut self.file_data, p.data),
            Payload::FileObject(p) if p.reference_type == FileReference::INLINE_BYTES => {
                (&mut self.file_data, p.reference)
            }
            _ => return,
        };
        if header.kind != RecordType::OPERATION || header.status != Status::OK {
            share = &mut self.unused_data;
        }
        *share += data.len() as u64;
        self.records -= data.len() as u64;
    }
}
