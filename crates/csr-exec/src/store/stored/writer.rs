//! Brings a stored index up to date, piece by piece.
//!
//! Each piece says what it was made from, so any mix of old and new ones is right. That is why a reader needs no lock,
//! and a writer may be killed at any moment.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use datafusion::common::{DataFusionError, Result};
use parking_lot::Mutex;
use tokio::runtime::Handle;

use super::directory::{files_in, in_folder};
use super::format::{Content, EXTENSION};
use super::piece_writer::{PieceWriter, UNFINISHED_EXTENSION};
use super::{Piece, PieceId, column, keys};
use crate::store::lazy::compute;
use crate::store::reader::WINDOWS_IN_MEMORY;
use crate::store::table::Origin;
use crate::{Adjacency, NodeIndex, StoredColumn};

const LOCK_FILE: &str = "writer.lock";
/// Larger windows are no faster.
const MOST_WINDOW_BYTES: usize = 64 << 20;

pub(super) fn window_bytes(origin: &Origin) -> usize {
    (origin.storage.memory_limit() / WINDOWS_IN_MEMORY).min(MOST_WINDOW_BYTES)
}

/// Writes into an [`IndexDir`](crate::IndexDir), within the tables' memory pool. Up to two calls may run at once.
///
/// Store the key columns first, then the key indexes, then the adjacencies. If the tables have that folder in their
/// [`Storage`](crate::Storage), and have loaded nothing yet, each step maps what the one before has written.
#[derive(Debug)]
pub struct IndexWriter {
    folder: PathBuf,
    wanted: Mutex<HashSet<PathBuf>>,
    lock: Arc<File>,
}

/// What became of one piece, which is one file.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum PieceOutcome {
    /// It was missing, stale or damaged.
    Written,
    /// It was up to date.
    Kept,
    /// Its source tells no [parts](crate::ColumnSource::parts) by which another process could recognise the rows.
    Unidentified,
    /// Its values could not be read. The text names the column and the cause.
    Unreadable(String),
}

impl IndexWriter {
    /// Creates the folder, waits for any other writer, and removes what a killed one has left.
    pub async fn open(folder: impl Into<PathBuf>) -> Result<Self> {
        let folder = folder.into();
        compute(move || {
            let lock = Arc::new(lock(&folder).map_err(|error| in_folder(&folder, &error))?);
            Ok(Self { folder, wanted: Mutex::default(), lock })
        })
        .await
    }

    /// Stores a column.
    pub async fn column(&self, column: &StoredColumn) -> Result<PieceOutcome> {
        let Some(reader) = column.reader.clone() else { return Ok(PieceOutcome::Unidentified) };
        let outcome =
            self.store(PieceId::of_column(&reader), move |piece, _, runtime| column::write(&reader, piece, runtime));
        outcome.await.or_else(|error| match error.find_root() {
            // Queries that do not read the column still work, so the rest is worth storing.
            DataFusionError::ArrowError(cause, _) => {
                Ok(PieceOutcome::Unreadable(format!("{}: {cause}", column.name())))
            }
            DataFusionError::External(cause) => Ok(PieceOutcome::Unreadable(format!("{}: {cause}", column.name()))),
            _ => Err(error),
        })
    }

    /// Stores a key index. A null or duplicate key is an error.
    pub async fn keys(&self, nodes: &Arc<NodeIndex>) -> Result<PieceOutcome> {
        let (id, nodes) = (nodes.key().reader.as_ref().and_then(PieceId::of_keys), Arc::clone(nodes));
        self.store(id, move |piece, folder, runtime| {
            keys::write(&nodes, runtime.block_on(nodes.key().values())?.as_ref(), piece, folder)
        })
        .await
    }

    /// Stores an adjacency.
    pub async fn adjacency(&self, adjacency: &Adjacency) -> Result<PieceOutcome> {
        let from = adjacency.source().clone();
        self.store(from.piece_id(), move |piece, folder, runtime| from.write(piece, folder, runtime)).await
    }

    /// Removes the pieces that no call has asked for, and gives the bytes of the others.
    pub fn finish(self) -> Result<u64> {
        let (wanted, mut bytes) = (self.wanted.into_inner(), 0);
        let mut sweep = || -> io::Result<()> {
            for path in files_in(&self.folder, EXTENSION)? {
                if wanted.contains(&path) { bytes += path.metadata()?.len() } else { fs::remove_file(path)? }
            }
            Ok(())
        };
        sweep().map_err(|error| in_folder(&self.folder, &error))?;
        Ok(bytes)
    }

    async fn store(
        &self,
        id: Option<PieceId>,
        write: impl FnOnce(&mut PieceWriter, &Path, &Handle) -> Result<Content> + Send + 'static,
    ) -> Result<PieceOutcome> {
        let Some(id) = id.filter(|id| !id.is_transient) else { return Ok(PieceOutcome::Unidentified) };
        let (folder, path, lock) = (self.folder.clone(), self.folder.join(&id.file), Arc::clone(&self.lock));
        self.wanted.lock().insert(path.clone());
        let outcome = compute(move || {
            // The work outlives a caller that is dropped, and must keep other writers out until it ends.
            let _lock = lock;
            let current = Piece::open(&path).ok().filter(|piece| piece.footer.source == id.source);
            if current.is_some_and(|piece| piece.verified().is_ok()) {
                return Ok(PieceOutcome::Kept);
            }
            let mut piece = PieceWriter::new(&folder)?;
            let content = write(&mut piece, &folder, &Handle::current())?;
            piece.finish(&id, content, &path)?;
            Ok(PieceOutcome::Written)
        });
        outcome.await.map_err(|error| match error {
            DataFusionError::IoError(error) => in_folder(&self.folder, &error),
            other => other,
        })
    }
}

fn lock(folder: &Path) -> io::Result<File> {
    fs::create_dir_all(folder)?;
    let lock = File::options().create(true).append(true).open(folder.join(LOCK_FILE))?;
    lock.lock()?;
    files_in(folder, UNFINISHED_EXTENSION)?.iter().try_for_each(fs::remove_file)?;
    Ok(lock)
}
