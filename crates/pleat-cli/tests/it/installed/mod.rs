//! `pleat install`, what it leaves running, and `pleat uninstall`. Each test has a home of its own.

mod hook;
mod plugins;
mod services;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::sandbox::Sandbox;

/// Every file and folder in the home, with each file's bytes.
fn home_of(sandbox: &Sandbox) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    fn add(folder: &Path, all: &mut BTreeMap<PathBuf, Option<Vec<u8>>>) {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            all.insert(path.clone(), fs::read(&path).ok());
            if path.is_dir() {
                add(&path, all);
            }
        }
    }
    let mut all = BTreeMap::new();
    add(&sandbox.path("~/"), &mut all);
    all
}
