//! The layout of a piece: buffers, a footer in JSON that describes them, and a trailer that finds the footer.
//!
//! Every later release must read this version, so a change to these types needs a new [`VERSION`].

use serde::{Deserialize, Serialize};

pub const VERSION: u32 = 1;
pub const EXTENSION: &str = "dfcindex";
/// The trailer is the footer's length (`u64`), its CRC-32, the version (both `u32`), and this.
pub const MAGIC: &[u8; 8] = b"DFCINDEX";
pub const TRAILER_BYTES: usize = 24;
/// Each buffer starts at a multiple of this, as Arrow recommends.
pub const ALIGNMENT: u64 = 64;

/// A position in [`Footer::buffers`].
pub type BufferId = usize;

#[derive(Serialize, Deserialize)]
pub struct Footer {
    /// The file's name, which shows a file that was put in another's place.
    pub file: String,
    /// A digest of all that the piece was made from.
    pub source: String,
    pub buffers: Vec<Extent>,
    pub content: Content,
}

#[derive(Serialize, Deserialize, Clone, Copy)]
pub struct Extent {
    pub offset: u64,
    pub bytes: u64,
    pub crc: u32,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    Column { chunks: Vec<ArrayLayout> },
    Keys(KeysLayout),
    Adjacency(AdjacencyLayout),
}

/// An Arrow array, whose type the reader knows.
#[derive(Serialize, Deserialize)]
pub struct ArrayLayout {
    pub rows: usize,
    pub offset: usize,
    pub validity: Option<BufferId>,
    pub buffers: Vec<BufferId>,
    pub children: Vec<ArrayLayout>,
}

#[derive(Serialize, Deserialize)]
pub struct KeysLayout {
    pub rows: usize,
    pub dense_from: Option<i64>,
    pub seed: u64,
    pub slots: BufferId,
}

#[derive(Serialize, Deserialize)]
pub struct AdjacencyLayout {
    pub rows: usize,
    /// Forward, then backward.
    pub directions: [ListsLayout; 2],
    /// A second copy, if some relationship leads from a node to itself.
    pub without_loops: Option<[ListsLayout; 2]>,
    /// For each row, that of its source and of its target. Only the adjacency of a whole table has them.
    pub ends: Option<[BufferId; 2]>,
    /// Of sources, then of targets.
    pub dangling: [DanglingLayout; 2],
}

#[derive(Serialize, Deserialize)]
pub struct ListsLayout {
    pub offsets: BufferId,
    pub neighbours: BufferId,
    pub relationships: BufferId,
    pub has_parallels: bool,
}

#[derive(Serialize, Deserialize)]
pub struct DanglingLayout {
    pub null: usize,
    pub unknown: usize,
    pub samples: Vec<String>,
}
