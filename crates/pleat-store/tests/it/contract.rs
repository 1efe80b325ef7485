//! What every backend must do with conversations, entries, documents, sends and notes.

use pleat_core::{Dialect, Timestamp};
use pleat_store::{ConversationRecord, Entry, EntryKind, Store, StoreError, StoredSend};

use crate::build::*;

for_every_backend!(
    a_conversation_keeps_its_state_revision_and_times,
    a_conflict_writes_nothing,
    one_of_many_racing_writers_wins,
    entries_read_back_exactly_and_the_first_writing_stays,
    a_lineage_follows_one_branch,
    documents_are_found_by_name_and_prefix,
    the_oldest_holder_within_the_tenant_answers,
    the_deepest_send_prefers_its_session_and_then_the_latest,
    sends_are_found_by_their_anchor_and_by_their_session,
    sends_are_listed_oldest_first_and_their_numbers_are_never_reused,
    forgetting_leaves_what_others_share,
    erasing_and_replacing_release_their_blobs,
    sharing_a_blob_never_races_with_removing_it,
    the_size_counts_rows_and_indexes_and_falls_with_a_removal,
    notes_expire_and_are_listed_by_prefix,
    one_of_many_racing_claims_wins,
    any_string_may_hold_nul,
);

fn a_conversation_keeps_its_state_revision_and_times(store: &dyn Store) {
    store.commit(&[create("t/a", 10, |_| ()), create("t/b", 20, |_| ()), create("u/a", 25, |_| ())]).unwrap();
    store.commit(&[change("t/a", 30, |w| (w.state, w.flush) = (state(1, "second"), true))]).unwrap();
    store.commit(&[change("t/a", 15, |_| ())]).unwrap();
    let (created, updated, state) = (Timestamp(10), Timestamp(30), b"second".to_vec());
    let expected =
        ConversationRecord { key: key("t/a"), dialect: Dialect::Chat, revision: 2, state, created, updated };
    assert_eq!(store.conversation(&key("t/a")).unwrap(), Some(expected));
    assert_eq!(store.conversation(&key("a")).unwrap(), None);

    let listed = |tenant, limit| -> Vec<_> {
        store.conversations(tenant, limit).unwrap().into_iter().map(|c| c.key).collect()
    };
    assert_eq!(listed(None, usize::MAX), ["t/a", "u/a", "t/b"].map(key));
    assert_eq!(listed(Some("t"), 9), ["t/a", "t/b"].map(key));
    assert_eq!(listed(None, 1), [key("t/a")]);
}

fn a_conflict_writes_nothing(store: &dyn Store) {
    store.commit(&[create("a", 1, |w| w.send = send("p", 0, None))]).unwrap();
    let conflicts = [
        create("a", 2, |_| ()),
        change("a", 2, |w| w.state = state(7, "stale")),
        change("missing", 2, |w| w.entries = vec![artifact("x", "text")]),
        change("a", 2, |w| w.send = send("p", 0, None)),
    ];
    for conflict in conflicts {
        let outcome = store.commit(&[create("b", 2, |w| w.entries = vec![artifact("x", "text")]), conflict]);
        assert!(matches!(outcome, Err(StoreError::Conflict)), "{outcome:?}");
        let times: Vec<_> = store.conversations(None, 9).unwrap().iter().map(|c| c.updated.0).collect();
        assert_eq!((times, store.stored_bytes().unwrap()), (vec![1], 0));
    }
}

fn one_of_many_racing_writers_wins(store: &dyn Store) {
    let wins = |write| match store.commit(&[write]) {
        Err(StoreError::Conflict) => false,
        other => other.map(|()| true).unwrap(),
    };
    assert_eq!(winners(|_| wins(create("a", 1, |_| ()))), 1);
    assert_eq!(winners(|_| wins(change("a", 1, |w| w.state = state(1, "mine")))), 1);
    assert_eq!(winners(|n| wins(create(&n.to_string(), 1, |w| w.send = send("p", 0, None)))), 1);
}

fn entries_read_back_exactly_and_the_first_writing_stays(store: &dyn Store) {
    let first = Entry { sent: Some("short".into()), ..item("z", None, "{ \"a\": \"é\" }") };
    let second = Entry { sent: Some("".into()), meta: Vec::new(), ..item("b", Some("z"), "short") };
    let span = Entry { kind: EntryKind::Span, ..item("s", Some("b"), "") };
    store
        .commit(&[create("a", 1, |w| w.entries = vec![first.clone(), span.clone(), second.clone()])])
        .unwrap();
    store.commit(&[change("a", 2, |w| w.entries = vec![item("z", None, "another text")])]).unwrap();

    assert_eq!(store.entries(&key("a"), EntryKind::Item).unwrap(), [first, second]);
    assert_eq!(store.entry(&key("a"), &handle("s")).unwrap(), Some(span));
    assert_eq!(store.entry(&key("t/a"), &handle("s")).unwrap(), None);
    assert_eq!((store.stored_bytes().unwrap(), store.verify().unwrap()), (13 + 5, vec![]));
}

fn a_lineage_follows_one_branch(store: &dyn Store) {
    let links = [
        ("c", Some("b")),
        ("a", None),
        ("b", Some("a")),
        ("d", Some("a")),
        ("x", Some("y")),
        ("y", Some("x")),
    ];
    let entries = links.map(|(code, parent)| item(code, parent, code)).to_vec();
    store.commit(&[create("a", 1, |w| w.entries = entries)]).unwrap();
    let line = |tip| -> String {
        store.lineage(&key("a"), &handle(tip)).unwrap().iter().map(|e| &*e.body).collect()
    };
    assert_eq!(["c", "d", "unknown", "x"].map(line), ["abc", "ad", "", "yx"]);
}

fn documents_are_found_by_name_and_prefix(store: &dyn Store) {
    let documents =
        [document("f_/é", "1"), document("fold", "2"), document("f_/a", ""), document("F_/b", "4")];
    store.commit(&[create("a", 1, |w| w.documents = documents.to_vec())]).unwrap();
    store.commit(&[change("a", 2, |w| w.documents = vec![document("fold", "later")])]).unwrap();
    assert_eq!(store.documents(&key("a"), "").unwrap(), documents);
    assert_eq!(store.documents(&key("a"), "f_").unwrap(), [document("f_/é", "1"), document("f_/a", "")]);
    assert_eq!(store.document(&key("a"), "fold").unwrap(), Some(b"2".to_vec()));
    assert_eq!(store.document(&key("a"), "f").unwrap(), None);
    assert_eq!(store.stored_bytes().unwrap(), 3);
}

fn the_oldest_holder_within_the_tenant_answers(store: &dyn Store) {
    for (name, at) in [("u/other", 1), ("t/young", 9), ("t/old", 5)] {
        let contents = (vec![artifact("x", "text")], vec![document("d", name)]);
        store.commit(&[create(name, at, |w| (w.entries, w.documents) = contents)]).unwrap();
    }
    assert_eq!(store.holder("t", &handle("x")).unwrap(), Some(key("t/old")));
    assert_eq!(store.find_document("t", "d").unwrap(), Some((key("t/old"), b"t/old".to_vec())));
    assert_eq!(
        (store.holder("", &handle("x")).unwrap(), store.find_document("", "d").unwrap()),
        (None, None)
    );
}

fn the_deepest_send_prefers_its_session_and_then_the_latest(store: &dyn Store) {
    store.commit(&[create("a", 1, |w| w.send = send("1", 0, None))]).unwrap();
    store.commit(&[change("a", 2, |w| w.send = send("3", 0, Some("mine")))]).unwrap();
    store.commit(&[change("a", 2, |w| w.send = send("3", 4, None))]).unwrap();
    store.commit(&[create("b", 3, |w| w.send = send("3", 1, Some("theirs")))]).unwrap();
    store.record_reply(&digest("3"), 0, b"usage").unwrap();
    store.record_reply(&digest("gone"), 0, b"usage").unwrap();
    let keys: Vec<_> = (0..3000).map(|n| digest(&n.to_string())).collect();

    let found = store.deepest_send(&keys, Some("mine")).unwrap().unwrap();
    assert_eq!((found.index, found.next_attempt, found.send.at), (3, 5, Timestamp(2)));
    assert_eq!(
        (Some(found.send.record), found.send.reply),
        (send("3", 0, Some("mine")), Some(b"usage".to_vec()))
    );
    assert_eq!(Some(found.conversation), store.conversation(&key("a")).unwrap());
    for session in [None, Some("new")] {
        assert_eq!(store.deepest_send(&keys, session).unwrap().unwrap().send.conversation, key("b"));
    }
    assert_eq!(store.deepest_send(&keys[..3], None).unwrap().unwrap().index, 1);
    assert_eq!(store.deepest_send(&keys[4..], None).unwrap(), None);
    assert_eq!(store.deepest_send(&[], None).unwrap(), None);
}

fn sends_are_listed_oldest_first_and_their_numbers_are_never_reused(store: &dyn Store) {
    store.commit(&["t/a", "t/b", "u/a"].map(|name| create(name, 1, |_| ()))).unwrap();
    for (name, position) in [("t/a", "1"), ("t/a", "2"), ("u/a", "3"), ("t/a", "4"), ("t/b", "5")] {
        store.commit(&[change(name, 2, |w| w.send = send(position, 0, None))]).unwrap();
    }
    let states =
        |sends: Vec<StoredSend>| -> Vec<_> { sends.into_iter().flat_map(|s| s.record.state).collect() };
    let all = store.sends_after("t", 0, usize::MAX).unwrap();
    assert_eq!(states(all.clone()), b"1245");
    assert_eq!(states(store.sends(&key("t/a"), 2).unwrap()), b"24");
    assert_eq!(states(store.sends_after("t", all[0].sequence, 2).unwrap()), b"45");

    store.forget(&key("t/b"), None).unwrap();
    store.commit(&[change("t/a", 3, |w| w.send = send("6", 0, None))]).unwrap();
    assert_eq!(states(store.sends_after("t", all[3].sequence, 9).unwrap()), b"6");
}

fn forgetting_leaves_what_others_share(store: &dyn Store) {
    fill(store, "a", &["private", "body", "sent", "document"]);
    let extras = (vec![document("d", "derived")], send("p", 0, None));
    store.commit(&[change("a", 5, |w| (w.documents, w.send) = extras)]).unwrap();
    let shared = Entry { sent: Some("sent".into()), ..artifact("x", "body") };
    let contents = (vec![shared.clone()], vec![document("d", "document")]);
    store.commit(&[create("b", 1, |w| (w.entries, w.documents) = contents)]).unwrap();
    assert_eq!(found(store, "private"), ["0"]);

    let forget = |idle_since: Option<i64>| store.forget(&key("a"), idle_since.map(Timestamp)).unwrap();
    assert_eq!([Some(5), Some(6), None].map(forget), [false, true, false]);
    assert_eq!(store.deepest_send(&[digest("p")], None).unwrap(), None);
    assert_eq!(search(store, "private"), []);
    assert_eq!(store.entry(&key("b"), &handle("x")).unwrap(), Some(shared));
    assert_eq!((store.stored_bytes().unwrap(), store.verify().unwrap()), (16, vec![]));
}

fn erasing_and_replacing_release_their_blobs(store: &dyn Store) {
    fill(store, "a", &["password", "erased", "kept"]);
    store
        .commit(&[change("a", 2, |w| {
            (w.documents, w.send) = (vec![document("d", "old")], send("p", 0, None))
        })])
        .unwrap();
    assert_eq!(found(store, "password"), ["0"]);
    let rewrite = change("a", 3, |w| {
        (w.erase.derived, w.erase.entries) = (true, vec![handle("1")]);
        w.replaced_entries = vec![artifact("3", "added"), artifact("0", "masked")];
        (w.documents, w.send) = (vec![document("d", "new")], send("p", 0, Some("again")));
    });
    store.commit(&[rewrite]).unwrap();

    let expected = [artifact("0", "masked"), artifact("2", "kept"), artifact("3", "added")];
    assert_eq!(store.entries(&key("a"), EntryKind::Artifact).unwrap(), expected);
    assert_eq!(store.documents(&key("a"), "").unwrap(), [document("d", "new")]);
    assert_eq!(store.sends(&key("a"), 9).unwrap().len(), 1);
    assert_eq!(found(store, "password erased masked"), ["0"]);
    assert_eq!(search(store, "password"), []);
    assert_eq!((store.stored_bytes().unwrap(), store.verify().unwrap()), (6 + 4 + 5 + 3, vec![]));
}

fn sharing_a_blob_never_races_with_removing_it(store: &dyn Store) {
    let finished = winners(|n| {
        let name = n.to_string();
        (0..6).all(|_| {
            fill(store, &name, &["shared", "by all"]);
            assert_eq!(store.entry(&key(&name), &handle("0")).unwrap(), Some(artifact("0", "shared")));
            store.forget(&key(&name), None).unwrap()
        })
    });
    assert_eq!((finished, store.stored_bytes().unwrap(), store.verify().unwrap()), (8, 0, vec![]));
}

fn the_size_counts_rows_and_indexes_and_falls_with_a_removal(store: &dyn Store) {
    let mut twin = talk("a", 20, 100);
    (twin.conversation, twin.send) = (key("twin"), None);
    store.commit(&[twin]).unwrap();
    let at_first = store.used_bytes().unwrap();
    store.commit(&[talk("a", 600, 100)]).unwrap();
    let unindexed = store.used_bytes().unwrap();
    assert!(unindexed - at_first > 3 * store.stored_bytes().unwrap());

    search(store, "a");
    let (whole, share) = (store.used_bytes().unwrap(), store.bytes_freed_by(&key("a")).unwrap());
    store.forget(&key("a"), None).unwrap();
    let left = store.used_bytes().unwrap();
    assert!(whole > unindexed && left < at_first + (whole - at_first) / 5, "{at_first} {whole} {left}");
    assert!(share.is_none_or(|share| share == whole - left));
}

fn notes_expire_and_are_listed_by_prefix(store: &dyn Store) {
    let [b, a] = [note("k/b", "2", None), note("k/a", "1", Some(10))];
    for note in [&note("k/b", "old", Some(1)), &b, &a, &note("k0", "3", None)] {
        store.put_note(note).unwrap();
    }
    assert_eq!([9, 10].map(|now| store.note("k/a", Timestamp(now)).unwrap()), [Some(b"1".to_vec()), None]);
    assert_eq!(store.notes("k/", Timestamp(9)).unwrap(), [a, b.clone()]);
    assert_eq!(store.notes("k/", Timestamp(10)).unwrap(), [b]);
    assert_eq!(["k/b", "k/b"].map(|key| store.remove_note(key).unwrap()), [true, false]);
}

fn one_of_many_racing_claims_wins(store: &dyn Store) {
    let race =
        |now| winners(|_| store.claim_note(&note("lease", "", Some(now + 10)), Timestamp(now)).unwrap());
    assert_eq!([0, 9, 10, 1 << 40].map(race), [1, 0, 1, 1]);
    store.put_note(&note("lease", "for good", None)).unwrap();
    assert_eq!(race(1 << 50), 0);
}

fn any_string_may_hold_nul(store: &dyn Store) {
    let write = create("\0/a\0b", 1, |w| {
        w.entries = vec![artifact("x", "one\0two")];
        (w.documents, w.send) = (vec![document("\0", "\0")], send("p", 0, Some("\0")));
    });
    store.commit(&[write, create("\0/a\0c", 1, |_| ())]).unwrap();
    store.put_note(&note("\0", "\0", None)).unwrap();
    assert_eq!(store.entry(&key("\0/a\0b"), &handle("x")).unwrap(), Some(artifact("x", "one\0two")));
    assert_eq!(store.documents(&key("\0/a\0b"), "\0").unwrap(), [document("\0", "\0")]);
    assert_eq!(
        store.deepest_send(&[digest("p")], Some("\0")).unwrap().unwrap().conversation.key,
        key("\0/a\0b")
    );
    assert_eq!(store.notes("\0", Timestamp(0)).unwrap(), [note("\0", "\0", None)]);
}

fn sends_are_found_by_their_anchor_and_by_their_session(store: &dyn Store) {
    store.commit(&[create("t/a", 1, |_| ()), create("u/a", 1, |_| ())]).unwrap();
    let sends = [
        ("t/a", Some("s"), 7),
        ("t/a", None, 7),
        ("t/a", Some("s"), -8),
        ("t/a", None, 7),
        ("u/a", Some("s"), 7),
    ];
    for (attempt, (name, session, anchor)) in (0..).zip(sends) {
        store
            .commit(&[change(name, 2, |w| {
                (w.send, w.anchor) = (send("key", attempt, session), Some(anchor))
            })])
            .unwrap();
    }
    let attempts = |sends: Result<Vec<StoredSend>, _>| -> Vec<_> {
        sends.map_err(|_: StoreError| ()).unwrap().iter().map(|it| it.record.attempt).collect()
    };
    assert_eq!(attempts(store.sends_with_anchor("t", 7, None, 2)), [3, 1]);
    assert_eq!(attempts(store.sends_with_anchor("t", 7, Some("s"), 2)), [0, 3]);
    assert_eq!(attempts(store.sends_of_session("t", "s", 9)), [2, 0]);
}
