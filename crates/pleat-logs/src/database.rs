//! OpenCode keeps all its sessions in one SQLite file. Each is named as if it were a file in that: `opencode.db/ID`.

use std::path::{Path, PathBuf};

use pleat_core::Timestamp;
use rusqlite::{Connection, OpenFlags, Result};

/// One session in a database.
pub(crate) struct StoredSession<'a> {
    database: &'a Path,
    id: &'a str,
}

/// What discovery needs to know of a session.
pub(crate) struct ListedSession {
    pub(crate) path: PathBuf,
    pub(crate) updated: Timestamp,
    pub(crate) is_subagent: bool,
}

impl<'a> StoredSession<'a> {
    /// `None` unless `path` goes on past a file.
    pub(crate) fn at(path: &'a Path) -> Option<Self> {
        let database = path.parent().filter(|parent| parent.is_file())?;
        Some(Self { database, id: path.file_name()?.to_str()? })
    }

    /// The session as `opencode export` prints it, with one message a line.
    pub(crate) fn export(&self) -> Result<String> {
        let database = open(self.database)?;
        let info = "SELECT json_object('id', id, 'directory', directory, 'parentID', parent_id, 'revert', json(revert))
                    FROM session WHERE id = ?1";
        let info: String = database.query_row(info, [self.id], |row| row.get(0))?;
        let mut messages = database.prepare(
            "SELECT json_object('info', json_set(data, '$.id', id), 'parts',
                 json((SELECT json_group_array(json(data) ORDER BY id) FROM part WHERE message_id = message.id)))
             FROM message WHERE session_id = ?1 ORDER BY time_created, id",
        )?;
        let messages = messages.query_map([self.id], |row| row.get(0))?.collect::<Result<Vec<String>>>()?;
        Ok(format!("{{\n \"info\": {info}, \"messages\": [\n {}]}}", messages.join(",\n ")))
    }

    /// Changes whenever the session does.
    pub(crate) fn stamp(&self) -> Result<String> {
        let query = "SELECT concat_ws(' ', time_updated, (SELECT count(*) || ' ' || max(time_updated)
                     FROM part WHERE session_id = ?1)) FROM session WHERE id = ?1";
        open(self.database)?.query_row(query, [self.id], |row| row.get(0))
    }
}

pub(crate) fn sessions_in(database: &Path) -> Result<Vec<ListedSession>> {
    let connection = open(database)?;
    let mut query = connection.prepare("SELECT id, time_updated, parent_id IS NOT NULL FROM session")?;
    let sessions = query.query_map([], |row| {
        let path = database.join(row.get::<_, String>(0)?);
        Ok(ListedSession { path, updated: Timestamp(row.get(1)?), is_subagent: row.get(2)? })
    })?;
    sessions.collect()
}

fn open(database: &Path) -> Result<Connection> {
    Connection::open_with_flags(database, OpenFlags::SQLITE_OPEN_READ_ONLY)
}
