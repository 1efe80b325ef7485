//! Turns errors into the package's exceptions.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::str::FromStr;

use pleat_context::Error;
use pyo3::prelude::*;
use serde::Serialize;

pub(crate) mod exception {
    #![allow(missing_docs, unreachable_pub, reason = "the classes are defined and documented in Python")]

    pyo3::import_exception!(pleat_context._errors, PleatError);
    pyo3::import_exception!(pleat_context._errors, ConfigError);
    pyo3::import_exception!(pleat_context._errors, DoesNotFitError);
    pyo3::import_exception!(pleat_context._errors, InvalidInputError);
    pyo3::import_exception!(pleat_context._errors, NotFoundError);
    pyo3::import_exception!(pleat_context._errors, StoreError);
}

/// Runs `work` without the GIL.
pub(crate) fn detached<T: Send>(
    py: Python<'_>,
    work: impl FnOnce() -> Result<T, Error> + Send,
) -> PyResult<T> {
    py.detach(work).map_err(raised)
}

pub(crate) fn raised(error: Error) -> PyErr {
    let message = with_causes(&error);
    match error {
        Error::DoesNotFit(sizes) => {
            let sizes = BTreeMap::from([
                ("window", sizes.window.0),
                ("available", sizes.available.0),
                ("system", sizes.system.0),
                ("tools", sizes.tools.0),
                ("pinned", sizes.pinned.0),
                ("history", sizes.history.0),
                ("bytes", sizes.bytes),
                ("max_bytes", sizes.max_bytes),
            ]);
            exception::DoesNotFitError::new_err((message, sizes))
        }
        Error::Request(_) | Error::Invalid(_) | Error::Ended { .. } => {
            exception::InvalidInputError::new_err(message)
        }
        Error::Store(_) | Error::Damaged { .. } => exception::StoreError::new_err(message),
        Error::UnknownConversation(_) | Error::UnknownHandle(_) => exception::NotFoundError::new_err(message),
        _ => exception::PleatError::new_err(message),
    }
}

pub(crate) fn misconfigured(cause: impl Display) -> PyErr {
    exception::ConfigError::new_err(cause.to_string())
}

/// Reads a handle or a dialect.
pub(crate) fn parsed<T: FromStr<Err: Display>>(text: &str) -> Result<T, Error> {
    text.parse().map_err(|cause: T::Err| Error::Invalid(cause.to_string()))
}

/// [`parsed`], outside a task.
pub(crate) fn argument<T: FromStr<Err: Display>>(text: &str) -> PyResult<T> {
    parsed(text).map_err(raised)
}

pub(crate) fn to_json(value: &impl Serialize) -> PyResult<String> {
    serde_json::to_string(value).map_err(|cause| exception::PleatError::new_err(cause.to_string()))
}

fn with_causes(error: &dyn std::error::Error) -> String {
    let causes = std::iter::successors(error.source(), |cause| cause.source()).map(ToString::to_string);
    causes.fold(
        error.to_string(),
        |told, cause| if told.contains(&cause) { told } else { format!("{told}: {cause}") },
    )
}
