//! The command line.

use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

use bytesize::ByteSize;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::error::ErrorKind;
use clap::{Args, CommandFactory, Parser, ValueHint};
use datafusion_cypher::output::Format;
use datafusion_cypher::{CypherError, Graph, GraphBuilder, Value};

use crate::messages::warn;
use crate::progress::Spinner;

const EXAMPLES: &str = r#"Examples:
  dfcypher init data/
  dfcypher shell graph.toml
  dfcypher query graph.toml 'MATCH (n) RETURN labels(n) AS labels, count(*) AS nodes'
  dfcypher query graph.toml 'MATCH (p:Person {name: $name}) RETURN p' --param 'name="Ada"'
  dfcypher query graph.toml --file report.cypher --output report.parquet
  dfcypher query graph.toml 'MATCH p = ()-->() RETURN p LIMIT 50' --output picture.html
  dfcypher query graph.toml 'EXPLAIN MATCH (a)-->(b) RETURN count(*)'
  dfcypher index graph.toml
  dfcypher check graph.toml

Exit status: 0 for success, 1 for a failed query or bad data, 2 for wrong usage."#;

const SQL_EXAMPLES: &str = r#"Examples:
  dfcypher sql graph.toml 'SELECT city, count(*) FROM Person GROUP BY city'
  dfcypher sql graph.toml "SELECT * FROM cypher('MATCH (p:Person) RETURN p.name AS name')" --output names.csv"#;

/// Cypher graph queries over Parquet, Lance, CSV, JSON Lines and Arrow files.
#[derive(Debug, Parser)]
#[command(name = "dfcypher", version, after_help = EXAMPLES)]
pub enum Command {
    /// Write a graph.toml for the files in a folder
    Init {
        /// The folder with the tables: Parquet, CSV, JSON, Arrow, Lance, Delta or Iceberg
        #[arg(value_hint = ValueHint::DirPath)]
        folder: PathBuf,
        /// Print the graph.toml instead of writing it
        #[arg(long)]
        dry_run: bool,
    },
    /// Run a query and write its rows
    #[command(after_help = EXAMPLES)]
    Query(QueryArguments),
    /// Run SQL over the graph's tables and write its rows
    #[command(after_help = SQL_EXAMPLES)]
    Sql(QueryArguments),
    /// Type queries, with history and completion
    Shell(ShellArguments),
    /// Answer Neo4j's drivers, over Bolt
    #[cfg(feature = "serve")]
    #[command(after_help = crate::serve::HELP)]
    Serve(crate::serve::ServeArguments),
    /// Answer a language model's MCP client, on standard input and output
    #[cfg(feature = "serve")]
    #[command(after_help = crate::serve::MCP_HELP)]
    Mcp(crate::serve::McpArguments),
    /// Describe the labels, relationship types and properties
    #[command(after_help = "Example:\n  dfcypher schema graph.toml --html > schema.html")]
    Schema {
        #[command(flatten)]
        graph: GraphArguments,
        /// Print a page that draws them
        #[arg(long)]
        html: bool,
    },
    /// Store the index, so that new processes answer at once and the graph may be larger than memory
    Index(GraphArguments),
    /// Read every key and endpoint, verify a stored index, and report what is wrong with them
    Check(GraphArguments),
    /// Do a share of the queries that name this process in --workers
    #[cfg(feature = "distributed")]
    #[command(after_help = crate::worker::HELP)]
    Worker(crate::worker::WorkerArguments),
    /// Print the completion script for a shell
    #[command(after_help = "Example:\n  source <(dfcypher completions bash)")]
    Completions {
        /// The shell to complete for
        shell: clap_complete::Shell,
    },
}

#[derive(Debug, Args)]
pub struct QueryArguments {
    #[command(flatten)]
    pub graph: GraphArguments,
    /// The text of the query
    #[arg(required_unless_present = "file")]
    pub query: Option<String>,
    /// Read the query from a file, or from standard input if FILE is -
    #[arg(short, long, conflicts_with = "query", value_hint = ValueHint::FilePath)]
    pub file: Option<PathBuf>,
    /// Give $NAME a value; may be repeated
    #[arg(short, long = "param", value_name = "NAME=JSON", value_parser = parameter)]
    pub parameters: Vec<(String, Value)>,
    /// Write to a file, which is replaced only if the query succeeds
    #[arg(short, long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub output: Option<PathBuf>,
    /// How to write the rows [default: by the extension of --output, or table]
    #[arg(long, ignore_case = true, value_parser = format())]
    pub format: Option<Format>,
    /// Stop the query after this time
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub timeout: Option<Duration>,
}

#[derive(Debug, Args)]
pub struct ShellArguments {
    #[command(flatten)]
    pub graph: GraphArguments,
    /// Stop each query after this time
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub timeout: Option<Duration>,
}

#[derive(Debug, Args)]
#[command(next_display_order = 100)]
pub struct GraphArguments {
    /// The file that describes the graph's tables
    #[arg(value_name = "GRAPH.toml", value_hint = ValueHint::FilePath)]
    pub manifest: PathBuf,
    /// The folder of the stored index [default: `index_dir` of GRAPH.toml, or .index/GRAPH beside it]
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    index_dir: Option<PathBuf>,
    /// Limit the memory of indexes and queries, such as 2GB or 512MiB
    #[arg(long, value_name = "SIZE")]
    memory_limit: Option<ByteSize>,
    /// Use this many threads [default: one a core]
    #[arg(long, value_name = "COUNT")]
    threads: Option<NonZero<usize>>,
    /// Hop by joins, without building an index
    #[arg(long)]
    no_index: bool,
    /// Fail instead of warning, as of an unknown label or a comparison that can never match
    #[arg(long)]
    strict: bool,
    /// Run across these workers, which must reach the same Parquet files; $DFCYPHER_TOKEN is sent to them
    #[cfg(feature = "distributed")]
    #[arg(long, value_name = "URL,URL", value_parser = crate::worker::workers)]
    pub workers: Option<datafusion_cypher::distributed::Workers>,
}

impl GraphArguments {
    pub fn open(&self) -> Result<Graph, CypherError> {
        let mut builder = Graph::builder().manifest(&self.manifest).index(!self.no_index).strict(self.strict);
        builder = self.index_dir.iter().fold(builder, GraphBuilder::index_dir);
        if let Some(limit) = self.memory_limit {
            builder = builder.memory_limit(bytes(limit));
        }
        if let Some(threads) = self.threads {
            builder = builder.threads(threads.get());
        }
        #[cfg(feature = "distributed")]
        if let Some(workers) = self.workers.clone() {
            builder = builder.workers(workers);
        }
        let graph = Spinner::during("Opening the tables", || builder.build())?;
        warn(&graph.warnings());
        Ok(graph)
    }
}

pub fn bytes(size: ByteSize) -> usize {
    usize::try_from(size.as_u64()).unwrap_or(usize::MAX)
}

pub fn wrong_usage(cause: impl std::fmt::Display) -> ! {
    Command::command().error(ErrorKind::ArgumentConflict, cause).exit()
}

fn format() -> impl TypedValueParser<Value = Format> {
    PossibleValuesParser::new(Format::ALL.iter().map(|format| format.name())).try_map(|name| name.parse::<Format>())
}

fn parameter(text: &str) -> Result<(String, Value), String> {
    let (name, json) = text.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("expected NAME=JSON")?;
    let json = serde_json::from_str(json)
        .map_err(|error| format!("the value is not JSON ({error}); text needs quotes: '{name}=\"{json}\"'"))?;
    let value = Value::from_json(&json).map_err(|error| error.to_string())?;
    Ok((name.trim_start_matches('$').to_owned(), value))
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.ok_or("expected a number of seconds, such as 30 or 0.5")
}
