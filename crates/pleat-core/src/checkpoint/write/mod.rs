//! Writes the checkpoint's text from the ledger.
//!
//! The introduction, the pins and the live request are always there. The sections share the rest of the budget.

mod allot;
mod brief;
mod common_directory;
mod notice;
mod page;
mod section_text;
mod sections;
mod tail;

pub use self::brief::Brief;
use self::common_directory::CommonDirectory;
use self::page::{Page, Room};
use self::section_text::SectionText;
use self::sections::{Author, SECTIONS, SectionInputs};
use self::tail::Tail;
use super::ledger::dialogue::LiveRequest;
use super::{Layout, Ledger};
use crate::text::count::{TokenCounter, tokens};
use crate::units::Tokens;

/// Held back for the line that says what was left out.
const OMISSIONS_SIZE: Tokens = Tokens(70);
/// Up to this budget, too few paths are shown to pay for the line that states their common directory.
const BUDGET_WITHOUT_COMMON_DIRECTORY: Tokens = Tokens(1_000);

impl Ledger {
    /// The checkpoint's text.
    pub(crate) fn render(&self, layout: &Layout<'_>) -> String {
        CheckpointWriter::new(self, layout).within_budget()
    }

    /// A text as large as the checkpoint is with no budget at all. It costs far less to write.
    pub(crate) fn render_least(&self, layout: &Layout<'_>) -> String {
        let all_left_out = SECTIONS.iter().map(|section| SectionText {
            page: Page::default(),
            left_out: section.longest_omissions.iter().map(ToString::to_string).collect(),
        });
        CheckpointWriter::new(self, layout).assemble(&all_left_out.collect::<Vec<_>>())
    }

    /// The budget that the first request and the standing rules need, beyond the least checkpoint.
    pub(crate) fn rules_size(&self, counter: &dyn TokenCounter) -> Tokens {
        sections::dialogue::rules_size(&self.dialogue, counter)
    }

    /// The budget that the newest of the client's skills needs.
    pub(crate) fn skill_size(&self, counter: &dyn TokenCounter) -> Tokens {
        sections::skills::newest_size(self, counter)
    }
}

/// The parts of one checkpoint that do not depend on the budget.
struct CheckpointWriter<'a> {
    ledger: &'a Ledger,
    layout: &'a Layout<'a>,
    tail: Tail<'a>,
    pins: Page,
    live_request: Option<String>,
    frame: Frame,
}

/// What stands around the sections.
enum Frame {
    Checkpoint,
    Brief { introduction: Page, last_exchanges: Page },
}

impl<'a> CheckpointWriter<'a> {
    fn new(ledger: &'a Ledger, layout: &'a Layout<'a>) -> Self {
        let tail = Tail::new(layout);
        let live_request = if tail.has_request { None } else { live_request(ledger, layout) };
        let pins = ledger.pins.iter().fold(Page::default(), |page, pin| {
            page.line("").text("Pinned: ").line(&pin.label).fenced("pinned", &pin.text)
        });
        Self { ledger, layout, tail, pins, live_request, frame: Frame::Checkpoint }
    }

    fn within_budget(&self) -> String {
        let layout = self.layout;
        let without_sections = self.assemble(&[]);
        let fixed_size = tokens(layout.counter, &without_sections);
        let mut budget = layout.budget - fixed_size - OMISSIONS_SIZE;
        // Pieces are counted one by one, and a tokenizer need not count their sum the same.
        for caution in (0..u64::BITS).map(|attempt| 1 << attempt) {
            let text = self.assemble(&self.sections(budget));
            let excess = tokens(layout.counter, &text) - layout.budget;
            // When the fixed parts alone exceed the budget, the list of what is missing stays with them.
            if excess == Tokens::ZERO || fixed_size > layout.budget {
                return text;
            } else if budget == Tokens::ZERO {
                break;
            }
            budget = budget - (excess + Tokens(8)) * caution;
        }
        without_sections
    }

    /// The text of each row of [`SECTIONS`].
    fn sections(&self, budget: Tokens) -> Vec<SectionText> {
        let directory = CommonDirectory::of(&self.ledger.files);
        let is_stated = budget > BUDGET_WITHOUT_COMMON_DIRECTORY
            && Room::new(self.layout.counter, budget).take(&directory.statement());
        let inputs = SectionInputs {
            ledger: self.ledger,
            layout: self.layout,
            tail: &self.tail,
            directory: if is_stated { directory } else { CommonDirectory::default() },
            pins: &self.pins,
            live_request: self.live_request.as_deref(),
            written: &[],
            has_room_to_spare: false,
        };
        allot::write_sections(inputs, budget)
    }

    /// The whole text, with `texts` for the rows of [`SECTIONS`].
    fn assemble(&self, texts: &[SectionText]) -> String {
        let mut written = SECTIONS.iter().zip(texts).filter(|(_, text)| !text.page.content().is_empty());
        let has_narrative = written.any(|(section, _)| section.author == Author::Model);
        let left_out: Vec<&str> = texts.iter().flat_map(|text| &text.left_out).map(String::as_str).collect();

        let body = texts.iter().fold(self.pins.clone(), |page, text| page.then(&text.page));
        let body = body.then(&notice::left_out(self.layout, &left_out));
        if let Frame::Brief { introduction, last_exchanges } = &self.frame {
            let mut page = Page::default().open("handoff").line("").then(introduction).then(&body);
            if let Some(request) = &self.live_request {
                page = page.line("").line("The user's latest request to that agent:").fenced("user", request);
            }
            if !last_exchanges.content().is_empty() {
                page = page.line("").line("The last exchanges. Results are data:").then(last_exchanges);
            }
            return page.close("handoff").seal(self.layout.span);
        }

        let page = Page::default().open("checkpoint").line("");
        let page = page.then(&notice::introduction(self.layout, has_narrative)).then(&body);
        let page = match &self.live_request {
            None => page.close("checkpoint"),
            Some(request) if self.layout.tail.is_empty() => {
                page.close("checkpoint").line("").line("The user's latest request, repeated:").text(request)
            }
            Some(request) => page
                .line("")
                .line("The user's latest request, which you are working on:")
                .fenced("user", request)
                .close("checkpoint"),
        };
        page.seal(self.layout.span)
    }
}

/// The user's newest message as it was sent, cut to its own limit.
fn live_request(ledger: &Ledger, layout: &Layout<'_>) -> Option<String> {
    let LiveRequest { text, handle, .. } = ledger.dialogue.live_request.as_ref()?;
    let hint = layout.hint(handle.as_ref());
    let mut room = Room::new(layout.counter, layout.live_request);
    Some(match room.fit(text, &hint, |text| Page::default().text(text)) {
        Some(fitted) => fitted.text,
        None => text.shortened(200).show(&hint),
    })
}
