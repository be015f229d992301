#![doc = include_str!("../README.md")]

mod coordinator;
mod network;
mod share;
mod wire;
mod worker;

pub use coordinator::{Workers, describe_stages, describe_workers};
pub use datafusion_distributed;
pub use wire::WorkerCodec;
pub use worker::Listener;
