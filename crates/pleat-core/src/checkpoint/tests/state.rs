use super::*;

#[test]
fn a_file_written_before_the_first_fold_is_listed_after_the_fifth() {
    let mut case = Case { budget: 1_500, ..Case::new() };
    case.write("first.rs", "fn main() {}\n");
    for fold in 0..5 {
        let read = |file| exchange("Read", &[("file_path", &format!("other/{fold}/{file}.rs"))], "1\tx");
        case.fold((0..120).flat_map(read));
    }
    let state = case.section("working-state");
    assert_has(&state, "Files changed, newest first:\nfirst.rs\n");
    assert_has(&state, "Files only read, newest first:\nother/4/119.rs\nother/4/118.rs\n");
    assert_has(&case.text(), &format!("Left out for room: {} files", 600 - state.matches("other/").count()));
}

#[test]
fn a_file_is_listed_once_however_it_is_spelled_moved_or_deleted() {
    let mut case = Case::new();
    case.write("/w/src/a.rs", "a\n").write("/w/old/b.rs", "b\n").write("/w/c.rs", "c\n");
    case.bash("cat src/a.rs", "a\n")
        .bash("cd /w && git mv old new && mv c.rs lib/ && rm ./src/../src/a.rs", "");
    assert_has(
        &case.section("working-state"),
        "first:\n…/lib/c.rs\n…/src/a.rs (deleted)\n…/new/b.rs\nCommands",
    );
    assert_has(&case.text(), "…/ stands for /w/\n");
}

#[test]
fn each_clients_exit_status_is_read() {
    let cases = [
        ("Exit code 2\nerror: no rule\nstop", "[exit 2] → error: no rule"),
        ("error: no rule\n\nCommand exited with code 2", "[exit 2] → error: no rule"),
        (
            "Chunk ID: 1a\nWall time: 1 seconds\nProcess exited with code 0\nOutput:\ndone\n",
            "[exit 0] → done",
        ),
        (r#"{"output":"boom\n","metadata":{"exit_code":1}}"#, "[exit 1] → boom"),
        (
            "3 passed\nbye\n[The command completed with exit code 0.]\n[Python: /bin/py]",
            "[exit 0] → 3 passed",
        ),
        (r#"{"stdout": "", "stderr": "boom", "exitCode": 3}"#, "[exit 3] → boom"),
        ("Output: 2 problems\nExit Code: 2\nProcess Group PGID: 42", "[exit 2] → 2 problems"),
        (r#"{"output":"Output: built\nProcess Group PGID: 42"}"#, "[exit 0] → built"),
        (
            "Command: make\nDirectory: (root)\nOutput: no\nError: (none)\nExit Code: 1\nSignal: (none)",
            "[exit 1] → no",
        ),
        ("boom\n<exited with exit code 4>", "[exit 4] → boom"),
        ("Command aborted", "[failed] → Command aborted"),
    ];
    for (output, shown) in cases {
        assert_has(&Case::new().bash("make", output).section("working-state"), &format!("$ make {shown}\n"));
    }
}

#[test]
fn a_command_is_listed_once_with_how_it_last_ended() {
    let mut case = Case::new();
    case.bash("make 2>&1 | tail -5", "Exit code 1\nerror: x");
    case.tool(
        "exec_command",
        &[("cmd", "make")],
        "Wall time: 1\nProcess running with session ID 7\nOutput:\n",
    );
    assert_has(&case.section("working-state"), "first:\n$ make [left running, session 7]\nTools");
    case.tool(
        "write_stdin",
        &[("session_id", "7")],
        "Wall time: 1\nProcess exited with code 0\nOutput:\nbuilt",
    );
    let expected = "first:\n$ make [exit 0] → built\nTools used: Bash ×1, exec_command ×1, write_stdin ×1\n";
    assert_has(&case.section("working-state"), expected);
}

#[test]
fn commands_in_fenced_text_are_commands_and_their_output_is_not_the_users() {
    let mut case = Case::new();
    case.fold([
        user("Fix it"),
        assistant("I will test.\n```bash\npytest -q\n```"),
        user("<returncode>1</returncode>\n<output>\nValueError: bad\n</output>"),
    ]);
    assert_has(&case.section("working-state"), "$ pytest -q [exit 1] → ValueError: bad\n");
    assert_lacks(&case.section("dialogue"), "ValueError");
}

#[test]
fn a_call_without_a_result_changed_nothing_for_certain() {
    let [write, _] = exchange("Write", &[("file_path", "a.rs"), ("content", "x")], "");
    let state = Case::new().fold([write]).section("working-state");
    assert_eq!(state, "Commands and look-ups, newest first:\nWrite a.rs [no result]\nTools used: Write ×1\n");
}

#[test]
fn a_user_can_add_a_shape_and_a_misspelt_key_is_refused() {
    let mut case = Case::new();
    let shape = serde_json::from_str(r#"{"kind":"write","path":"where","content":"what"}"#).unwrap();
    case.shapes.extend("save", shape);
    case.tool("save", &[("where", "n.md"), ("what", "hello\n")], "ok");
    assert_eq!(case.section("working-set"), "n.md\n<code> from line 1\nhello\n</code>\n");
    assert!(serde_json::from_str::<ToolShape>(r#"{"kind":"read","pth":"p"}"#).is_err());
}

#[test]
fn a_call_is_described_in_one_short_line() {
    let cases = [
        (call("Read", &[("file_path", "src/a.rs")]), "Read src/a.rs"),
        (call("Bash", &[("command", "cargo\ntest")]), "Bash: cargo test"),
        (call("shell", &[("command", r#"["bash","-lc","ls -a"]"#)]), "shell: ls -a"),
        (
            call("exec", &[("input", r#"text((await tools.exec_command({"cmd":"echo \"a\""})).output)"#)]),
            "exec: echo \"a\"",
        ),
        (
            call("apply_patch", &[("input", "*** Begin Patch\n*** Delete File: a\n*** Delete File: b")]),
            "apply_patch a, b",
        ),
        (call("get_order", &[("id", "W12")]), "get_order id=W12"),
    ];
    for (call, line) in cases {
        assert_eq!(ToolShapes::default().describe(&call), line);
    }
    assert_eq!(
        ToolShapes::default().describe(&call("Bash", &[("command", &"é".repeat(900))])).chars().count(),
        140
    );
}

#[test]
fn names_stand_under_where_they_came_from_and_are_not_repeated() {
    let mut case = Case::new();
    case.tool("get_user", &[], r#"{"order":"W4082615","card":"gift_card_77","note":"plain words only"}"#);
    case.bash("find . -name '*.rs'", "./src/net/retry_policy.rs\n")
        .bash("git log", "a1b2c3d Fix openSocket\n");
    case.write("w.rs", "fn shown_in_excerpt() {}\n").bash("rg shown", "shown_in_excerpt");
    case.fold(exchange("Read", &[("file_path", "gone.rs")], "1\tfn parse_header() {}"))
        .bash("rm gone.rs", "");
    case.tail.push(assistant("I called openSocket."));
    let section = case.section("names");
    let mut lines: Vec<&str> = section.lines().collect();
    lines.sort_unstable();
    assert_eq!(lines, ["$ git log: a1b2c3d", "gone.rs: parse_header", "src/net/: retry_policy.rs"]);
}

#[test]
fn a_name_that_the_agent_used_outlasts_newer_ones_that_it_only_saw() {
    let mut case = Case { budget: 1_200, ..Case::new() };
    case.tool("TodoWrite", &[("todos", "call flushBuffers")], "ok").tool(
        "TodoWrite",
        &[("todos", "[]")],
        "ok",
    );
    for fold in 0..3 {
        case.bash("ls", &(0..3_000).map(|n| format!("other_name{fold}x{n}\n")).collect::<String>());
    }
    assert_has(&case.section("names"), "flushBuffers");
}

#[test]
fn a_failed_command_shows_its_first_error_however_that_is_worded() {
    for error in ["error: no rule", "Error: no rule", "ERROR: test_dates", "fatal: bad object", "FAIL dates"]
    {
        let mut case = Case::new();
        case.bash("make", &format!("Exit code 1\nstarting\n{error}\nValueError: a later one\ndone"));
        assert_has(&case.section("working-state"), &format!("$ make [exit 1] → {error}\n"));
    }
}

#[test]
fn a_languages_own_names_and_hyphenated_words_are_not_indexed() {
    let mut case = Case::new();
    case.bash("rg x", "if strings.HasPrefix(a) { store.openSocket() } // a well-known trick\nfeature-x");
    let mut names: Vec<_> = case.section("names").split_whitespace().skip(3).map(str::to_owned).collect();
    names.sort_unstable();
    assert_eq!(names, ["feature-x", "openSocket"]);
}

#[test]
fn a_notice_that_a_file_is_unchanged_is_not_its_text() {
    let mut case = Case::new();
    case.tool("Read", &[("file_path", "a.py")], "1\tlimit = 1\n2\tburst = 2\n");
    case.tool("Read", &[("file_path", "a.py")], "Wasted call — file unchanged since your last Read.");
    assert_eq!(case.section("working-set"), "a.py\n<code> from line 1\nlimit = 1\nburst = 2\n</code>\n");
}

#[test]
fn a_commit_is_listed_by_its_subject_and_a_line_that_recurs_is_kept_once() {
    let mut case = Case::new();
    for part in ["lexer", "parser"] {
        let message = format!(
            "Fix the {part}\n\nThe {part} dropped the last token.\n\nSigned-off-by: A <a@example.com>"
        );
        case.bash(&format!("git commit -m \"$(cat <<'EOF'\n{message}\nEOF\n)\" && git push"), "");
    }
    assert_has(&case.section("actions"), "$ git commit -m \"Fix the parser …\" && git push");
    assert_has(&case.section("working-state"), "<<'EOF'\nSigned-off-by: A <a@example.com>\nTools");
    assert_lacks(&case.text(), "dropped the last token");
}

#[test]
fn files_that_do_not_fit_one_to_a_line_are_listed_by_directory() {
    let mut case = Case::new();
    let path = |number: usize| format!("services/billing/internal/export/part{number}.go");
    (0..3).for_each(|number| _ = case.write(&path(number), "package export\n"));
    assert_has(&case.section("working-state"), &format!("newest first:\n{}\n{}\n", path(2), path(1)));

    (3..40).for_each(|number| _ = case.write(&path(number), "package export\n"));
    case.write("read me.md", "Hello\n").bash(&format!("rm {}", path(39)), "");
    let section = case.section("working-state");
    assert_has(&section, "Files changed, by directory, newest first:\n./: \"read me.md\"\n");
    assert_has(&section, "services/billing/internal/export/: part39.go (deleted) part38.go ");
    assert_has(&section, " part1.go part0.go\n");
}

#[test]
fn names_stand_under_a_files_bare_name_unless_it_has_a_namesake() {
    let mut case = Case::new();
    for (path, name) in
        [("a/parser.rs", "parse_header"), ("a/common.rs", "first_one"), ("b/common.rs", "other_one")]
    {
        case.tool("Read", &[("file_path", path)], &format!("1\tfn {name}() {{}}")).write(path, "\n");
    }
    let section = case.section("names");
    assert_has(&format!("\n{section}"), "\nparser.rs: parse_header\n");
    assert_has(&section, "a/common.rs: first_one\n");
    assert_has(&section, "b/common.rs: other_one\n");

    case.tail = exchange("Read", &[("file_path", "c/parser.rs")], "1\tfn main() {}").into();
    assert_has(&case.section("names"), "a/parser.rs: parse_header\n");
}
