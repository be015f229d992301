//! `dfcypher index`.

use std::io::{self, Write};

use anyhow::Result;
use bytesize::ByteSize;

use crate::arguments::GraphArguments;
use crate::messages::{counted, warn};
use crate::progress::bar;

pub fn run(arguments: &GraphArguments) -> Result<()> {
    let (graph, bar) = (arguments.open()?, bar(1));
    let shown = bar.clone();
    let report = graph.store_index_with_progress(move |progress| {
        shown.set_length(progress.total);
        shown.set_position(progress.done);
        shown.set_message(progress.table.to_owned());
    });
    bar.finish_and_clear();
    let report = report?;
    warn(&report.warnings);
    let (folder, size) = (graph.index_dir().unwrap_or_default(), ByteSize(report.bytes).display().si());
    let (written, kept) = (counted(report.written, "file"), report.kept);
    Ok(writeln!(io::stdout(), "{}: wrote {written} and kept {kept}, {size} in all", folder.display())?)
}
