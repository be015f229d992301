//! `dfcypher query` and `dfcypher sql`.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::Path;

use anyhow::{Context, Result};
use datafusion_cypher::output::{self, Format};
use datafusion_cypher::{Graph, Parameters, Query};
use encoding_rs_io::DecodeReaderBytes;

use crate::arguments::{QueryArguments, wrong_usage};
use crate::interrupt::CtrlC;
use crate::messages::{terminal_width, warn};
use crate::progress::Spinner;

pub fn run(arguments: QueryArguments, start: for<'a> fn(&'a Graph, &'a str) -> Query<'a>) -> Result<()> {
    let format = choose_format(&arguments).unwrap_or_else(|cause| wrong_usage(cause));
    let text = match &arguments.file {
        Some(path) => read_query(path).with_context(|| path.display().to_string())?,
        None => arguments.query.unwrap_or_default(),
    };
    let parameters: Parameters = arguments.parameters.into_iter().collect();
    let graph = arguments.graph.open()?;
    let of_opening = graph.warnings().len();
    let mut query = start(&graph, &text).parameters(&parameters).timeout(arguments.timeout);
    if arguments.output.is_some() {
        // To be killed would leave a partial file behind.
        query = query.cancellation(CtrlC::catch()?.next());
    }
    let stream = Spinner::during("Loading and planning", || query.stream())?;
    warn(stream.warnings());
    let stream = stream.on_warning(|warning| warn(&[warning.to_owned()]));
    let spinner = Spinner::start("Running");
    match arguments.output {
        Some(path) => output::write_file(stream, format, path).map(|()| drop(spinner))?,
        None => output::write_within(stream, format, terminal_width(), spinner.until_written(io::stdout()))?,
    }
    // A stale index shows only once it is needed.
    warn(&graph.warnings()[of_opening..]);
    Ok(())
}

fn choose_format(arguments: &QueryArguments) -> Result<Format, String> {
    match (arguments.format, &arguments.output) {
        (Some(format), None) if format.is_binary() && io::stdout().is_terminal() => {
            Err(format!("{format} is not text; give --output FILE, or redirect the output"))
        }
        (Some(format), _) => Ok(format),
        (None, None) => Ok(Format::Table),
        (None, Some(path)) => Format::of_path(path)
            .ok_or_else(|| format!("the extension of {} names no format; give --format", path.display())),
    }
}

fn read_query(path: &Path) -> io::Result<String> {
    let source: Box<dyn Read> =
        if path == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    io::read_to_string(DecodeReaderBytes::new(source))
}
