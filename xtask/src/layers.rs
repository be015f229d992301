//! Checks that each crate depends only on what it may know.

use anyhow::{Result, ensure};
use cargo_metadata::{DependencyKind, Metadata};

const PARSER: &str = "datafusion-cypher-parser";
const SLOT: &str = "datafusion-cypher-slot";
const EXEC: &str = "datafusion-cypher-exec";
const UDFS: &str = "datafusion-cypher-udfs";
const CSR: &str = "datafusion-csr-exec";
const ALGORITHMS: &str = "datafusion-cypher-algorithms";
const RULES: &str = "datafusion-cypher-rules";
const PLANNER: &str = "datafusion-cypher-planner";
const LANCE: &str = "datafusion-cypher-lance";
const TABLES: &str = "datafusion-cypher-tables";
const CLUSTER: &str = "datafusion-cypher-cluster";
const ENGINE: &str = "datafusion-cypher";
const SERVE: &str = "datafusion-cypher-serve";
const CLI: &str = "dfcypher";
const PYTHON: &str = "datafusion-cypher-python";

/// It hands the engine's functions to another library, and shows nothing of how they work.
const BRIDGE: &str = "datafusion-ffi";

struct Layer {
    package: &'static str,
    /// The crates of this workspace that it may use. A crate without a layer may use none.
    uses: &'static [&'static str],
    /// How the names start of the other crates that it may not use.
    shuns: &'static [&'static str],
}

const LAYERS: &[Layer] = &[
    Layer { package: PARSER, uses: &[], shuns: &["arrow", "datafusion"] },
    Layer { package: UDFS, uses: &[SLOT], shuns: &["lance", "parquet"] },
    Layer { package: EXEC, uses: &[SLOT, RULES], shuns: &["lance", "parquet"] },
    Layer { package: CSR, uses: &[SLOT, EXEC], shuns: &["lance", "parquet"] },
    Layer { package: ALGORITHMS, uses: &[SLOT, EXEC, CSR], shuns: &["lance", "parquet"] },
    Layer { package: RULES, uses: &[SLOT], shuns: &["lance", "parquet"] },
    Layer {
        package: PLANNER,
        uses: &[PARSER, SLOT, EXEC, UDFS, CSR, ALGORITHMS, RULES],
        shuns: &["csv", "lance", "parquet"],
    },
    Layer { package: LANCE, uses: &[EXEC, CSR], shuns: &[] },
    Layer { package: TABLES, uses: &[SLOT, CSR, LANCE], shuns: &[] },
    Layer { package: CLUSTER, uses: &[SLOT, UDFS, CSR, RULES, PLANNER], shuns: &["lance"] },
    Layer { package: ENGINE, uses: &[SLOT, EXEC, UDFS, RULES, PLANNER, LANCE, TABLES, CLUSTER], shuns: &[] },
    Layer { package: SERVE, uses: &[ENGINE], shuns: &["datafusion"] },
    Layer { package: CLI, uses: &[ENGINE, SERVE], shuns: &["datafusion"] },
    Layer { package: PYTHON, uses: &[ENGINE, SERVE, CLI], shuns: &["datafusion"] },
    Layer { package: "datafusion-cypher-conformance", uses: &[ENGINE, PARSER, UDFS, PLANNER], shuns: &["datafusion"] },
    Layer { package: "datafusion-cypher-oracle", uses: &[ENGINE], shuns: &["datafusion"] },
    Layer { package: "xtask", uses: &[], shuns: &["arrow", "datafusion"] },
];

pub fn check(metadata: &Metadata) -> Result<()> {
    let mut faults = Vec::new();
    for package in metadata.workspace_packages() {
        let dependencies = package.dependencies.iter().filter(|used| used.kind != DependencyKind::Development);
        let forbidden = dependencies.filter(|used| !may_use(&package.name, &used.name, used.path.is_some()));
        faults.extend(forbidden.map(|used| format!("{} may not depend on {}", package.name, used.name)));
    }
    ensure!(faults.is_empty(), "{} (see {})", faults.join("; "), file!());
    Ok(())
}

fn may_use(package: &str, dependency: &str, is_ours: bool) -> bool {
    let layer = LAYERS.iter().find(|layer| layer.package == package);
    if is_ours {
        layer.is_some_and(|layer| layer.uses.contains(&dependency))
    } else {
        dependency == BRIDGE && package == PYTHON
            || layer.is_none_or(|layer| layer.shuns.iter().all(|start| !dependency.starts_with(start)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dependencies_point_one_way() {
        assert!(may_use(PLANNER, PARSER, true));
        assert!(!may_use(PARSER, PLANNER, true));
        assert!(!may_use(CSR, UDFS, true));
        assert!(!may_use("newcomer", ENGINE, true));
        assert!(may_use(PARSER, "thiserror", false));
        assert!(!may_use(PARSER, "arrow-schema", false));
    }
}
