use std::fs::{self, File};
use std::io;
use std::path::Path;

use super::{Format, OutputError, write};
use crate::QueryStream;

/// Runs the query to its end and writes its rows to a file. After a failure, an existing file is as it was.
pub fn write_file(stream: QueryStream, format: Format, path: impl AsRef<Path>) -> Result<(), OutputError> {
    let path = path.as_ref();
    replace(stream, format, path).map_err(|error| match error {
        OutputError::Io(cause) => io::Error::new(cause.kind(), format!("{}: {cause}", path.display())).into(),
        other => other,
    })
}

fn replace(stream: QueryStream, format: Format, path: &Path) -> Result<(), OutputError> {
    let existing = path.metadata().ok();
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        // A pipe or a device must be written to, not renamed over.
        return write(stream, format, File::create(path)?);
    }
    // Through a symbolic link, so that the link stays one.
    let target = if existing.is_some() { fs::canonicalize(path)? } else { std::path::absolute(path)? };
    let folder = target.parent().unwrap_or(&target);
    // Made like any new file, as the default of a temporary one is to be private.
    let mut partial = tempfile::Builder::new().suffix(".partial").make_in(folder, |path| File::create_new(path))?;
    if let Some(existing) = existing {
        if existing.permissions().readonly() {
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, "the file is read-only").into());
        }
        partial.as_file().set_permissions(existing.permissions())?;
    }
    write(stream, format, partial.as_file_mut())?;
    partial.as_file().sync_data()?;
    partial.persist(&target).map_err(io::Error::from)?;
    Ok(())
}
