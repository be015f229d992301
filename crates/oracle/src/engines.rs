//! The engine over one graph, set up in each of the ways that must agree.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use datafusion_cypher::{CypherError, ErrorKind, FastPath, Graph, GraphBuilder, Query, Result};
use tempfile::TempDir;

use crate::compare::to_engine;
use crate::tables::Table;
use crate::value::Value;

/// Far above what any generated query needs, so that reaching it means a hang.
const TIMEOUT: Duration = Duration::from_secs(30);
/// Takes a few rows past the least work at which any fast path starts.
const INFLATION: f64 = 1e4;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Way {
    pub index: bool,
    pub setting: Setting,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Setting {
    Usual,
    /// Batches of one row, on several threads, and with every literal left in its plan.
    TinyBatches,
    /// Planned as for a large graph, on which every fast path pays.
    Inflated {
        threads: usize,
    },
    /// The same on one thread, with one of them off.
    Without(FastPath),
    /// Across two workers in this process.
    Workers,
}

pub struct Engines {
    pub tables: Vec<Table>,
    /// Each with the folder of its files, if it has any.
    graphs: HashMap<Way, (Graph, Option<TempDir>)>,
}

impl Engines {
    pub fn new(tables: Vec<Table>) -> Self {
        Self { tables, graphs: HashMap::new() }
    }

    pub fn rows(&mut self, way: Way, text: &str, parameters: &[Value]) -> Result<Vec<Vec<datafusion_cypher::Value>>> {
        self.with_query(way, text, parameters, |query| query.execute()?.rows())
    }

    pub fn plan(&mut self, way: Way, text: &str, parameters: &[Value]) -> Result<String> {
        self.with_query(way, text, parameters, |query| query.explain(false))
    }

    /// A panic becomes an `Internal` error.
    fn with_query<T>(
        &mut self,
        way: Way,
        text: &str,
        parameters: &[Value],
        run: impl FnOnce(Query) -> Result<T>,
    ) -> Result<T> {
        let parameters =
            parameters.iter().enumerate().map(|(number, value)| (format!("p{number}"), to_engine(value))).collect();
        let work = || {
            let (graph, _) = match self.graphs.entry(way) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => entry.insert(way.build(&self.tables)?),
            };
            run(graph.query(text).parameters(&parameters).timeout(TIMEOUT))
        };
        catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
            let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            Err(CypherError::new(ErrorKind::Internal, "Panic", message.unwrap_or("a panic")))
        })
    }
}

impl Way {
    pub const INDEXED: Self = Self { index: true, setting: Setting::Usual };
    pub const JOINS: Self = Self { index: false, setting: Setting::Usual };
    pub const WORKERS: Self = Self { index: false, setting: Setting::Workers };

    /// The two usual ways come first.
    pub fn all() -> Vec<Self> {
        let settings = [Setting::Usual, Setting::Inflated { threads: 2 }, Setting::TinyBatches]
            .into_iter()
            .chain(FastPath::ALL.iter().copied().map(Setting::Without));
        settings.flat_map(|setting| [true, false].map(|index| Self { index, setting })).collect()
    }

    fn build(self, tables: &[Table]) -> Result<(Graph, Option<TempDir>)> {
        let folder = (self.setting == Setting::Workers).then(tempfile::tempdir).transpose().map_err(unwritten)?;
        let mut builder = Graph::builder().index(self.index);
        for table in tables {
            let file =
                folder.as_ref().map(|folder| table.write_parquet(folder.path())).transpose().map_err(unwritten)?;
            builder = table.add_to(builder, file.unwrap_or_else(|| table.data()));
        }
        let builder = match self.setting {
            Setting::Usual => builder.threads(2),
            Setting::TinyBatches => builder.threads(3).batch_size(1).share_plans(false),
            Setting::Inflated { threads } => builder.threads(threads).inflate_estimates(INFLATION),
            Setting::Without(fast_path) => builder.threads(1).inflate_estimates(INFLATION).disable(fast_path),
            Setting::Workers => across_workers(builder.threads(2))?,
        };
        Ok((builder.build()?, folder))
    }
}

#[cfg(feature = "distributed")]
fn across_workers(builder: GraphBuilder) -> Result<GraphBuilder> {
    use std::net::Ipv4Addr;
    use std::sync::LazyLock;

    use datafusion_cypher::distributed::{Worker, Workers};

    static WORKERS: LazyLock<Result<Workers>> = LazyLock::new(|| {
        let start = || {
            let worker = Worker::bind((Ipv4Addr::LOCALHOST, 0).into(), None)?;
            let address = worker.address().to_string();
            std::thread::spawn(|| worker.serve());
            Result::<_>::Ok(address)
        };
        Workers::at([start()?, start()?], None)
    });
    Ok(builder.workers(WORKERS.clone()?))
}

#[cfg(not(feature = "distributed"))]
fn across_workers(_: GraphBuilder) -> Result<GraphBuilder> {
    Err(CypherError::new(ErrorKind::Unsupported, "NoWorkers", "workers need the feature `distributed`"))
}

fn unwritten(cause: impl fmt::Display) -> CypherError {
    CypherError::new(ErrorKind::Internal, "Internal", format!("a table could not be written: {cause}"))
}

impl fmt::Display for Way {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.index { "indexed" } else { "joins" })?;
        match self.setting {
            Setting::Usual => Ok(()),
            Setting::Inflated { .. } => f.write_str(", with inflated estimates"),
            Setting::Workers => f.write_str(", across workers"),
            Setting::TinyBatches => f.write_str(", batches of one row"),
            Setting::Without(fast_path) => write!(f, ", without {fast_path:?}"),
        }
    }
}
