//! Which file holds a piece, and whether it was made from the tables as they are now.

use std::sync::Arc;

use xxhash_rust::xxh3::Xxh3;

use super::Piece;
use super::format::EXTENSION;
use crate::store::Part;
use crate::store::reader::ExprReader;

/// So much of a name goes into the file's, for people. A digest tells the files apart.
const READABLE_CHARS: usize = 60;

pub(in crate::store) struct PieceId {
    /// The same for every version of a table, so that a new piece replaces the old one.
    pub file: String,
    /// A digest of all that the piece is made from.
    pub source: String,
    /// Whether no other process could recognise the rows.
    pub is_transient: bool,
}

impl PieceId {
    pub fn of_column(column: &ExprReader) -> Option<Self> {
        Self::new("column", &column.name, &[column], &[])
    }

    pub fn of_keys(key: &ExprReader) -> Option<Self> {
        Self::new("keys", &key.name, &[key], &[])
    }

    /// It holds rows of the node tables, so it depends on their `keys` too.
    pub fn of_adjacency(readers: &[&ExprReader], keys: [&ExprReader; 2]) -> Option<Self> {
        Self::new("adjacency", &readers.first()?.origin.name, readers, &keys)
    }

    /// The piece, if the table's stored index has it.
    pub fn find(id: impl FnOnce() -> Option<Self>, reader: &ExprReader) -> Option<Arc<Piece>> {
        reader.origin.storage.index_dir.as_ref()?.find(&id()?)
    }

    /// `None` if a source tells no parts.
    fn new(kind: &str, name: &str, readers: &[&ExprReader], others: &[&ExprReader]) -> Option<Self> {
        let mut digest = Digest::default();
        digest.add(kind);
        for reader in readers.iter().chain(others) {
            digest.add(reader.origin.storage.namespace);
            digest.add(&reader.origin.name);
            digest.add(reader.written.to_string());
        }
        let readable = |c: char| if c.is_ascii_alphanumeric() { c } else { '_' };
        let name: String = name.chars().map(readable).take(READABLE_CHARS).collect();
        let file = format!("{name}.{kind}.{:016x}.{EXTENSION}", digest.0.digest());

        // Buffers are in the machine's byte order.
        digest.add(1_u16.to_ne_bytes());
        let mut is_transient = false;
        for reader in readers.iter().chain(others) {
            digest.add(reader.data_type.to_string());
            let parts = ExprReader::parts(&[reader])?;
            is_transient |= parts.iter().any(Part::is_transient);
            digest.add((parts.len() as u64).to_le_bytes());
            for part in parts {
                digest.add(&part.identity);
                digest.add((part.stored_rows as u64).to_le_bytes());
                digest.add(Vec::from_iter(part.deleted.iter().flat_map(|row| row.to_le_bytes())));
            }
        }
        Some(Self { file, source: format!("{:032x}", digest.0.digest128()), is_transient })
    }
}

#[derive(Default)]
struct Digest(Xxh3);

impl Digest {
    /// With its length, so that two fields cannot run into each other.
    fn add(&mut self, field: impl AsRef<[u8]>) {
        self.0.update(&(field.as_ref().len() as u64).to_le_bytes());
        self.0.update(field.as_ref());
    }
}
