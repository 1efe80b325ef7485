//! A file system of a test's own, which it can fill.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

/// A tmpfs. Dropping it unmounts it.
pub struct SmallDisk {
    folder: TempDir,
    megabytes: u64,
}

impl SmallDisk {
    /// Mounts one, for a test that is marked `#[needs(tmpfs)]`.
    ///
    /// # Panics
    /// If nothing may be mounted.
    pub fn mount(megabytes: u64) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let size = format!("size={megabytes}m");
        let mount =
            Command::new("mount").args(["-t", "tmpfs", "-o", &size, "tmpfs"]).arg(folder.path()).output();
        assert!(mount.as_ref().is_ok_and(|mount| mount.status.success()), "{mount:?}");
        Self { folder, megabytes }
    }

    /// Where it is mounted.
    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Takes all the room that is left, as another program might.
    pub fn fill(&self) {
        let mut ballast =
            File::options().create(true).append(true).open(self.path().join("ballast")).unwrap();
        let filled = io::copy(&mut io::repeat(0).take((self.megabytes + 1) << 20), &mut ballast);
        assert_eq!(filled.unwrap_err().kind(), io::ErrorKind::StorageFull);
    }

    /// Gives back all that [`fill`](Self::fill) took.
    pub fn make_room(&self) {
        fs::remove_file(self.path().join("ballast")).unwrap();
    }
}

impl Drop for SmallDisk {
    fn drop(&mut self) {
        // Lazily, since PostgreSQL may still have files open.
        let unmounted = Command::new("umount").arg("--lazy").arg(self.path()).status();
        if !unmounted.is_ok_and(|status| status.success()) {
            eprintln!("{} is still mounted", self.path().display());
        }
    }
}
