//! `pleat_context._native`: the Engine for the Python package in `python/`, which gives it its public shape.
//!
//! Invariant: Rust never calls Python. A callback is a message, which the Python code that made the call
//! receives and answers (see `task`). So no thread of the Engine can meet an interpreter that is shutting
//! down, no exception unwinds through the Engine, and Rust holds no reference that could close a cycle.
//!
//! Structured values cross as JSON, in both directions.

mod archive;
mod assembly;
mod call;
mod callbacks;
mod conversation;
mod engine;
mod error;
mod prepared;
mod results;
mod setup;
mod task;

#[pyo3::pymodule]
mod _native {
    use std::ffi::OsString;
    use std::io::Write;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        archive::Archive,
        call::{Attempt, Call},
        callbacks::Question,
        conversation::Conversation,
        engine::{Engine, Options},
        prepared::Prepared,
        results::{calls_in, result_items},
        task::Task,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Runs the `pleat` command, and returns its exit code.
    #[pyfunction]
    fn run_command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
        let code = py.detach(|| pleat_cli::run(arguments));
        // Only a Rust `main` flushes at exit.
        let _closed_pipe = std::io::stdout().flush();
        code
    }
}
