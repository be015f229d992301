//! Reads a stored index.

use std::collections::BTreeSet;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, fs};

use datafusion::common::{Result, exec_datafusion_err, exec_err};
use itertools::Itertools;
use parking_lot::Mutex;

use super::format::EXTENSION;
use super::watch::Watch;
use super::{Piece, PieceId};
use crate::store::lazy::compute;

/// Closing a watch takes milliseconds, which a process that runs one query should not pay.
const CHECKS_BEFORE_WATCH: usize = 256;

/// The folder of a stored index, for one version of the tables. An [`IndexWriter`](crate::IndexWriter) fills it.
pub struct IndexDir {
    folder: PathBuf,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    mapped: Vec<Arc<Piece>>,
    stale: BTreeSet<String>,
    /// The files that could not be opened, with the reasons.
    unusable: BTreeSet<(PathBuf, String)>,
    checks: usize,
    watch: Option<Watch>,
    overwritten: Option<PathBuf>,
}

impl IndexDir {
    /// Nothing is read until it is used, and the folder need not exist.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), state: Mutex::default() }
    }

    /// The folder.
    pub fn path(&self) -> &Path {
        &self.folder
    }

    /// Names the files that were needed so far, and had to be built in memory as they were stale or damaged.
    pub fn warnings(&self) -> Vec<String> {
        let state = self.state.lock();
        let damaged = state.mapped.iter().filter_map(|piece| Some((&piece.path, piece.damage()?)));
        let faults = state.unusable.iter().map(|(path, fault)| (path, fault.as_str())).chain(damaged);
        let mut warnings = faults.map(|(path, fault)| format!("{}: {fault}", path.display())).collect_vec();
        if let Some(first) = state.stale.first() {
            let more =
                if state.stale.len() > 1 { format!(" and {} more", state.stale.len() - 1) } else { String::new() };
            warnings.push(format!("{}{more}: the tables have changed", self.folder.join(first).display()));
        }
        warnings
            .iter()
            .map(|cause| format!("A part of the stored index was ignored, so store it again. {cause}"))
            .collect()
    }

    /// Fails if someone has written into a file that is mapped, since reading that could now crash the process. Call it
    /// before each query. Files that were replaced or deleted do no harm.
    pub fn check_unchanged(&self) -> Result<()> {
        let mut state = self.state.lock();
        if state.overwritten.is_none() && !state.watch.as_ref().is_some_and(Watch::is_quiet) {
            state.checks += 1;
            if state.checks == CHECKS_BEFORE_WATCH {
                state.watch = Watch::new(&self.folder);
            }
            let overwritten = state.mapped.iter().find(|piece| piece.was_overwritten());
            state.overwritten = overwritten.map(|piece| piece.path.clone());
        }
        match &state.overwritten {
            Some(path) => {
                exec_err!("{}: the file was changed while in use; refresh or reopen the graph", path.display())
            }
            None => Ok(()),
        }
    }

    /// Reads every file, and fails with the names of those whose checksums do not agree.
    pub async fn verify(&self) -> Result<()> {
        let folder = self.folder.clone();
        compute(move || {
            let files = files_in(&folder, EXTENSION).map_err(|error| in_folder(&folder, &error))?;
            let fault = |path: &PathBuf| {
                // A writer may have removed it since.
                let error = Piece::open(path).and_then(Piece::verified).err().filter(|error| !is_missing(error))?;
                Some(format!("{}: {error}", path.display()))
            };
            match files.iter().filter_map(fault).join("; ") {
                faults if faults.is_empty() => Ok(()),
                faults => exec_err!("the stored index is damaged; store it again. {faults}"),
            }
        })
        .await
    }

    pub(super) fn find(&self, id: &PieceId) -> Option<Arc<Piece>> {
        let (path, mut state) = (self.folder.join(&id.file), self.state.lock());
        state.watch = state.watch.take().and_then(|watch| watch.renewed(&self.folder));
        match Piece::open(&path) {
            Ok(piece) if piece.footer.source == id.source => {
                state.mapped.push(Arc::new(piece));
                return state.mapped.last().cloned();
            }
            Ok(_) => drop(state.stale.insert(id.file.clone())),
            Err(error) if is_missing(&error) => {}
            Err(error) => drop(state.unusable.insert((path, error.to_string()))),
        }
        None
    }
}

fn is_missing(error: &io::Error) -> bool {
    error.kind() == ErrorKind::NotFound
}

/// Sorted. A folder that does not exist has none.
pub(super) fn files_in(folder: &Path, extension: &str) -> io::Result<Vec<PathBuf>> {
    let paths: Vec<PathBuf> = match fs::read_dir(folder) {
        Err(error) if is_missing(&error) => Vec::new(),
        entries => entries?.map_ok(|entry| entry.path()).try_collect()?,
    };
    Ok(paths.into_iter().filter(|path| path.extension().is_some_and(|own| own == extension)).sorted().collect())
}

pub(super) fn in_folder(folder: &Path, error: &io::Error) -> datafusion::common::DataFusionError {
    exec_datafusion_err!("the stored index in {}: {error}", folder.display())
}

impl fmt::Debug for IndexDir {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("IndexDir").field(&self.folder).finish()
    }
}
