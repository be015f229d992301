//! Runs the shell's queries and commands.

use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use datafusion_cypher::output::{self, Format};
use datafusion_cypher::{Graph, Parameters, Query};

use super::tokens::{is_bare_command, statements};
use crate::interrupt::CtrlC;
use crate::messages::{tell, terminal_width, warn};
use crate::progress::Spinner;

/// Each command's name, its arguments and what it does.
pub const COMMANDS: [(&str, &str, &str); 6] = [
    (":schema", "", "show the labels, relationship types and properties"),
    (":param", "[NAME = VALUE]", "give $NAME the value of a Cypher expression, or list the parameters"),
    (":save", "FILE", "run the last query again into a .csv, .parquet, .html, ... file"),
    (":refresh", "", "read graph.toml and the tables again"),
    (":help", "", "show this list"),
    (":quit", "", "leave"),
];
const SHOWN_ROWS: usize = 200;

pub struct Session {
    pub graph: Graph,
    pub parameters: Parameters,
    timeout: Option<Duration>,
    /// Only for a person at a terminal.
    ctrl_c: Option<CtrlC>,
    last_query: Option<String>,
    has_ended: bool,
}

impl Session {
    pub fn new(graph: Graph, timeout: Option<Duration>) -> Self {
        Self { graph, parameters: Parameters::new(), timeout, ctrl_c: None, last_query: None, has_ended: false }
    }

    pub fn make_interactive(&mut self, ctrl_c: CtrlC) {
        self.ctrl_c = Some(ctrl_c);
    }

    pub fn has_ended(&self) -> bool {
        self.has_ended
    }

    /// Stops at the first failure.
    pub fn run_all(&mut self, input: &str) -> Result<()> {
        for statement in statements(input) {
            match statement.text {
                _ if self.has_ended => break,
                command if command.starts_with(':') => self.run_command(command)?,
                word if is_bare_command(word) => {
                    self.run_command(&format!(":{}", word.trim_end_matches(';').trim().to_lowercase()))?
                }
                query => self.run_query(query)?,
            }
        }
        Ok(())
    }

    fn run_query(&mut self, text: &str) -> Result<()> {
        self.last_query = Some(text.to_owned());
        let start = Instant::now();
        let timed = || self.query(text).execute().map(|result| (result, start.elapsed()));
        let (result, time) = Spinner::during("Running", timed)?;
        warn(result.warnings());
        let shown = if self.ctrl_c.is_some() { SHOWN_ROWS } else { usize::MAX };
        writeln!(io::stdout(), "{} in {time:.1?}", output::to_table_within(&result, shown, terminal_width())?)?;
        if result.num_rows() > shown {
            tell(":save FILE writes all rows");
        }
        Ok(())
    }

    fn run_command(&mut self, command: &str) -> Result<()> {
        let command = command.trim_end_matches(';');
        let (name, argument) = command.split_once(char::is_whitespace).unwrap_or((command, ""));
        let mut out = io::stdout();
        match (name, argument.trim()) {
            (":schema", "") => writeln!(out, "{}", self.graph.schema())?,
            (":param" | ":params", "") => {
                self.parameters.iter().try_for_each(|(name, value)| writeln!(out, "${name} = {value}"))?
            }
            (":param", assignment) => self.set_parameter(assignment)?,
            (":save", file) if !file.is_empty() => self.save(Path::new(file))?,
            (":refresh", "") => {
                Spinner::during("Opening the tables", || self.graph.refresh())?;
                warn(&self.graph.warnings());
            }
            (":help", _) => COMMANDS.iter().try_for_each(|(name, arguments, meaning)| {
                writeln!(out, "{:23}{meaning}", format!("{name} {arguments}"))
            })?,
            (":quit" | ":exit" | ":q", "") => self.has_ended = true,
            _ => match COMMANDS.iter().find(|(known, ..)| *known == name) {
                Some((name, arguments, _)) => bail!("expected {name} {arguments}"),
                None => bail!("there is no command {name}; :help lists them"),
            },
        }
        Ok(())
    }

    fn set_parameter(&mut self, assignment: &str) -> Result<()> {
        let (name, expression) = assignment.split_once('=').context("expected :param NAME = VALUE")?;
        let name = name.trim().trim_start_matches('$');
        ensure!(!name.is_empty(), "expected :param NAME = VALUE");
        // Other shells write `NAME => VALUE`.
        let expression = expression.trim_start_matches('>').trim();
        let values = self.query(&format!("RETURN {expression}")).execute()?.rows()?.concat();
        let [value] = values.try_into().ok().with_context(|| format!("`{expression}` is not one value"))?;
        writeln!(io::stdout(), "${name} = {value}")?;
        self.parameters.insert(name.to_owned(), value);
        Ok(())
    }

    fn save(&self, path: &Path) -> Result<()> {
        let text = self.last_query.as_ref().context("there is no query to save yet")?;
        let format = Format::of_path(path)
            .with_context(|| format!("the extension of {} names no format, as .csv does", path.display()))?;
        Spinner::during("Running", || output::write_file(self.query(text).stream()?, format, path))?;
        tell(format_args!("Wrote {}", path.display()));
        Ok(())
    }

    fn query<'a>(&'a self, text: &'a str) -> Query<'a> {
        let query = self.graph.query(text).parameters(&self.parameters).timeout(self.timeout);
        self.ctrl_c.iter().map(CtrlC::next).fold(query, Query::cancellation)
    }
}
