//! Runs the client so that it behaves as if pleat were not there.

#[cfg(unix)]
mod leftovers;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub(super) use self::unix::run;
#[cfg(windows)]
pub(super) use self::windows::run;

/// Tells any client where the recall tools are. It is unique to a run, so it also marks the run's processes.
pub(in crate::commands) const MCP_URL: &str = "PLEAT_MCP_URL";
