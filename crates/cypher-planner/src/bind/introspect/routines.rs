//! The procedures and functions that a query can call, from the tables that the binder finds them in.

use datafusion_cypher_udfs::Type;
use itertools::Itertools;

use super::reports;
use crate::SearchKind;
use crate::bind::binder::Binder;
use crate::bind::expr::function_names;
use crate::bind::procedure::BUILT_IN;
use crate::bind::search::SEARCHES;

/// Each by name.
#[derive(Clone)]
pub(super) struct Routines {
    pub procedures: Vec<ListedProcedure>,
    pub functions: Vec<&'static str>,
}

#[derive(Clone)]
pub(super) struct ListedProcedure {
    pub name: String,
    pub description: Option<&'static str>,
    pub signature: String,
}

impl ListedProcedure {
    fn new(name: &str, description: Option<&'static str>, inputs: &str, outputs: &str) -> Self {
        Self { name: name.to_owned(), description, signature: format!("{name}({inputs}) :: ({outputs})") }
    }
}

impl Binder<'_> {
    pub(super) fn routines(&self) -> Routines {
        let hosts = self.procedures.iter().map(|procedure| {
            let [inputs, outputs] = [procedure.inputs(), procedure.outputs()]
                .map(|all| all.iter().map(|(name, ty)| declaration(name, ty)).join(", "));
            ListedProcedure::new(procedure.name(), None, &inputs, &outputs)
        });
        let listings = BUILT_IN.iter().map(|(name, output, _)| {
            ListedProcedure::new(name, Some("The names that the graph has."), "", &declaration(output, &Type::String))
        });
        let searches = SEARCHES.iter().map(|(name, kind)| {
            let (description, query) = match kind {
                SearchKind::Vector => ("The nodes with the nearest vectors.", "k :: INTEGER, vector :: LIST<FLOAT>"),
                _ => ("The nodes whose text matches best.", "text :: STRING"),
            };
            let inputs = format!("index :: STRING, {query}, options = {{}} :: MAP");
            ListedProcedure::new(name, Some(description), &inputs, "node :: NODE, score :: FLOAT")
        });
        let reports = reports().map(|report| {
            let outputs = report.columns.iter().map(|(name, column)| declaration(name, &column.ty())).join(", ");
            let inputs = if report.takes_config { "config = {} :: MAP" } else { "" };
            ListedProcedure::new(report.name, Some(report.description), inputs, &outputs)
        });
        let graph_calls = self.callees().map(|callee| {
            let [inputs, outputs] =
                self.declarations(&callee).map(|all| all.iter().map(|(name, ty)| declaration(name, ty)).join(", "));
            ListedProcedure::new(callee.name(), None, &inputs, &outputs)
        });
        // A host's procedure hides a built-in one of its name.
        let procedures = hosts
            .chain(graph_calls)
            .chain(listings)
            .chain(searches)
            .chain(reports)
            .sorted_by(|a, b| a.name.cmp(&b.name));
        Routines {
            procedures: procedures.dedup_by(|a, b| a.name == b.name).collect(),
            functions: function_names().sorted().dedup().collect(),
        }
    }
}

fn declaration(name: &str, ty: &impl ToString) -> String {
    format!("{name} :: {}", ty.to_string().to_uppercase())
}
