//! Perfetto's wire format: the few messages of `perfetto_trace.proto` that tracks and slices need.

use std::io::{self, Write};

use indexmap::IndexSet;
use serde_json::{Map, Value};

/// The numbers of fields and of enumerated values, under their names in the definitions.
mod proto {
    pub(super) const TRACE_PACKET: u64 = 1;

    pub(super) mod packet {
        pub(crate) const TIMESTAMP: u64 = 8;
        pub(crate) const TRUSTED_PACKET_SEQUENCE_ID: u64 = 10;
        pub(crate) const TRACK_EVENT: u64 = 11;
        pub(crate) const INTERNED_DATA: u64 = 12;
        pub(crate) const SEQUENCE_FLAGS: u64 = 13;
        pub(crate) const TRACK_DESCRIPTOR: u64 = 60;
        pub(crate) const SEQ_INCREMENTAL_STATE_CLEARED: u64 = 1;
        pub(crate) const SEQ_NEEDS_INCREMENTAL_STATE: u64 = 2;
    }

    pub(super) mod track {
        pub(crate) const UUID: u64 = 1;
        pub(crate) const NAME: u64 = 2;
        pub(crate) const PARENT_UUID: u64 = 5;
        pub(crate) const COUNTER: u64 = 8;
        pub(crate) const CHILD_ORDERING: u64 = 11;
        pub(crate) const SIBLING_ORDER_RANK: u64 = 12;
        pub(crate) const EXPLICIT: u64 = 3;
        pub(crate) const COUNTER_UNIT: u64 = 3;
        pub(crate) const UNIT_SIZE_BYTES: u64 = 3;
    }

    pub(super) mod event {
        pub(crate) const DEBUG_ANNOTATIONS: u64 = 4;
        pub(crate) const TYPE: u64 = 9;
        pub(crate) const NAME_IID: u64 = 10;
        pub(crate) const TRACK_UUID: u64 = 11;
        pub(crate) const CATEGORIES: u64 = 22;
        pub(crate) const COUNTER_VALUE: u64 = 30;
        pub(crate) const FLOW_IDS: u64 = 47;
        pub(crate) const TERMINATING_FLOW_IDS: u64 = 48;
        pub(crate) const TYPE_SLICE_BEGIN: u64 = 1;
        pub(crate) const TYPE_SLICE_END: u64 = 2;
        pub(crate) const TYPE_COUNTER: u64 = 4;
    }

    pub(super) mod annotation {
        pub(crate) const NAME_IID: u64 = 1;
        pub(crate) const UINT_VALUE: u64 = 3;
        pub(crate) const STRING_VALUE: u64 = 6;
        pub(crate) const DICT_ENTRIES: u64 = 11;
        pub(crate) const ARRAY_VALUES: u64 = 12;
    }

    pub(super) mod interned {
        pub(crate) const EVENT_NAMES: u64 = 2;
        pub(crate) const DEBUG_ANNOTATION_NAMES: u64 = 3;
        pub(crate) const IID: u64 = 1;
        pub(crate) const NAME: u64 = 2;
    }
}

use proto::{annotation, event, interned, packet, track};

/// A row in the viewer.
#[derive(Clone, Copy)]
pub(super) struct Track(u64);

/// What a track holds.
#[derive(Clone, Copy)]
pub(super) enum Holds {
    Slices,
    Bytes,
}

/// The start of a slice.
#[derive(Default)]
pub(super) struct Slice<'s> {
    pub name: &'s str,
    pub category: &'s str,
    pub arguments: Map<String, Value>,
    /// The ids of the flows that start here.
    pub leaving: Vec<u64>,
    /// The ids of the flows that end here.
    pub arriving: Vec<u64>,
}

/// Writes a trace, a packet at a time. Times are in nanoseconds, and must not fall.
pub(super) struct Trace<W> {
    out: W,
    tracks: u64,
    slice_names: Names,
    argument_names: Names,
}

impl<W: Write> Trace<W> {
    /// Starts a trace whose tracks are all in one group, which is named `title`.
    pub(super) fn new(out: W, title: &str) -> io::Result<Self> {
        let mut trace = Self {
            out,
            tracks: 1,
            slice_names: Names::new(interned::EVENT_NAMES),
            argument_names: Names::new(interned::DEBUG_ANNOTATION_NAMES),
        };
        let mut packet = Message::default();
        packet.number(
            packet::SEQUENCE_FLAGS,
            packet::SEQ_INCREMENTAL_STATE_CLEARED,
        );
        packet.nest(packet::TRACK_DESCRIPTOR, |group| {
            group.number(track::UUID, 1);
            group.text(track::NAME, title);
            group.number(track::CHILD_ORDERING, track::EXPLICIT);
        });
        trace.write(packet)?;
        Ok(trace)
    }

    /// Adds a track below the others.
    pub(super) fn track(&mut self, name: &str, holds: Holds) -> io::Result<Track> {
        self.tracks += 1;
        let mut packet = Message::default();
        packet.nest(packet::TRACK_DESCRIPTOR, |new| {
            new.number(track::UUID, self.tracks);
            new.text(track::NAME, name);
            new.number(track::PARENT_UUID, 1);
            new.number(track::SIBLING_ORDER_RANK, self.tracks);
            if let Holds::Bytes = holds {
                new.nest(track::COUNTER, |counter| {
                    counter.number(track::COUNTER_UNIT, track::UNIT_SIZE_BYTES);
                });
            }
        });
        self.write(packet)?;
        Ok(Track(self.tracks))
    }

    /// Opens a slice, within those that are open on the track.
    pub(super) fn begin(&mut self, track: Track, time: u64, slice: &Slice<'_>) -> io::Result<()> {
        let mut fields = Message::default();
        fields.number(event::NAME_IID, self.slice_names.id(slice.name));
        fields.text(event::CATEGORIES, slice.category);
        self.annotate(&mut fields, event::DEBUG_ANNOTATIONS, &slice.arguments);
        // Perfetto takes an id of 0 for none.
        for id in &slice.leaving {
            fields.fixed64(event::FLOW_IDS, id + 1);
        }
        for id in &slice.arriving {
            fields.fixed64(event::TERMINATING_FLOW_IDS, id + 1);
        }
        self.event(track, time, event::TYPE_SLICE_BEGIN, fields)
    }

    /// Closes the track's innermost slice.
    pub(super) fn end(&mut self, track: Track, time: u64) -> io::Result<()> {
        self.event(track, time, event::TYPE_SLICE_END, Message::default())
    }

    /// Sets a counter, which is signed and so stops at 2^63 - 1.
    pub(super) fn count(&mut self, track: Track, time: u64, value: u64) -> io::Result<()> {
        let mut fields = Message::default();
        fields.number(event::COUNTER_VALUE, value.min(i64::MAX as u64));
        self.event(track, time, event::TYPE_COUNTER, fields)
    }

    fn annotate(&mut self, parent: &mut Message, field: u64, entries: &Map<String, Value>) {
        for (name, value) in entries {
            if !value.is_null() && !value.as_array().is_some_and(Vec::is_empty) {
                parent.nest(field, |entry| {
                    entry.number(annotation::NAME_IID, self.argument_names.id(name));
                    self.value(entry, value);
                });
            }
        }
    }

    fn value(&mut self, entry: &mut Message, value: &Value) {
        match (value, value.as_u64()) {
            (_, Some(number)) => entry.number(annotation::UINT_VALUE, number),
            (Value::String(text), _) => entry.text(annotation::STRING_VALUE, text),
            (Value::Object(entries), _) => self.annotate(entry, annotation::DICT_ENTRIES, entries),
            (Value::Array(items), _) => {
                for item in items {
                    entry.nest(annotation::ARRAY_VALUES, |entry| self.value(entry, item));
                }
            }
            (other, _) => entry.text(annotation::STRING_VALUE, &other.to_string()),
        }
    }

    fn event(&mut self, track: Track, time: u64, kind: u64, mut fields: Message) -> io::Result<()> {
        fields.number(event::TYPE, kind);
        fields.number(event::TRACK_UUID, track.0);
        let mut packet = Message::default();
        packet.number(packet::TIMESTAMP, time);
        packet.number(packet::SEQUENCE_FLAGS, packet::SEQ_NEEDS_INCREMENTAL_STATE);
        packet.bytes(packet::TRACK_EVENT, &fields.0);
        let new_names = [self.slice_names.take_new(), self.argument_names.take_new()].concat();
        if !new_names.is_empty() {
            packet.bytes(packet::INTERNED_DATA, &new_names);
        }
        self.write(packet)
    }

    fn write(&mut self, mut packet: Message) -> io::Result<()> {
        packet.number(packet::TRUSTED_PACKET_SEQUENCE_ID, 1);
        let mut trace = Message::default();
        trace.bytes(proto::TRACE_PACKET, &packet.0);
        self.out.write_all(&trace.0)
    }
}

/// Names that are sent once and then referred to by number.
struct Names {
    field: u64,
    known: IndexSet<String>,
    /// The definitions that are yet to be sent.
    new: Message,
}

impl Names {
    fn new(field: u64) -> Self {
        Self {
            field,
            known: IndexSet::new(),
            new: Message::default(),
        }
    }

    fn id(&mut self, name: &str) -> u64 {
        if let Some(index) = self.known.get_index_of(name) {
            return index as u64 + 1;
        }
        self.known.insert(name.to_owned());
        let id = self.known.len() as u64;
        self.new.nest(self.field, |entry| {
            entry.number(interned::IID, id);
            entry.text(interned::NAME, name);
        });
        id
    }

    fn take_new(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.new.0)
    }
}

/// The encoded fields of a protobuf message.
#[derive(Default)]
struct Message(Vec<u8>);

impl Message {
    fn number(&mut self, field: u64, value: u64) {
        self.varint(field << 3);
        self.varint(value);
    }

    fn fixed64(&mut self, field: u64, value: u64) {
        self.varint(field << 3 | 1);
        self.0.extend(value.to_le_bytes());
    }

    fn bytes(&mut self, field: u64, bytes: &[u8]) {
        self.varint(field << 3 | 2);
        self.varint(bytes.len() as u64);
        self.0.extend(bytes);
    }

    fn text(&mut self, field: u64, text: &str) {
        self.bytes(field, text.as_bytes());
    }

    fn nest(&mut self, field: u64, fill: impl FnOnce(&mut Self)) {
        let mut inner = Self::default();
        fill(&mut inner);
        self.bytes(field, &inner.0);
    }

    fn varint(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
    }
}
