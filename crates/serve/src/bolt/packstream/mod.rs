//! PackStream, in which Bolt writes values: a marker byte, then a size or the contents.

mod decode;
mod encode;

pub use decode::Decoder;
pub use encode::Encoder;

const NULL: u8 = 0xC0;
const FLOAT: u8 = 0xC1;
const FALSE: u8 = 0xC2;
const TRUE: u8 = 0xC3;
const INT_8: u8 = 0xC8;
const INT_16: u8 = 0xC9;
const INT_32: u8 = 0xCA;
const INT_64: u8 = 0xCB;
/// Its low four bits are the number of fields. A tag follows.
const STRUCTURE: u8 = 0xB0;

/// The markers of a type whose values have a size.
#[derive(Clone, Copy)]
struct Markers {
    /// Its low four bits are the size.
    tiny: Option<u8>,
    /// A size of one byte follows it. Those of two and four bytes follow the next two markers.
    sized: u8,
}

const BYTES: Markers = Markers { tiny: None, sized: 0xCC };
const STRING: Markers = Markers { tiny: Some(0x80), sized: 0xD0 };
const LIST: Markers = Markers { tiny: Some(0x90), sized: 0xD4 };
const MAP: Markers = Markers { tiny: Some(0xA0), sized: 0xD8 };

/// The tags of the structures that are values.
mod tag {
    pub const NODE: u8 = b'N';
    pub const RELATIONSHIP: u8 = b'R';
    pub const UNBOUND_RELATIONSHIP: u8 = b'r';
    pub const PATH: u8 = b'P';
    pub const DATE: u8 = b'D';
    pub const TIME: u8 = b'T';
    pub const LOCAL_TIME: u8 = b't';
    pub const DATE_TIME: u8 = b'I';
    pub const DATE_TIME_IN_REGION: u8 = b'i';
    pub const LOCAL_DATE_TIME: u8 = b'd';
    pub const DURATION: u8 = b'E';
    pub const POINT_2D: u8 = b'X';
    pub const POINT_3D: u8 = b'Y';
}
