//! Names the package to install if Lance's build is going to miss `protoc` or its include files.

use std::env;
use std::path::PathBuf;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let mut protoc = Command::new(env::var_os("PROTOC").unwrap_or_else(|| "protoc".into()));
    if let Some(includes) = env::var_os("PROTOC_INCLUDE") {
        protoc.arg("-I").arg(includes);
    }
    let output = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default()).join("trial");
    if !protoc.arg("-o").arg(output).arg("google/protobuf/empty.proto").status().is_ok_and(|status| status.success()) {
        println!(
            "cargo::error=Lance needs protoc: `apt install protobuf-compiler libprotobuf-dev`, `brew install protobuf`, \
             or set PROTOC. A build without the `lance` feature does not."
        );
    }
}
