//! A conversation as pleat holds it: its items, their chain, the decisions laid over it, and the view that results.

pub mod chain;
pub mod continuity;
pub(crate) mod exchange;
pub mod item;
pub mod message;
pub mod opening;
pub mod overlay;
pub mod speakers;
pub mod view;
pub(crate) mod written_call;
