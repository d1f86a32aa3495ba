//! Just enough of FlatBuffers to read a table's fields by number.
//!
//! Generated readers verify a whole buffer before they give anything, and hide where a value
//! lies. This one reads what a damaged buffer still holds, and records each value in the tree.

use crate::{Reader, Result, Tree, Value};

/// A table. Its fields are numbered as the schema lists them, where a union counts twice.
#[derive(Clone, Copy)]
pub(super) struct Table<'a> {
    buffer: Reader<'a>,
    at: u64,
    vtable: Reader<'a>,
}

/// A vector of tables.
#[derive(Clone, Copy)]
pub(super) struct Tables<'a> {
    buffer: Reader<'a>,
    at: u64,
    count: u64,
}

fn follow(buffer: Reader<'_>, at: u64) -> Result<u64> {
    Ok(at + u64::from(buffer.u32(at)?.value))
}

impl<'a> Table<'a> {
    /// The table that the offset at `at` points to: at 0, the root.
    pub(super) fn pointed_to(buffer: Reader<'a>, at: u64) -> Result<Self> {
        let at = follow(buffer, at)?;
        let back = buffer.i32(at)?.value;
        let vtable = (at.checked_add_signed(-i64::from(back)))
            .ok_or_else(|| buffer.error(at, "the table's layout lies before the FlatBuffer"))?;
        let vtable = buffer.window("table layout", vtable, buffer.u16(vtable)?.value.into())?;
        Ok(Self { buffer, at, vtable })
    }

    /// Where a field lies in the buffer, unless it was left out.
    fn field(&self, number: u64) -> Option<u64> {
        let offset = self.vtable.u16(4 + 2 * number).ok()?.value;
        (offset != 0).then(|| self.at + u64::from(offset))
    }

    /// Records a `uint32`. One that was left out is 0.
    pub(super) fn u32(&self, tree: &mut Tree, name: &'static str, number: u64) -> Result<u32> {
        self.field(number)
            .map_or(Ok(0), |at| Ok(tree.number(name, self.buffer.u32(at)?)))
    }

    /// Records a `uint64`. One that was left out is 0.
    pub(super) fn u64(&self, tree: &mut Tree, name: &'static str, number: u64) -> Result<u64> {
        self.field(number)
            .map_or(Ok(0), |at| Ok(tree.number(name, self.buffer.u64(at)?)))
    }

    /// Records a struct of three `uint32`s.
    pub(super) fn dimensions(
        &self,
        tree: &mut Tree,
        name: &'static str,
        number: u64,
    ) -> Result<Option<[u32; 3]>> {
        let Some(at) = self.field(number) else {
            return Ok(None);
        };
        let fields = self.buffer.window("workgroup size", at, 12)?;
        let [x, y, z] = [
            fields.u32(0)?.value,
            fields.u32(4)?.value,
            fields.u32(8)?.value,
        ];
        tree.add(name, fields.range(), Value::Text(format!("{x}x{y}x{z}")));
        Ok(Some([x, y, z]))
    }

    /// Records a short string, such as a name. One that was left out is empty.
    pub(super) fn text(&self, tree: &mut Tree, name: &'static str, number: u64) -> Result<String> {
        let bytes = self.vector(tree, number, 1)?;
        let text = bytes.text(0, bytes.len().min(Reader::MAX_NAME))?;
        Ok(if bytes.is_empty() {
            text.value
        } else {
            tree.text(name, text)
        })
    }

    /// The bytes of a string, or of a vector of elements of `size` bytes.
    pub(super) fn vector(&self, tree: &mut Tree, number: u64, size: u64) -> Result<Reader<'a>> {
        let (at, count) = self.elements(number)?;
        let bytes = self.buffer.window("vector", at, count * size)?;
        tree.charge(bytes.range())?;
        Ok(bytes)
    }

    /// The elements of a vector of scalars or structs of `size` bytes.
    pub(super) fn structs(
        &self,
        tree: &mut Tree,
        number: u64,
        size: u64,
    ) -> Result<impl ExactSizeIterator<Item = Reader<'a>> + use<'a>> {
        let bytes = self.vector(tree, number, size)?;
        bytes.records("element", 0, bytes.len() / size, size)
    }

    /// A table, unless it was left out.
    pub(super) fn table(&self, number: u64) -> Result<Option<Self>> {
        self.field(number)
            .map(|at| Self::pointed_to(self.buffer, at))
            .transpose()
    }

    /// A vector of tables.
    pub(super) fn tables(&self, tree: &mut Tree, number: u64) -> Result<Tables<'a>> {
        self.vector(tree, number, 4)?;
        let (at, count) = self.elements(number)?;
        Ok(Tables {
            buffer: self.buffer,
            at,
            count,
        })
    }

    /// Where a vector's elements start, and how many it claims.
    fn elements(&self, number: u64) -> Result<(u64, u64)> {
        let Some(field) = self.field(number) else {
            return Ok((self.at, 0));
        };
        let at = follow(self.buffer, field)?;
        Ok((at + 4, self.buffer.u32(at)?.value.into()))
    }

    /// The file offset of the table.
    pub(super) fn offset(&self) -> usize {
        self.buffer.offset(self.at)
    }
}

impl<'a> Tables<'a> {
    pub(super) fn len(&self) -> u64 {
        self.count
    }

    pub(super) fn get(&self, index: impl Into<u64>) -> Result<Table<'a>> {
        let (index, count) = (index.into(), self.count);
        if index >= count {
            return Err(self
                .buffer
                .error(self.at, format!("no entry {index} in a list of {count}")));
        }
        Table::pointed_to(self.buffer, self.at + 4 * index)
    }

    pub(super) fn iter(self) -> impl Iterator<Item = Result<Table<'a>>> {
        (0..self.count).map(move |index| self.get(index))
    }
}
