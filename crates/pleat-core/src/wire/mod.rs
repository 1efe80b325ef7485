//! What every dialect shares on the wire: raw JSON, the split of a request, and the reading of replies and refusals.

pub mod json;
pub mod refusal;
pub mod reply;
pub mod request;
pub mod usage;
