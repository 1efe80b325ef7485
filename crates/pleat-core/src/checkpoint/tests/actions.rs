use super::*;

fn is_action(case: &mut Case, tool: &str, arguments: &[(&str, &str)]) -> bool {
    case.ledger = Ledger::default();
    !case.tool(tool, arguments, "ok").section("actions").is_empty()
}

#[test]
fn an_action_is_told_from_a_look_up_by_name_method_or_statement() {
    let cases: &[(_, &[_], _)] = &[
        ("refund_order", &[("method", "get")], true),
        ("mcp__crm__createTicket", &[], true),
        ("get_or_create_user", &[], true),
        ("check_in", &[], true),
        ("frobnicate", &[], true),
        ("get_refund", &[], false),
        ("mcp__tracker__issue_list", &[], false),
        ("order_status", &[], false),
        ("search_kb", &[("query", "delete from my account")], false),
        ("http_request", &[("method", "POST")], true),
        ("http_request", &[("method", "GET")], false),
        ("query", &[("sql", "select 1; UPDATE t SET a = 1")], true),
        ("execute_sql", &[("query", "SELECT * FROM t")], false),
        ("graphql", &[("query", "mutation { pay }")], true),
    ];
    for (tool, arguments, expected) in cases {
        assert_eq!(is_action(&mut Case::new(), tool, arguments), *expected, "{tool} {arguments:?}");
    }
}

#[test]
fn a_command_is_an_action_if_it_publishes_or_records_something() {
    let actions = [
        "git add . && git commit -m x",
        "CI=1 git -C w push",
        "gh issue close 7",
        "curl -XDELETE u",
        "kubectl -n a apply -f b",
        "psql -c 'DELETE FROM t'",
    ];
    let others = [
        "git status",
        "git tag",
        "git push --dry-run",
        "gh issue list",
        "curl u",
        "npm run deploy-check",
        "cargo test",
        "psql -c 'select 1'",
    ];
    for command in actions.iter().chain(&others) {
        assert_eq!(
            is_action(&mut Case::new(), "Bash", &[("command", command)]),
            actions.contains(command),
            "{command}"
        );
    }
}

#[test]
fn an_annotation_overrules_a_name_and_the_config_overrules_both() {
    let mut case = Case::new();
    case.shapes =
        case.shapes.with_annotations([("get_token".to_owned(), false), ("send_probe".to_owned(), true)]);
    assert!(is_action(&mut case, "get_token", &[]) && !is_action(&mut case, "send_probe", &[]));
    case.shapes.extend("get_token", ToolShape::new(ToolKind::Lookup));
    case.shapes.extend("send_probe", ToolShape::new(ToolKind::Action));
    assert!(!is_action(&mut case, "get_token", &[]) && is_action(&mut case, "send_probe", &[]));
}

#[test]
fn actions_are_never_merged_and_show_the_arguments_that_differ() {
    let mut case = Case::new();
    case.fold([user("Book them")]);
    for day in [1, 2, 2] {
        let trip = format!(r#"{{"from":"JFK","legs":[{{"date":"05-0{day}"}}]}}"#);
        case.tool("book", &[("user", "u1"), ("trip", &trip)], "OK");
    }
    let expected = "Every book below has user=u1 trip.from=JFK\n(1) book trip.legs.0.date=05-01 → OK\n\
                    (1) book trip.legs.0.date=05-02 → OK\n(1) book trip.legs.0.date=05-02 → OK\n";
    assert_eq!(case.section("actions"), expected);
}

#[test]
fn long_values_that_differ_late_stay_apart() {
    let mut case = Case::new();
    for name in ["Ada", "Bo"] {
        case.tool(
            "send_mail",
            &[("body", &format!("{}for {name} only.", "Dear customer, ".repeat(20)))],
            "sent",
        );
    }
    assert_has(&case.section("actions"), "… Ada only.");
    assert_has(&case.section("actions"), "… Bo only.");
}

#[test]
fn an_outcome_is_the_telling_fields_of_its_json_or_what_a_command_made() {
    let order = r#"{"order_id":"W1","address":{"street":"5 Main","state":"TX"},"note":"a","b":1,"c":2,"d":3,"e":4,
        "refund":{"id":"re_9","status":"declined","amount":12.5,"error":{"code":"card_expired"}}}"#;
    let mut case = Case::new();
    case.tool("refund_order", &[("order_id", "W1")], order)
        .bash("git commit -m Fix", "[main 1a2b3c4] Fix\n 1 file changed");
    let expected = "(0) refund_order order_id=W1 → refund.id=re_9 refund.status=declined refund.amount=12.5 \
                    refund.error.code=card_expired\n(0) $ git commit -m Fix → [main 1a2b3c4]\n";
    assert_eq!(case.section("actions"), expected);
}

#[test]
fn actions_outlast_any_number_of_look_ups_and_what_is_left_out_is_counted() {
    let mut case = Case { budget: 2_500, ..Case::new() };
    for order in 0..30 {
        case.tool("refund", &[("order", &order.to_string())], &format!(r#"{{"amount":"{order}.99"}}"#));
        case.fold(
            (0..20).flat_map(|page| exchange("search_kb", &[("query", &format!("{order} {page}"))], "text")),
        );
    }
    assert_eq!(case.section("actions").matches(".99").count(), 30);
    case.budget = 400;
    assert_has(&case.text(), &format!("{} actions", 30 - case.section("actions").matches(".99").count()));
}
