//! Decides whether and how a view must shrink: its limits, its legal cuts, the ladder, and when a fold pays.

pub mod baseline;
pub mod budget;
pub mod cut;
pub mod gauge;
pub mod guards;
pub mod ladder;
pub mod policy;
pub mod settings;
