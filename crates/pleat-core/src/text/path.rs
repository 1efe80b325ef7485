//! Paths as agents write them, whatever the system that they run on.

/// The directory of `path`, with its last slash, and the rest.
pub(crate) fn split_path(path: &str) -> (&str, &str) {
    path.split_at(path.rfind(['/', '\\']).map_or(0, |slash| slash + 1))
}

/// What follows the last slash of `path`.
pub(crate) fn file_name(path: &str) -> &str {
    split_path(path).1
}
