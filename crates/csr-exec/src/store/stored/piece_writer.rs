//! Writes a piece under a temporary name, and renames it once it is whole and on disk.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::Path;

use arrow::datatypes::ToByteSlice;
use crc32fast::Hasher;
use tempfile::NamedTempFile;

use super::PieceId;
use super::format::{ALIGNMENT, BufferId, Content, Extent, Footer, MAGIC, VERSION};

pub(super) const UNFINISHED_EXTENSION: &str = "dfcindex-part";

/// It writes by calls and not through a mapping, where a full disk would be a signal. Dropping it deletes the file.
pub(super) struct PieceWriter {
    file: NamedTempFile,
    buffers: Vec<Extent>,
    end: u64,
}

impl PieceWriter {
    pub fn new(folder: &Path) -> io::Result<Self> {
        let create = |path: &Path| File::create_new(path);
        let file = tempfile::Builder::new().suffix(&format!(".{UNFINISHED_EXTENSION}")).make_in(folder, create)?;
        Ok(Self { file, buffers: Vec::new(), end: 0 })
    }

    /// Room for a buffer that [`extend`](Self::extend) fills. The last one may outgrow its room.
    pub fn allocate(&mut self, bytes: usize) -> BufferId {
        let offset = self.end.next_multiple_of(ALIGNMENT);
        self.end = offset + bytes as u64;
        self.buffers.push(Extent { offset, bytes: 0, crc: 0 });
        self.buffers.len() - 1
    }

    pub fn extend(&mut self, id: BufferId, bytes: &[u8]) -> io::Result<()> {
        let extent = &mut self.buffers[id];
        self.file.as_file().seek(SeekFrom::Start(extent.offset + extent.bytes))?;
        self.file.as_file().write_all(bytes)?;
        let mut crc = Hasher::new_with_initial(extent.crc);
        crc.update(bytes);
        (extent.crc, extent.bytes) = (crc.finalize(), extent.bytes + bytes.len() as u64);
        self.end = self.end.max(extent.offset + extent.bytes);
        Ok(())
    }

    pub fn append(&mut self, bytes: &[u8]) -> io::Result<BufferId> {
        let id = self.allocate(bytes.len());
        self.extend(id, bytes).map(|()| id)
    }

    pub fn finish(self, id: &PieceId, content: Content, path: &Path) -> io::Result<()> {
        let footer = Footer { file: id.file.clone(), source: id.source.clone(), buffers: self.buffers, content };
        let footer = serde_json::to_vec(&footer)?;
        let (length, crc) = ((footer.len() as u64).to_le_bytes(), crc32fast::hash(&footer).to_le_bytes());
        let mut file = self.file.as_file();
        file.seek(SeekFrom::Start(self.end))?;
        file.write_all(&[footer.as_slice(), &length, &crc, &VERSION.to_le_bytes(), MAGIC].concat())?;
        file.sync_all()?;
        // Windows would refuse to replace a read-only file, and protects a mapped one anyway.
        if cfg!(unix) {
            let mut permissions = file.metadata()?.permissions();
            permissions.set_readonly(true);
            file.set_permissions(permissions)?;
        }
        Ok(self.file.persist(path).map(drop)?)
    }
}

/// A buffer of `u32` that is written a block at a time.
pub(super) struct Words {
    id: BufferId,
    pending: Vec<u32>,
    count: usize,
}

impl Words {
    const BLOCK: usize = 1 << 16;

    pub fn new(piece: &mut PieceWriter, count: usize) -> Self {
        Self { id: piece.allocate(count * size_of::<u32>()), pending: Vec::new(), count: 0 }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    #[inline]
    pub fn push(&mut self, piece: &mut PieceWriter, word: u32) -> io::Result<()> {
        self.pending.push(word);
        self.count += 1;
        if self.pending.len() == Self::BLOCK {
            piece.extend(self.id, self.pending.to_byte_slice())?;
            self.pending.clear();
        }
        Ok(())
    }

    /// Repeats `word` until there are `count`.
    #[inline]
    pub fn fill_to(&mut self, piece: &mut PieceWriter, count: usize, word: u32) -> io::Result<()> {
        (self.count..count).try_for_each(|_| self.push(piece, word))
    }

    pub fn finish(self, piece: &mut PieceWriter) -> io::Result<BufferId> {
        piece.extend(self.id, self.pending.to_byte_slice()).map(|()| self.id)
    }
}
