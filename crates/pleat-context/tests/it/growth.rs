//! A store stays in proportion to the text that it is given.

use pleat_context::Dialect;
use pleat_testkit::{Edit, code, json, prose};

use crate::support::{Rig, opening};

#[test]
fn many_folds_and_a_clock_in_a_long_prompt_take_less_than_the_items() {
    let (rig, mut chat) = (Rig::new(16_000), opening(Dialect::Messages));
    let (prompt, mut folds) = (prose(0, 3_000), 0);
    for step in 0..400 {
        chat.exchange("bash", json!({"command": format!("cat src/part_{step}.rs")}), code(step, 250));
        if step % 4 == 0 {
            chat.system(format!("It is minute {step}. {prompt}"));
            folds += usize::from(rig.send(&chat.edited(&[Edit::Clock])).report.fold.is_some());
        }
    }
    let conversation = &rig.store.conversations(None, 9).unwrap()[..];
    let [conversation] = conversation else { panic!("{} conversations", conversation.len()) };
    let stored: usize =
        rig.store.documents(&conversation.key, "").unwrap().iter().map(|it| it.bytes.len()).sum();
    assert!(
        folds > 8 && stored < chat.body().len(),
        "{folds} folds took {stored} bytes for {}",
        chat.body().len()
    );
    assert_eq!(rig.engine.archive().verify().unwrap(), []);
}
