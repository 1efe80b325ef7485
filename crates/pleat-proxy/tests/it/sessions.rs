//! What the proxy learns of a conversation: its client, its session, its project and its parent.

use pleat_context::archive::ConversationKind::{SideRequest, Subagent};
use pleat_testkit::{Dialect, Transcript};

use crate::rig::{Ask, Rig, Setup};

fn send(rig: &Rig, chat: &Transcript, headers: &[(&str, &str)]) {
    let request = headers.iter().fold(rig.request(chat), |to, (name, value)| to.header(*name, *value));
    assert_eq!(request.answer().status(), 200);
}

fn agent(system: &str, task: &str) -> Transcript {
    Transcript::new(Dialect::Messages).system(system).tool("bash").user(task).clone()
}

#[test]
fn subagents_and_side_requests_stand_under_their_conversation_whichever_comes_first() {
    let claude = [("x-claude-code-session-id", "s1"), ("x-claude-code-agent-id", "a1")];
    let codex = [("thread-id", "t2"), ("x-codex-parent-thread-id", "s1")];
    let opencode = [("x-session-id", "t2"), ("x-parent-session-id", "s1")];
    for subagent in [claude, codex, opencode] {
        let (rig, main) = (Rig::start(), [(subagent[0].0, "s1")]);
        send(&rig, Transcript::new(Dialect::Messages).system("Write a title.").user("Name it."), &main);
        send(&rig, &agent("You code.", "Ship the release."), &main);
        send(&rig, &agent("You search.", "Find the flags."), &subagent);
        send(&rig, Transcript::new(Dialect::Messages).user("Only a chat."), &[(subagent[0].0, "s9")]);

        let groups = rig.proxy.engine().archive().list_groups(10).unwrap();
        let titles: Vec<_> = groups.iter().map(|group| group.conversation.title.as_str()).collect();
        assert_eq!(titles, ["Only a chat.", "Ship the release."]);
        assert_eq!(groups[1].conversation.session.as_deref(), Some("s1"));
        assert_eq!([SideRequest, Subagent].map(|kind| groups[1].of_kind(kind).len()), [1, 1]);

        let page = rig.get("/_pleat/").answer().text();
        let places =
            ["Ship the release.", "Subagent: ", "1 side request"].map(|text| page.find(text).unwrap());
        assert!(places.is_sorted(), "{page}");
    }
}

#[test]
fn subagents_that_name_each_other_are_still_listed() {
    let rig = Rig::start();
    for (own, parent) in [("a", "b"), ("b", "a"), ("c", "c"), ("d", "unknown")] {
        send(
            &rig,
            &agent("You search.", own),
            &[("x-pleat-session", own), ("x-pleat-parent-session", parent)],
        );
    }
    assert_eq!(rig.proxy.engine().archive().list_groups(10).unwrap().len(), 4);
}

#[test]
fn a_project_comes_from_a_header_or_else_the_request_or_else_the_settings() {
    let rig = Setup::new().with(|settings| settings.project = Some("/started/here".into())).start();
    let latest = |chat: &Transcript, headers: &[(&str, &str)]| {
        send(&rig, chat, headers);
        let latest = rig.proxy.engine().archive().list(1).unwrap().remove(0);
        format!("{} {}", latest.client.unwrap_or_default(), latest.project.unwrap_or_default())
    };
    let stating = |task| agent("You are Codex.\nWorking directory: /srv/shop", task);
    assert_eq!(latest(&agent("You code.", "One."), &[]), " /started/here");
    assert_eq!(latest(&stating("Two."), &[]), "codex /srv/shop");
    assert_eq!(latest(&stating("Three."), &[("user-agent", "claude-cli/2.1")]), "claude-code /srv/shop");
    assert_eq!(
        latest(&stating("Four."), &[("x-pleat-client", "mine"), ("x-pleat-project", "/x")]),
        "mine /x"
    );
}

#[test]
fn a_conversation_that_opens_with_a_command_is_titled_once_a_person_types() {
    let rig = Rig::start();
    let mut chat = agent("You code.", "<command-name>/clear</command-name>");
    send(&rig, &chat, &[]);
    send(&rig, chat.assistant("Cleared.").user("Ship the release."), &[]);
    send(&rig, chat.assistant("Shipped.").user("Thanks."), &[]);
    let listed = rig.proxy.engine().archive().list(10).unwrap();
    assert_eq!(listed.iter().map(|it| it.title.as_str()).collect::<Vec<_>>(), ["Ship the release."]);
}
