//! Checks that programs written against an earlier commit still compile.

use std::fmt::Write;

use anyhow::{Context, Result, ensure};
use xshell::cmd;

use crate::workspace::Workspace;

/// The commit whose whole public API the test `released` uses.
pub const RELEASED: &str = "631af13";
/// It is there only while the check runs.
const EXAMPLES: &str = "crates/compatibility/tests/examples.rs";

/// Compiles the test `released`, and the Rust examples in the docs of `commit`, against the working tree.
pub fn check(workspace: &Workspace, commit: &str) -> Result<()> {
    let sh = &workspace.sh;
    let files = cmd!(sh, "git ls-tree -r --name-only --end-of-options {commit}").read();
    let mut program = String::from("#![allow(warnings, clippy::all)]\n");
    let mut count = 0;
    for file in files.with_context(|| format!("cannot read the commit {commit}"))?.lines() {
        if file.ends_with(".md") {
            for example in rust_examples(&cmd!(sh, "git show {commit}:{file}").read()?) {
                count += 1;
                writeln!(program, "\n// {file}\nfn example_{count}() {{ let _ = || {{\n{example}}}; }}")?;
            }
        }
    }
    ensure!(count > 0, "the docs of {commit} have no Rust example");
    sh.write_file(EXAMPLES, program)?;
    let compiled = workspace.on_all_packages("build").args(["--test", "released", "--test", "examples"]).run();
    sh.remove_path(EXAMPLES)?;
    compiled?;
    println!("The {count} examples of {commit}, and the whole API of {RELEASED}, compile.");
    Ok(())
}

/// The code of each block that is marked as Rust, with the lines that rustdoc hides.
fn rust_examples(markdown: &str) -> Vec<String> {
    let blocks = markdown.split("\n```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
    let shown = |line: &str| format!("{}\n", line.trim_start().strip_prefix("# ").unwrap_or(line));
    blocks.filter(|(tag, _)| tag.starts_with("rust")).map(|(_, code)| code.lines().map(shown).collect()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn examples_are_the_rust_blocks_with_their_hidden_lines() {
        let page = "# Title\n```sh\nls\n```\nrust\n```rust,no_run\n# let a = 1;\n#[allow(unused)]\nlet b = a;\n```\n";
        assert_eq!(rust_examples(page), ["let a = 1;\n#[allow(unused)]\nlet b = a;\n"]);
    }
}
