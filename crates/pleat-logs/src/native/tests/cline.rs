use serde_json::json;

use super::{check, history, read};

#[test]
fn outcomes_become_results_and_the_prompt_gives_the_folder() {
    let call =
        json!({"type": "tool_use", "id": "a", "name": "run_commands", "input": {"commands": ["make"]}});
    let outcomes = json!([{"query": "make", "result": "built", "error": "no tests", "success": false}]);
    let log = json!({"version": 1, "updated_at": "", "sessionId": "s1", "system_prompt": "4. Working Directory: /srv/shop",
    "messages": [
        {"role": "user", "content": "Build.", "ts": 1_000},
        {"role": "assistant", "content": [{"type": "thinking", "thinking": "Hm."}, call], "modelInfo": {"id": "m"}},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": outcomes}]},
    ]});
    check(
        &log.to_string(),
        "user: Build. | assistant: call(a) | user: result(a)",
        &["unusable thinking: 1 (line 1)"],
    );

    let input = read(&format!("{log:#}"));
    let result = &history(input.body())[2]["content"][0];
    assert_eq!(
        (&result["content"][0]["text"], &result["is_error"]),
        (&json!("built\nno tests"), &json!(true))
    );
    assert_eq!(
        (input.session.id.as_deref(), input.session.folder.as_deref()),
        (Some("s1"), Some("/srv/shop"))
    );
    assert_eq!(input.skipped.to_string(), "unusable thinking: 1 (line 12)");
}
