//! One mapped file. No byte of it is handed out before its checksum has agreed.

use std::fs::{File, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use arrow::buffer::{Buffer, MutableBuffer, ScalarBuffer};
use bytes::Bytes;
use memmap2::Mmap;

use super::format::{ALIGNMENT, BufferId, Extent, Footer, MAGIC, TRAILER_BYTES, VERSION};

pub(in crate::store) struct Piece {
    pub path: PathBuf,
    pub footer: Footer,
    /// All before the footer.
    body: Bytes,
    opened: Metadata,
    /// For each buffer.
    is_verified: Vec<AtomicBool>,
    /// What was first found wrong with it.
    damage: OnceLock<String>,
}

impl Piece {
    /// Reads only the footer.
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        let (opened, whole) = (file.metadata()?, map(&file)?);
        let (footer, body_bytes) = read_footer(&whole).map_err(io::Error::other)?;
        if path.file_name().is_none_or(|name| *name != *footer.file) {
            return Err(io::Error::other(format!("it holds {}", footer.file)));
        }
        let is_verified = footer.buffers.iter().map(|_| AtomicBool::new(false)).collect();
        let body = whole.slice(..body_bytes);
        Ok(Self { path: path.into(), footer, body, opened, is_verified, damage: OnceLock::new() })
    }

    /// `None` if the piece is damaged.
    pub fn buffer(&self, id: BufferId) -> Option<Buffer> {
        let is_inside = |extent: &&Extent| {
            let end = extent.offset.checked_add(extent.bytes);
            extent.offset.is_multiple_of(ALIGNMENT) && end.is_some_and(|end| end <= self.body.len() as u64)
        };
        let extent = self.require(self.footer.buffers.get(id).filter(is_inside), "a buffer lies outside the file")?;
        // A slice of an Arrow buffer would count as the whole file. Empty `Bytes` may lose their alignment.
        let buffer = match extent.bytes {
            0 => MutableBuffer::new(0).into(),
            bytes => Buffer::from(self.body.slice(extent.offset as usize..(extent.offset + bytes) as usize)),
        };
        if !self.is_verified[id].load(Ordering::Relaxed) {
            self.require((crc32fast::hash(&buffer) == extent.crc).then_some(()), "a checksum does not agree")?;
            self.is_verified[id].store(true, Ordering::Relaxed);
        }
        Some(buffer)
    }

    pub fn words(&self, id: BufferId) -> Option<ScalarBuffer<u32>> {
        self.buffer(id).map(|buffer| ScalarBuffer::new(buffer.clone(), 0, buffer.len() / size_of::<u32>()))
    }

    /// Marks the piece as damaged if there is no `value`.
    pub fn require<T>(&self, value: Option<T>, fault: &str) -> Option<T> {
        if value.is_none() {
            self.damage.get_or_init(|| fault.to_owned());
        }
        value
    }

    pub fn damage(&self) -> Option<&str> {
        self.damage.get().map(String::as_str)
    }

    /// Reads every byte.
    pub(super) fn verified(self) -> io::Result<Self> {
        let mut end = 0;
        for (id, extent) in self.footer.buffers.iter().enumerate() {
            let padding = self.body.get(end..extent.offset as usize);
            self.require(padding.filter(|padding| padding.iter().all(|&byte| byte == 0)), "its padding is not zero");
            end = extent.offset as usize + self.buffer(id).map_or(0, |buffer| buffer.len());
            if let Some(fault) = self.damage() {
                return Err(io::Error::other(fault.to_owned()));
            }
        }
        Ok(self)
    }

    /// Whether the very file that is mapped has been written to. One that was replaced or deleted stays as it was.
    pub(super) fn was_overwritten(&self) -> bool {
        let version = |metadata: &Metadata| (metadata.len(), metadata.modified().ok());
        self.path.metadata().is_ok_and(|now| is_same_file(&now, &self.opened) && version(&now) != version(&self.opened))
    }
}

#[cfg(unix)]
fn is_same_file(one: &Metadata, other: &Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    one.ino() == other.ino()
}

/// Windows lets nobody cut a mapped file.
#[cfg(not(unix))]
fn is_same_file(_: &Metadata, _: &Metadata) -> bool {
    false
}

/// Mapping is what lets a graph be larger than memory, and a new process use it without reading it.
#[allow(unsafe_code)]
pub(super) fn map(file: &File) -> io::Result<Bytes> {
    // SAFETY: The bytes must not change while they are mapped. We write a file once, before it has its name, and then
    // only replace it by renaming. It is read-only to others, and `IndexDir::check_unchanged` stops the next query if
    // someone writes to it all the same.
    let mapped = unsafe { Mmap::map(file) }?;
    Ok(Bytes::from_owner(mapped))
}

/// The footer, and the number of bytes before it.
fn read_footer(whole: &[u8]) -> Result<(Footer, usize), String> {
    let cut = || "it is cut short, or is no index file".to_owned();
    let (rest, trailer) =
        whole.split_last_chunk::<TRAILER_BYTES>().filter(|_| whole.ends_with(MAGIC)).ok_or_else(cut)?;
    let number = |bytes: &[u8]| bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte));
    let (length, crc, version) = (number(&trailer[..8]), number(&trailer[8..12]), number(&trailer[12..16]));
    if version != u64::from(VERSION) {
        return Err(format!("it has format version {version}, and this release reads {VERSION}"));
    }
    let start = (rest.len() as u64).checked_sub(length).ok_or_else(cut)? as usize;
    if u64::from(crc32fast::hash(&rest[start..])) != crc {
        return Err("the checksum of its footer does not agree".to_owned());
    }
    Ok((serde_json::from_slice(&rest[start..]).map_err(|error| error.to_string())?, start))
}
