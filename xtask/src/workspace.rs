//! Runs cargo the same way every time, since any difference compiles DataFusion again.

use std::env;
use std::path::Path;

use anyhow::Result;
use cargo_metadata::{Metadata, MetadataCommand};
use xshell::{Cmd, Shell};

pub struct Workspace {
    /// Starts in the workspace's root.
    pub sh: Shell,
    pub metadata: Metadata,
}

impl Workspace {
    pub fn find() -> Result<Self> {
        let metadata = MetadataCommand::new().no_deps().exec()?;
        let sh = Shell::new()?;
        sh.change_dir(&metadata.workspace_root);
        // The module links to no interpreter, so pyo3 need not look for one, nor rebuild when PATH changes.
        sh.set_var("PYO3_BUILD_EXTENSION_MODULE", "1");
        if cfg!(unix) {
            sh.set_var("PYO3_NO_PYTHON", "1");
        }
        Ok(Self { sh, metadata })
    }

    pub fn target(&self) -> &Path {
        self.metadata.target_directory.as_std_path()
    }

    pub fn cargo(&self) -> Cmd<'_> {
        self.build_tool(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
    }

    /// Cargo, or a program that runs it.
    pub fn build_tool(&self, program: impl AsRef<Path>) -> Cmd<'_> {
        // `cargo run` describes xtask in these, and a build script that watches one would run again.
        let names = env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        let about_xtask = names.filter(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_"));
        about_xtask.fold(self.sh.cmd(program), Cmd::env_remove)
    }

    /// A cargo command with the one selection of packages and features that all tasks share.
    pub fn on_all_packages(&self, command: &str) -> Cmd<'_> {
        self.cargo().args([command, "--workspace", "--all-features"])
    }
}
