//! Workers for the way that runs across them, and tables that they can read.

use std::fs::File;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::sync::OnceLock;

use anyhow::{Result, anyhow};
use datafusion_cypher::arrow::array::RecordBatch;
use datafusion_cypher::datafusion::parquet::arrow::ArrowWriter;
use datafusion_cypher::distributed::{Worker, Workers};
use tempfile::TempDir;

/// The workers at `addresses`, or else two that run in this process.
pub fn find(addresses: &[String]) -> Result<Workers> {
    static OWN: OnceLock<datafusion_cypher::Result<Workers>> = OnceLock::new();
    if !addresses.is_empty() {
        return Ok(Workers::at(addresses, None)?);
    }
    OWN.get_or_init(|| Workers::at([start()?, start()?], None)).clone().map_err(|error| anyhow!(error))
}

fn start() -> datafusion_cypher::Result<String> {
    let worker = Worker::bind((Ipv4Addr::LOCALHOST, 0).into(), None)?;
    let address = worker.address().to_string();
    std::thread::spawn(|| worker.serve());
    Ok(address)
}

pub fn write_parquet(batch: &RecordBatch, name: &str, folder: &TempDir) -> Result<PathBuf> {
    let path = folder.path().join(format!("{name}.parquet"));
    let mut writer = ArrowWriter::try_new(File::create(&path)?, batch.schema(), None)?;
    writer.write(batch)?;
    writer.close()?;
    Ok(path)
}
