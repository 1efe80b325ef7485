//! The standing state: modes, work in the background, tools to load again, the approved plan and the todo list.

use super::{SectionInputs, SectionText};
use crate::checkpoint::ledger::plan::PlanStep;
use crate::checkpoint::ledger::standing::Mode;
use crate::checkpoint::write::page::{Page, Room};

const PREFACE: &str = "What was in force or under way at this checkpoint.";

pub(super) fn write(inputs: &SectionInputs<'_>, room: &mut Room<'_>) -> SectionText {
    let standing = &inputs.ledger.standing;
    SectionText::framed(room, "standing-state", PREFACE, |room| {
        let mut section = SectionText::default();
        standing.modes.iter().for_each(|it| mode(&mut section, room, it));

        let background = standing
            .background
            .iter()
            .zip(0..)
            .map(|(work, age)| (format!("{}: {}", work.id, work.task), age));
        let title = "Started in the background and not reported as finished, by id:";
        let missing = room
            .within(room.left() / 2, |room| section.add_list(room, title, &background.collect::<Vec<_>>()));
        section.omit(missing, "background task");

        if !standing.loaded_tools.is_empty() {
            let tools = standing.loaded_tools.join(", ");
            let page = Page::of_line(&format!(
                "These tools' definitions were folded away, so load them again before calling them: {tools}"
            ));
            section.add_or_omit(room.take(&page).then_some(page), "the tools to load again");
        }

        let steps: Vec<_> = inputs
            .ledger
            .plan
            .steps()
            .iter()
            .map(|step| (step_line(step), u64::from(!step.is_done())))
            .collect();
        let mut todo_list = SectionText::default();
        let share = if standing.approved_plan.is_some() { room.left() / 3 } else { room.left() };
        let missing = room.within(share, |room| todo_list.add_list(room, "Latest todo list:", &steps));
        if let Some(plan) = &standing.approved_plan {
            let title = format!("The plan that the user approved after message {}:", plan.after_message);
            let hint = inputs.layout.hint(plan.handle.as_ref());
            let fitted = room.fit(&plan.text, &hint, |text| Page::of_line(&title).fenced("plan", text));
            section.add_fitted(fitted, "the approved plan");
        }
        section.add(&todo_list.page);
        section.omit(missing, "plan step");
        section
    })
}

fn mode(section: &mut SectionText, room: &mut Room<'_>, Mode { name, is_in_force, notice }: &Mode) {
    let page = Page::of_line(&format!("{name} {}.", if *is_in_force { "is active" } else { "has ended" }));
    section.add_or_omit(room.take(&page).then_some(page), "a mode");
    if notice.bytes() > 0 {
        let fitted = room.within(room.left().scaled(0.7), |room| {
            room.fit(notice, "", |text| Page::default().fenced("client", text))
        });
        section.add_fitted(fitted, "a mode's notice");
    }
}

fn step_line(step: &PlanStep) -> String {
    match (step.id.as_str(), step.status.as_str()) {
        (_, "") => step.text.clone(),
        ("", status) => format!("[{status}] {}", step.text),
        (id, status) => format!("[{status}] #{id} {}", step.text),
    }
}
