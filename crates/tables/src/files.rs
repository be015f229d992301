//! The files of a table, each read as the version that was found.

use std::fmt::Display;
use std::fs::{File, Metadata};
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use datafusion_csr_exec::Part;
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::error::{file_error, unsupported};
use crate::{Format, TableError};

/// The size of the buffers that files are read through.
const BUFFER_BYTES: usize = 8 << 20;

pub(crate) const CHANGED: &str = "the file has changed since the graph was opened; refresh or reopen the graph";
/// Some file systems keep times no finer than this, so a younger file may change again and keep its time.
pub(crate) const COARSEST_TIME: Duration = Duration::from_secs(2);

/// The files of one table: at least one, sorted by path, all of one format.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct FileSet {
    pub format: FileFormat,
    /// The file or the folder that was named, or the folder where a glob starts.
    pub root: PathBuf,
    pub paths: Vec<PathBuf>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum FileFormat {
    Parquet,
    Csv,
    Tsv,
    Json,
    JsonLines,
    Arrow,
}

pub(crate) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

impl FileFormat {
    pub fn declared(format: Format) -> Result<Self, TableError> {
        match format {
            Format::Csv => Ok(Self::Csv),
            Format::Json => Ok(Self::Json),
            Format::Jsonl => Ok(Self::JsonLines),
            Format::Parquet => Ok(Self::Parquet),
            Format::Arrow => Ok(Self::Arrow),
            Format::Lance | Format::Delta | Format::Iceberg => {
                Err(unsupported(format!("{format:?} tables are not files")))
            }
        }
    }

    pub fn of(path: &Path) -> Result<Self, TableError> {
        let is_compressed = ["gz", "zst"].contains(&extension(path).as_str());
        match extension(&if is_compressed { path.with_extension("") } else { path.into() }).as_str() {
            // Some writers name the codec that is used inside the file.
            "parquet" | "pq" => Ok(Self::Parquet),
            "csv" => Ok(Self::Csv),
            "tsv" => Ok(Self::Tsv),
            "json" => Ok(Self::Json),
            "jsonl" | "ndjson" => Ok(Self::JsonLines),
            "arrow" | "arrows" | "feather" | "ipc" if !is_compressed => Ok(Self::Arrow),
            _ => Err(file_error(
                path,
                "the extension must be .parquet, .csv, .tsv, .json, .jsonl, .arrow or .lance; for any other, give `format`",
            )),
        }
    }
}

/// A file as it was at one moment. Reading it after it has changed is an error.
#[derive(Debug, Clone)]
pub(crate) struct PinnedFile {
    pub path: PathBuf,
    version: Version,
    /// When anything about it last changed. Unlike the time of its content, a copy cannot set this.
    touched: Option<SystemTime>,
}

#[derive(Debug, Clone, PartialEq)]
struct Version {
    bytes: u64,
    modified: Option<SystemTime>,
    inode: u64,
}

impl PinnedFile {
    pub fn new(path: &Path) -> Result<Self, TableError> {
        let metadata = path.metadata().map_err(|error| file_error(path, error))?;
        Ok(Self { path: path.to_path_buf(), version: Version::of(&metadata), touched: touched(&metadata) })
    }

    pub fn bytes(&self) -> u64 {
        self.version.bytes
    }

    pub fn modified(&self) -> Option<SystemTime> {
        self.version.modified
    }

    /// A text that is sure to differ for a later version of the file. Stored indexes know the file by it, so a release
    /// that reads other values from the same file must change it.
    pub fn identity(&self) -> String {
        // The time of the content may come from another machine's clock.
        let age = [self.modified(), self.touched].into_iter().flatten().find_map(|time| time.elapsed().ok());
        if age.is_none_or(|age| age < COARSEST_TIME) {
            return Part::transient_identity();
        }
        let nanos = |time: Option<SystemTime>| {
            time.map_or(0, |time| time.duration_since(UNIX_EPOCH).unwrap_or_else(|early| early.duration()).as_nanos())
        };
        let (Version { bytes, modified, inode }, path) = (&self.version, self.path.canonicalize());
        format!(
            "{} {bytes} {} {} {inode}",
            path.as_ref().unwrap_or(&self.path).display(),
            nanos(*modified),
            nanos(self.touched)
        )
    }

    /// Runs `read` on the open file. Its errors get the file's name.
    pub fn read<T, E: Display>(&self, read: impl FnOnce(&File) -> Result<T, E>) -> Result<T, TableError> {
        let file = File::open(&self.path).map_err(|error| file_error(&self.path, error))?;
        self.check_unchanged(&file)?;
        let result = read(&file);
        // A writer that overwrites in place shows only now, and explains a failed read too.
        self.check_unchanged(&file)?;
        result.map_err(|error| file_error(&self.path, error))
    }

    fn check_unchanged(&self, file: &File) -> Result<(), TableError> {
        if Version::of(&file.metadata().map_err(|error| file_error(&self.path, error))?) == self.version {
            return Ok(());
        }
        Err(file_error(&self.path, CHANGED))
    }
}

#[cfg(unix)]
fn touched(metadata: &Metadata) -> Option<SystemTime> {
    use std::os::unix::fs::MetadataExt;
    Some(UNIX_EPOCH + Duration::new(metadata.ctime().try_into().ok()?, metadata.ctime_nsec() as u32))
}

#[cfg(not(unix))]
fn touched(metadata: &Metadata) -> Option<SystemTime> {
    metadata.created().ok()
}

impl Version {
    fn of(metadata: &Metadata) -> Self {
        Self {
            bytes: metadata.len(),
            modified: metadata.modified().ok(),
            #[cfg(unix)]
            inode: std::os::unix::fs::MetadataExt::ino(metadata),
            #[cfg(not(unix))]
            inode: 0,
        }
    }
}

/// The text of a file as UTF-8, without its byte-order mark.
pub(crate) fn open_text(file: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(buffered(file))
}

pub(crate) fn buffered<R: Read>(file: R) -> BufReader<R> {
    BufReader::with_capacity(BUFFER_BYTES, file)
}

/// Runs file work off the threads that run queries. A decoder that panics on a damaged file gives an error.
pub(crate) async fn in_background<T: Send + 'static>(
    path: PathBuf,
    work: impl FnOnce() -> Result<T, TableError> + Send + 'static,
) -> Result<T, TableError> {
    tokio::task::spawn_blocking(work).await.map_err(|error| file_error(&path, error))?
}
