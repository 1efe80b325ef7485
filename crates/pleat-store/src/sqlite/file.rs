//! Opens a store's file: creates it, recognises it, and brings its format up to date.

use std::fs::{self, DirBuilder, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};

use crate::{Cause, PATIENCE, pending_migrations};

/// Each takes a store from the format that is its index to the next. A released one never changes.
const MIGRATIONS: &[&str] = &[include_str!("format-1.sql"), include_str!("format-2.sql")];

/// "plet", in the header field that SQLite keeps for telling applications apart.
const APPLICATION_ID: i32 = 0x706C_6574;

const NOT_A_STORE: &str = "the file is not a pleat store";

/// Opens the connection that writes to the file at `path`. A file that is refused is left as it was.
pub(super) fn open_writer(path: &Path) -> Result<Connection, Cause> {
    create(path)?;
    let is_new = is_blank(path)?;
    if is_new {
        restrict_to_owner(path)?;
    }
    let mut connection = connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    if is_new {
        // It lets a removal give its room back to the disk, and can only be chosen before the first page is written.
        set_in_turn(&connection, "auto_vacuum", "INCREMENTAL")?;
    }
    set_in_turn(&connection, "journal_mode", "WAL")?;
    migrate(&mut connection)?;
    Ok(connection)
}

pub(super) fn open_in_memory() -> Result<Connection, Cause> {
    let mut connection = Connection::open_in_memory()?;
    connection.set_prepared_statement_cache_capacity(64);
    migrate(&mut connection)?;
    Ok(connection)
}

pub(super) fn connect(path: &Path, access: OpenFlags) -> rusqlite::Result<Connection> {
    let connection = Connection::open_with_flags(path, access | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    connection.busy_timeout(PATIENCE)?;
    connection.set_prepared_statement_cache_capacity(64);
    // Temporary files would put text where nothing erases it.
    connection.execute_batch(
        "PRAGMA temp_store = MEMORY; PRAGMA secure_delete = ON; PRAGMA synchronous = NORMAL;
         PRAGMA fullfsync = ON; PRAGMA wal_autocheckpoint = 4000;
         PRAGMA journal_size_limit = 33554432",
    )?;
    Ok(connection)
}

/// The path of one of the files that belong to the store at `path`.
pub(super) fn sibling(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Makes the file with its final permissions, which SQLite then copies to the `-wal` and `-shm` files.
fn create(path: &Path) -> io::Result<()> {
    // Closing any descriptor of a file drops all of a process's locks on it. So a file that exists is never
    // opened here, and no other thread gets to SQLite while a new one is still open.
    static CREATING: Mutex<()> = Mutex::new(());
    let _alone = CREATING.lock();
    let (mut folder, mut file) = (DirBuilder::new(), OpenOptions::new());
    #[cfg(unix)]
    {
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
        std::os::unix::fs::OpenOptionsExt::mode(&mut file, 0o600);
    }
    if let Some(parent) = path.parent() {
        folder.recursive(true).create(parent)?;
    }
    match file.write(true).create_new(true).open(path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}

fn restrict_to_owner(path: &Path) -> io::Result<()> {
    #[cfg(unix)]
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
    Ok(())
}

/// Whether the file holds nothing yet. Fails if it holds anything but a store that this release can read.
fn is_blank(path: &Path) -> Result<bool, Cause> {
    let metadata = fs::metadata(path)?;
    if metadata.is_dir() {
        return Err("it is a folder, and a store is a file".into());
    }
    // SQLite takes a file of one byte for an empty one.
    if !metadata.is_file() || metadata.len() == 1 {
        return Err(NOT_A_STORE.into());
    }
    // On closing, a connection that may write folds a log into the file; one that may not leaves a new log behind.
    let access = match sibling(path, "-wal").exists() {
        true => OpenFlags::SQLITE_OPEN_READ_ONLY,
        false => OpenFlags::SQLITE_OPEN_READ_WRITE,
    };
    let connection = connect(path, access).map_err(|error| match error.sqlite_error_code() {
        Some(ErrorCode::NotADatabase) => Cause::from(NOT_A_STORE),
        _ => error.into(),
    })?;
    let format = format_of(&connection)?;
    pending_migrations(MIGRATIONS, format)?;
    Ok(format == 0)
}

fn format_of(connection: &Connection) -> Result<u32, Cause> {
    let (application, format, tables): (i32, i64, i64) = connection.query_row(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
         FROM pragma_application_id, pragma_user_version",
        [],
        |row| row.try_into(),
    )?;
    match (application, format, tables) {
        (APPLICATION_ID, 1.., _) | (0, 0, 0) => Ok(u32::try_from(format)?),
        _ => Err(format!("{NOT_A_STORE}: it is another application's database").into()),
    }
}

/// SQLite does not wait for the lock that this takes, so two processes that open a new store must take turns.
fn set_in_turn(connection: &Connection, pragma: &str, value: &str) -> rusqlite::Result<()> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        match connection.pragma_update(None, pragma, value) {
            Err(error) if super::is_busy(&error) && Instant::now() < deadline => {
                std::thread::sleep(Duration::from_millis(5));
            }
            outcome => return outcome,
        }
    }
}

fn migrate(connection: &mut Connection) -> Result<(), Cause> {
    if pending_migrations(MIGRATIONS, format_of(connection)?)?.is_empty() {
        return Ok(());
    }
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Read again under the lock: another process may have come first.
    for migration in pending_migrations(MIGRATIONS, format_of(&transaction)?)? {
        transaction.execute_batch(migration)?;
    }
    transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
    transaction.pragma_update(None, "user_version", u32::try_from(MIGRATIONS.len())?)?;
    Ok(transaction.commit()?)
}
