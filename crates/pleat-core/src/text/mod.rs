//! Work on plain text: decoding, counting, clipping, and masking secrets.

pub mod clip;
pub mod count;
pub mod encoding;
pub(crate) mod path;
pub(crate) mod pattern;
pub mod secrets;
pub mod words;
