use rusqlite::Connection;
use serde_json::{Value, json};

use super::{billed, check, outline};
use crate::{Client, InputError, Subagents, find_logs, stamp};

const OUTLINE: &str = "user: Build. | assistant: call(a) | user: result(a)";

fn messages() -> Value {
    let tool =
        json!({"type": "tool", "tool": "bash", "callID": "a", "state": {"input": {}, "output": "built"}});
    json!([
        {"info": {"id": "1", "role": "user"}, "parts": [{"type": "text", "text": "Build."}]},
        {"info": {"id": "2", "role": "assistant", "tokens": {"input": 60, "output": 10, "cache": {"read": 40}}}, "parts": [{"type": "step-start"}, tool]},
        {"info": {"id": "3", "role": "assistant", "summary": true}, "parts": [{"type": "text", "text": "So far."}]},
        {"info": {"id": "4", "role": "user"}, "parts": [{"type": "text", "text": "Oops."}]},
    ])
}

#[test]
fn an_export_is_read_without_its_summary_and_what_was_undone() {
    let log = json!({"info": {"id": "s1", "directory": "/srv/shop", "revert": {"messageID": "4"}}, "messages": messages()});
    let skipped = [
        "records off the main branch: 1 (line 1)",
        "client summaries: 1 (line 1)",
        "bookkeeping records: 1 (line 1)",
    ];
    check(&log.to_string(), OUTLINE, &skipped);
}

#[test]
fn a_session_in_the_database_is_found_and_read_like_a_file() {
    let home = tempfile::tempdir().unwrap();
    let path = home.path().join("opencode/opencode.db");
    std::fs::create_dir(path.parent().unwrap()).unwrap();
    let database = Connection::open(&path).unwrap();
    let tables = r#"CREATE TABLE session (id, parent_id, directory, revert, time_updated);
        CREATE TABLE message (id, session_id, time_created, data);
        CREATE TABLE part (id, message_id, session_id, time_updated, data);
        INSERT INTO session VALUES ('s1', NULL, '/srv/shop', '{"messageID": "4"}', 2), ('s2', 's1', '/', NULL, 1)"#;
    database.execute_batch(tables).unwrap();
    let of_messages =
        "INSERT INTO message SELECT value ->> '$.info.id', 's1', 0, value -> 'info' FROM json_each(?1)";
    let of_parts = "INSERT INTO part SELECT p.key, m.value ->> '$.info.id', 's1', 0, p.value
                    FROM json_each(?1) AS m, json_each(m.value, '$.parts') AS p";
    for insert in [of_messages, of_parts] {
        database.execute(insert, [messages().to_string()]).unwrap();
    }

    let found = |subagents| find_logs(Client::OpenCode, home.path(), Some(home.path()), subagents);
    assert_eq!(found(Subagents::Included), [path.join("s1"), path.join("s2")]);
    assert_eq!(found(Subagents::LeftOut), [path.join("s1")]);
    let input = crate::read(&path.join("s1"), None).unwrap();
    assert_eq!(
        (outline(input.body()).as_str(), input.session.folder.as_deref()),
        (OUTLINE, Some("/srv/shop"))
    );
    assert_eq!(billed(&input), [(1, [100, 40, 10])]);
    assert!(matches!(crate::read(&path, None), Err(InputError::Database)));

    let before = stamp(&path.join("s1")).unwrap();
    database.execute("UPDATE part SET time_updated = 9", []).unwrap();
    assert_ne!(stamp(&path.join("s1")).unwrap(), before);
}
