//! Captures for tests, spelt out field by field from the format's C structs.

mod random;

pub use random::random;

/// Little-endian fields, appended in order.
#[derive(Clone, Debug, Default)]
pub struct Fields(pub Vec<u8>);

impl Fields {
    /// Appends 64-bit fields.
    pub fn u64(self, values: impl IntoIterator<Item = u64>) -> Self {
        self.bytes(values.into_iter().flat_map(u64::to_le_bytes))
    }

    /// Appends 32-bit fields.
    pub fn u32(self, values: impl IntoIterator<Item = u32>) -> Self {
        self.bytes(values.into_iter().flat_map(u32::to_le_bytes))
    }

    /// Appends bytes.
    pub fn bytes(mut self, bytes: impl IntoIterator<Item = u8>) -> Self {
        self.0.extend(bytes);
        self
    }

    fn refs(self, refs: &[Ref]) -> Self {
        self.u64(refs.iter().flat_map(|r| r.0))
    }

    fn counts(self, order: Order<'_>) -> Self {
        self.u64([order.waits.len() as u64, order.signals.len() as u64])
    }

    fn timepoints(self, order: Order<'_>) -> Self {
        let all = order.waits.iter().chain(order.signals);
        self.u64(all.flat_map(|&(semaphore, value)| [semaphore, value]))
    }
}

fn fields() -> Fields {
    Fields::default()
}

/// A buffer reference.
#[derive(Clone, Copy, Debug, Default)]
pub struct Ref([u64; 4]);

/// A range of a buffer.
pub fn range(buffer: u64, offset: u64, length: u64) -> Ref {
    Ref([buffer, offset, length, 0])
}

/// A range of a slot in the binding table.
pub fn slot(slot: u32, offset: u64, length: u64) -> Ref {
    Ref([0, offset, length, slot.into()])
}

/// The semaphores and values that a queue operation waits for and signals.
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs)]
pub struct Order<'a> {
    pub waits: &'a [(u64, u64)],
    pub signals: &'a [(u64, u64)],
}

/// No waits and no signals.
pub const UNORDERED: Order<'static> = Order {
    waits: &[],
    signals: &[],
};

const ANY_QUEUE: u64 = u64::MAX;
const DEVICE: u64 = 1;
const ALLOCATOR: u64 = 2;
const CACHE: u64 = 3;

/// Builds a capture of format 2.0 on one device. Methods that create an object return its id.
#[derive(Clone, Debug)]
pub struct Builder {
    bytes: Vec<u8>,
    records: u64,
    last_id: u64,
}

impl Default for Builder {
    fn default() -> Self {
        let mut builder = Self {
            bytes: fields().bytes(*b"IRRP").u32([2, 24, 0]).u64([0]).0,
            records: 0,
            last_id: CACHE,
        };
        builder.record(1, [0, 0, 0], [0, 0, 0, 0], fields());
        builder.record(2, [0, DEVICE, 0], [0, 1, 0, 0], fields());
        builder.record(2, [DEVICE, ALLOCATOR, 0], [0, 2, 0, 0], fields());
        builder.operation(9, [DEVICE, CACHE], 6, fields().u64([0, 0]));
        builder
    }
}

impl Builder {
    /// The index that the next record gets.
    pub fn next_record(&self) -> u64 {
        self.records
    }

    /// Any record. `ids` are its device, object and related object; `codes` its payload type,
    /// object type, operation and status.
    pub fn record(&mut self, kind: u32, ids: [u64; 3], codes: [u32; 4], payload: Fields) {
        let length = payload.0.len() as u64;
        let header = fields()
            .u64([96 + length, length, self.records, 0])
            .u64(ids);
        self.bytes
            .extend(header.u32([96, kind]).u32(codes).u64([0, 0]).0);
        self.bytes.extend(payload.0);
        self.records += 1;
    }

    /// Any successful operation, with its object and related object.
    pub fn operation(&mut self, code: u32, ids: [u64; 2], payload_type: u32, payload: Fields) {
        self.record(
            3,
            [DEVICE, ids[0], ids[1]],
            [payload_type, 0, code, 0],
            payload,
        );
    }

    fn create(&mut self, code: u32, on: u64, payload_type: u32, payload: Fields) -> u64 {
        self.last_id += 1;
        self.operation(code, [on, self.last_id], payload_type, payload);
        self.last_id
    }

    /// Opens a scope.
    pub fn begin_scope(&mut self, name: impl AsRef<[u8]>) {
        self.scope(50, name.as_ref());
    }

    /// Closes a scope.
    pub fn end_scope(&mut self, name: impl AsRef<[u8]>) {
        self.scope(51, name.as_ref());
    }

    fn scope(&mut self, code: u32, name: &[u8]) {
        let payload = fields().u64([name.len() as u64, 0, 0]).bytes(name.to_vec());
        self.operation(code, [0, 0], 27, payload);
    }

    /// Loads an executable with no real code. Each kernel is its name, its number of constants
    /// and its number of bindings.
    pub fn executable(&mut self, kernels: &[(&str, u16, u16)]) -> u64 {
        let names: String = kernels.iter().map(|kernel| kernel.0).collect();
        let mut table = fields().u64([kernels.len() as u64, 0, names.len() as u64, 0]);
        for &(name, constants, bindings) in kernels {
            let counts = [constants, bindings, 0, name.len() as u16, 0, 0];
            table = table
                .u64([0])
                .u32([1, 1, 1])
                .bytes(counts.into_iter().flat_map(u16::to_le_bytes));
        }
        let table = table.bytes(names.bytes()).0;
        let (format, code) = (*b"embedded-elf-x86_64", *b"no code");
        let payload = fields().u64([ANY_QUEUE, code.len() as u64, 0]);
        let payload = payload.u32([0, format.len() as u32, table.len() as u32, 0]);
        self.create(
            402,
            CACHE,
            7,
            payload.bytes(format).bytes(code).bytes(table),
        )
    }

    /// A semaphore that starts at 0.
    pub fn semaphore(&mut self) -> u64 {
        self.create(11, DEVICE, 10, fields().u64([ANY_QUEUE, 0, 0, 0]))
    }

    fn allocation(size: u64) -> Fields {
        fields()
            .u64([size, ANY_QUEUE, 0])
            .u32([0x0b00_0c03, 0x32, 7, 0])
    }

    /// Allocates a buffer from the host.
    pub fn allocate(&mut self, size: u64) -> u64 {
        self.create(102, ALLOCATOR, 2, Self::allocation(size))
    }

    /// Allocates a buffer on the host that only transfers and mappings can use.
    pub fn allocate_staging(&mut self, size: u64) -> u64 {
        let request = fields().u64([size, ANY_QUEUE, 0]);
        self.create(102, ALLOCATOR, 2, request.u32([0x0900_0003, 0x56, 7, 0]))
    }

    fn constant_allocation(size: u64) -> Fields {
        let usage = 0x0008_0c03;
        fields().u64([size, ANY_QUEUE, 0]).u32([usage, 0x30, 1, 0])
    }

    /// Allocates a buffer that is declared constant.
    pub fn allocate_constant(&mut self, size: u64) -> u64 {
        self.create(102, ALLOCATOR, 2, Self::constant_allocation(size))
    }

    /// Imports the host's memory as a buffer that is declared constant.
    pub fn import_constant(&mut self, data: &[u8]) -> u64 {
        let length = data.len() as u64;
        let payload = Self::constant_allocation(length).u32([1, 0]).u64([length]);
        self.create(103, ALLOCATOR, 26, payload.bytes(data.to_vec()))
    }

    /// Gives the last record a status other than success.
    pub fn fail_last(&mut self, status: u32) {
        let last = *boundaries(&self.bytes).iter().nth_back(1).unwrap();
        self.bytes[last + 76..last + 80].copy_from_slice(&status.to_le_bytes());
    }

    /// Imports a file that the capture embeds.
    pub fn embedded_file(&mut self, contents: &[u8]) -> u64 {
        let length = contents.len() as u64;
        let payload = fields().u64([ANY_QUEUE, length, 0, 0, 0, length]);
        let payload = payload.u32([1, 0, 0, 2, 0, 0, 0]).bytes([0; 36]);
        self.create(10, DEVICE, 23, payload.bytes(contents.to_vec()))
    }

    /// Writes to a buffer through a mapping.
    pub fn host_write(&mut self, buffer: u64, offset: u64, data: &[u8]) {
        let length = data.len() as u64;
        let payload = fields().u64([offset, length, length]).u32([0, 6, 0, 0]);
        self.operation(201, [buffer, 0], 4, payload.bytes(data.to_vec()));
    }

    /// Maps a buffer for reading.
    pub fn host_read(&mut self, buffer: u64, offset: u64, length: u64) {
        self.operation(
            200,
            [buffer, 0],
            3,
            fields().u64([offset, length]).u32([1, 1, 0, 0]),
        );
    }

    /// Imports an external file that is validated by its length alone.
    pub fn external_file(&mut self, path: &str, length: u64) -> u64 {
        let payload = fields().u64([ANY_QUEUE, length, 0, 0, 0, path.len() as u64]);
        let payload = payload.u32([3, 0, 1, 1, 0, 0, 0]).bytes([0; 36]);
        self.create(10, DEVICE, 23, payload.bytes(path.bytes()))
    }

    /// Allocates a buffer in queue order.
    pub fn alloca(&mut self, size: u64, order: Order<'_>) -> u64 {
        let payload = Self::allocation(size).u64([ANY_QUEUE, 0]);
        self.create(13, DEVICE, 12, payload.counts(order).timepoints(order))
    }

    /// Releases a buffer in queue order.
    pub fn dealloca(&mut self, buffer: u64, order: Order<'_>) {
        let payload = fields().refs(&[range(buffer, 0, 0)]).u64([ANY_QUEUE, 0]);
        self.operation(
            14,
            [DEVICE, buffer],
            14,
            payload.counts(order).timepoints(order),
        );
    }

    /// Reads from a file into a buffer.
    pub fn file_read(&mut self, file: u64, offset: u64, target: Ref, order: Order<'_>) {
        let payload = fields()
            .u64([file, offset])
            .refs(&[target])
            .u64([ANY_QUEUE, 0, 0]);
        self.operation(18, [DEVICE, 0], 24, payload.counts(order).timepoints(order));
    }

    /// Writes from a buffer to a file.
    pub fn file_write(&mut self, source: Ref, file: u64, offset: u64, order: Order<'_>) {
        let payload = fields().refs(&[source]).u64([file, offset, ANY_QUEUE, 0]);
        self.operation(19, [DEVICE, 0], 25, payload.counts(order).timepoints(order));
    }

    /// Creates a command buffer and begins its recording.
    pub fn begin(&mut self, one_shot: bool, slots: u64) -> u64 {
        let payload = fields().u32([one_shot.into(), 3]).u64([ANY_QUEUE, slots]);
        let commands = self.create(7, DEVICE, 5, payload);
        self.operation(300, [commands, 0], 0, fields());
        commands
    }

    /// Ends a recording.
    pub fn end(&mut self, commands: u64) {
        self.operation(301, [commands, 0], 0, fields());
    }

    /// Records a dispatch of one workgroup. `kernel` is an executable and an ordinal.
    pub fn dispatch(
        &mut self,
        commands: u64,
        kernel: (u64, u32),
        constants: &[u32],
        bindings: &[Ref],
    ) {
        let payload = (fields()
            .u64([kernel.0, 0])
            .u32([kernel.1, 0, 0, 0, 0, 1, 1, 1]))
        .refs(&[Ref::default()])
        .u64([0, 0, 0, 4 * constants.len() as u64, bindings.len() as u64]);
        self.operation(
            313,
            [commands, 0],
            8,
            payload.u32(constants.to_vec()).refs(bindings),
        );
    }

    /// Records a fill with one byte.
    pub fn fill(&mut self, commands: u64, target: Ref, byte: u8) {
        self.operation(
            309,
            [commands, 0],
            18,
            fields().refs(&[target]).u64([0, 1]).bytes([byte]),
        );
    }

    /// Records an update.
    pub fn update(&mut self, commands: u64, target: Ref, data: &[u8]) {
        let payload = fields().refs(&[target]).u64([0, 0, data.len() as u64]);
        self.operation(310, [commands, 0], 19, payload.bytes(data.to_vec()));
    }

    /// Records a copy.
    pub fn copy(&mut self, commands: u64, source: Ref, target: Ref) {
        self.operation(
            311,
            [commands, 0],
            11,
            fields().refs(&[source, target]).u64([0, 0]),
        );
    }

    /// Records a barrier.
    pub fn barrier(&mut self, commands: u64) {
        self.operation(304, [commands, 0], 13, fields().u64([0x1c, 0xd, 0, 0, 0]));
    }

    /// Submits a command buffer, or with 0 only waits and signals.
    pub fn execute(&mut self, commands: u64, table: &[Ref], order: Order<'_>) {
        let payload = fields()
            .u64([commands, ANY_QUEUE, 0])
            .counts(order)
            .u64([table.len() as u64]);
        self.operation(
            22,
            [DEVICE, commands],
            9,
            payload.timepoints(order).refs(table),
        );
    }

    /// The capture, closed.
    pub fn finish(&self) -> Vec<u8> {
        close(self.bytes.clone())
    }
}

fn close(mut bytes: Vec<u8>) -> Vec<u8> {
    let length = bytes.len() as u64;
    bytes[16..24].copy_from_slice(&length.to_le_bytes());
    bytes
}

/// Where each whole record of a capture starts, and then where the last one ends.
pub fn boundaries(capture: &[u8]) -> Vec<usize> {
    let word = |at: usize| Some(u64::from_le_bytes(*capture.get(at..)?.first_chunk()?) as usize);
    let first = word(8).unwrap() as u32 as usize;
    std::iter::successors(Some(first), |&at| Some(at + word(at)?))
        .take_while(|&at| at <= capture.len())
        .collect()
}

/// Sets one to three aligned fields of a capture's records to a value that readers trip over.
pub fn mutate(capture: &[u8], seed: u64) -> Vec<u8> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let (mut bytes, boundaries) = (capture.to_vec(), boundaries(capture));
    for _ in 0..rng.usize(1..=3) {
        let record = rng.usize(..boundaries.len() - 1);
        let (start, end) = (boundaries[record], boundaries[record + 1]);
        let value = match rng.u8(..4) {
            0 => u64::MAX - rng.u64(..64),
            1 => 1 << rng.u32(..64),
            2 => rng.u64(..32),
            _ => u64::from(u32::MAX) - rng.u64(..2),
        };
        let width = if rng.bool() { 4 } else { 8 };
        let at = start + width * rng.usize(..(end - start).min(320) / width);
        bytes[at..at + width].copy_from_slice(&value.to_le_bytes()[..width]);
    }
    bytes
}
