//! Nothing that was fetched for one caller reaches another, however equal their text.

use std::sync::Arc;

use parking_lot::Mutex;
use pleat_context::archive::SearchOptions;
use pleat_context::assembly::{Assembler, Block, BlockKind, Provider, ProviderError, Turn};
use pleat_context::{Dialect, PrepareOptions};
use pleat_testkit::{Edit, Transcript, prose};

use crate::support::{DIALECTS, Rig, Sent, opening, work};

pub(crate) const CARDS: [&str; 2] = ["card ending 4242", "card ending 1881"];

/// Gives the record of whoever is being served.
#[derive(Clone, Default)]
pub(crate) struct Records {
    pub(crate) serving: Arc<Mutex<usize>>,
    pub(crate) is_standing: bool,
}

impl Provider for Records {
    fn name(&self) -> &str {
        "records"
    }

    fn provide(&self, turn: &Turn) -> Result<Vec<Block>, ProviderError> {
        let mut block = Block::new(BlockKind::Memory, CARDS[*self.serving.lock()]);
        block.standing = self.is_standing;
        Ok(if turn.prompt() == "Thanks" { Vec::new() } else { vec![block] })
    }
}

struct Desk {
    rig: Rig,
    records: Records,
    has_sessions: bool,
}

impl Desk {
    fn new(is_standing: bool, has_sessions: bool) -> Self {
        let records = Records { is_standing, ..Records::default() };
        let provider = records.clone();
        let rig =
            Rig::new(8_000).and(move |engine| engine.assembler(Assembler::new().provider(provider.clone())));
        Self { rig, records, has_sessions }
    }

    fn all() -> impl Iterator<Item = Self> {
        [(false, false), (false, true), (true, false), (true, true)].into_iter().map(|(a, b)| Self::new(a, b))
    }

    #[track_caller]
    fn serve(&self, customer: usize, chat: &Transcript) -> Sent {
        *self.records.serving.lock() = customer;
        let options = self.rig.options.clone();
        let sent = self.rig.send_with(
            chat,
            &if self.has_sessions { options.session(&customer.to_string()) } else { options },
        );
        assert!(!sent.shows(CARDS[1 - customer]), "sessions {}:\n{}", self.has_sessions, sent.text());
        sent
    }
}

fn dialogue(dialect: Dialect, edits: &[Edit]) -> Vec<Transcript> {
    let mut chat = Transcript::new(dialect);
    let first = chat.system("You are the support agent.").user("Hi").clone();
    let later = [("Hello!", "What is my card?"), ("Let me look.", "Thanks"), ("Welcome.", "One more thing.")];
    let requests =
        [first].into_iter().chain(later.map(|(said, typed)| chat.assistant(said).user(typed).clone()));
    requests.map(|request| request.edited(edits)).collect()
}

#[test]
fn two_customers_who_type_the_same_get_their_own_records_in_any_order() {
    let orders = [
        [0, 1, 0, 1, 0, 1, 0, 1],
        [0, 0, 0, 0, 1, 1, 1, 1],
        [0, 1, 1, 0, 0, 1, 1, 0],
        [0, 0, 1, 1, 1, 0, 0, 1],
    ];
    for (order, dialect) in orders.into_iter().zip(DIALECTS.into_iter().cycle()) {
        for edits in [&[][..], &[Edit::Reminder], &[Edit::Clock]] {
            for desk in Desk::all() {
                let (requests, mut turns) = (dialogue(dialect, edits), [0, 0]);
                for customer in order {
                    let sent = desk.serve(customer, &requests[turns[customer]]);
                    assert!(sent.shows(CARDS[customer]) || (turns[customer] == 2 && !desk.has_sessions));
                    turns[customer] += 1;
                }
            }
        }
    }
}

#[test]
fn a_checkpoint_and_its_narrative_stay_with_their_caller() {
    for mut desk in Desk::all() {
        desk.rig = desk.rig.narrated_by_the_agent(Dialect::Chat);
        // The model repeats whatever it was shown.
        desk.rig.provider.set_summary(pleat_testkit::Summary::Text(format!(
            "{} {}",
            prose(1, 200),
            CARDS[0]
        )));
        let mut chat = opening(Dialect::Chat);
        let requests: Vec<_> =
            [chat.clone()].into_iter().chain((0..16).map(|_| work(&mut chat, 1, 500).clone())).collect();
        assert!(
            requests
                .iter()
                .map(|request| desk.serve(0, request))
                .filter(|sent| sent.report.fold.is_some())
                .count()
                > 0
        );
        desk.rig.provider.set_summary(pleat_testkit::Summary::Text(prose(2, 200)));
        for request in &requests {
            assert!(desk.serve(1, request).shows(CARDS[1]));
        }
    }
}

#[test]
fn one_caller_keeps_its_blocks_and_its_cache_with_or_without_a_session() {
    for desk in Desk::all() {
        let sends: Vec<_> = dialogue(Dialect::Chat, &[])
            .iter()
            .flat_map(|chat| [desk.serve(0, chat), desk.serve(0, chat)])
            .collect();
        assert!(sends.windows(2).all(|pair| pair[1].extends(&pair[0])));
        assert_eq!(desk.rig.engine.archive().list(9).unwrap().len(), 1);
        assert_eq!(
            sends.iter().map(|sent| sent.report.warnings.len()).sum::<usize>(),
            usize::from(!desk.has_sessions)
        );
    }
}

#[test]
fn a_user_has_decisions_search_and_recall_of_their_own_and_can_be_forgotten() {
    struct Greeting;
    impl Provider for Greeting {
        fn name(&self) -> &str {
            "greeting"
        }

        fn provide(&self, turn: &Turn) -> Result<Vec<Block>, ProviderError> {
            Ok(vec![Block::new(BlockKind::Memory, format!("For {:?} in {:?}", turn.user(), turn.session()))])
        }
    }
    let rig = Rig::new(8_000).and(|engine| engine.assembler(Assembler::new().provider(Greeting)));
    let mut chat = opening(Dialect::Chat);
    let of = |user| PrepareOptions::new().user(user).session("s");
    assert!(rig.send_with(&chat, &of("ann")).shows(r#"For Some("ann") in Some("s")"#));
    let folded = rig.send_with(work(&mut chat, 8, 300), &of("ann").force());
    assert!(!rig.send_with(&chat, &of("bob")).report.replayed);
    rig.engine.for_user("ann").conversation("notes", Dialect::Chat).unwrap();

    let (tenant, handle) = (rig.engine.archive(), folded.report.handle.unwrap());
    let [ann, bob] = ["ann", "bob"].map(|user| rig.engine.for_user(user).archive());
    assert!(ann.text(&handle).is_ok() && bob.text(&handle).is_err() && tenant.text(&handle).is_err());
    assert_eq!(tenant.search("output", &SearchOptions::new()).unwrap(), []);
    assert_eq!(
        (tenant.users().unwrap(), bob.users().unwrap()),
        (vec!["ann".to_owned(), "bob".to_owned()], vec!["bob".to_owned()])
    );

    assert!(bob.forget_user("ann").is_err());
    assert_eq!(tenant.forget_user("ann").unwrap().len(), 2);
    assert_eq!((ann.list(9).unwrap().len(), bob.list(9).unwrap().len()), (0, 1));
}
