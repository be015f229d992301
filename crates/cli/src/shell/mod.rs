//! `dfcypher shell`.

mod completion;
mod editor;
mod session;
mod tokens;

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::Result;
use encoding_rs_io::DecodeReaderBytes;
use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::{CompletionType, Config, Editor};

use crate::arguments::ShellArguments;
use crate::interrupt::CtrlC;
use crate::messages::{is_closed_pipe, report, tell, warn};
use completion::Names;
use editor::Assistant;
use session::Session;

const HISTORY_ENTRIES: usize = 1000;

pub fn run(arguments: &ShellArguments) -> Result<()> {
    let session = Session::new(arguments.graph.open()?, arguments.timeout);
    if io::stdin().is_terminal() { converse(session) } else { run_script(session) }
}

/// Stops at the first failure, which then gives the exit status.
fn run_script(mut session: Session) -> Result<()> {
    session.run_all(&io::read_to_string(DecodeReaderBytes::new(io::stdin()))?)
}

fn converse(mut session: Session) -> Result<()> {
    let config = Config::builder().completion_type(CompletionType::List).max_history_size(HISTORY_ENTRIES)?;
    let mut editor = Editor::<Assistant, FileHistory>::with_config(config.build())?;
    // After the editor, which sets a signal handler of its own.
    session.make_interactive(CtrlC::catch()?);
    let mut history = history_file();
    if let Some(path) = history.as_ref().filter(|path| path.exists()) {
        editor.load_history(path).unwrap_or_else(|error| warn(&[format!("{}: {error}", path.display())]));
    }
    tell("End a query with ; or an empty line. Tab completes, :help lists the commands, and Ctrl-D leaves.");
    while !session.has_ended() {
        editor.set_helper(Some(Assistant(Names::new(&session.graph.schema(), &session.parameters))));
        let input = match editor.readline("cypher> ") {
            Ok(input) => input,
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => break,
            Err(error) => return Err(error.into()),
        };
        editor.add_history_entry(input.trim())?;
        if let Some(path) = &history
            && let Err(error) = editor.append_history(path)
        {
            warn(&[format!("the history is not kept: {}: {error}", path.display())]);
            history = None;
        }
        match session.run_all(&input) {
            Err(error) if is_closed_pipe(&error) => break,
            Err(error) => report(&error),
            Ok(()) => {}
        }
    }
    Ok(())
}

fn history_file() -> Option<PathBuf> {
    match std::env::var_os("DFCYPHER_HISTORY") {
        Some(path) => (!path.is_empty()).then(|| path.into()),
        None => std::env::home_dir().map(|home| home.join(".dfcypher_history")),
    }
}
