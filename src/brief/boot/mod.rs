//! The boot packet: what an agent needs to start a task, within a token budget.

mod checkout;
mod sections;
mod types;

pub use checkout::Checkout;
use sections::{Draft, Drafter};
#[cfg(test)]
pub use types::ReadinessFacts;
pub use types::{Amount, BootPacket, BootPacketInput, BootSection, BootSectionId, GitState, TaskCard};
use types::{BootPacketOptions, Omission};

use super::lines::utf16_length;
use crate::text::Text;

pub const DEFAULT_BUDGET: f64 = 6000.0;
pub const UNITS_PER_TOKEN: usize = 4;
pub const DEFAULT_PRIORITY: [BootSectionId; 5] = {
    use BootSectionId::*;
    [Git, Task, Plan, TouchPoints, Readiness]
};

/// The caller's callbacks. Whatever they fail with is passed on as it is.
pub trait Readers {
    type Error;

    fn read_file(&self, path: &Text) -> Result<Option<Text>, Self::Error>;
    fn exists(&self, path: &Text) -> Result<bool, Self::Error>;
    fn git_state(&self, task_id: &Text) -> Result<Option<GitState>, Self::Error>;
    fn read_task(&self, task_id: &Text) -> Result<Option<TaskCard>, Self::Error>;
    fn count_tokens(&self, text: &Text) -> Result<f64, Self::Error>;
}

pub fn estimate_tokens(text: &Text) -> f64 {
    utf16_length(text.as_bytes()).div_ceil(UNITS_PER_TOKEN) as f64
}

fn default_cap(id: BootSectionId) -> f64 {
    match id {
        BootSectionId::Git | BootSectionId::Readiness => 600.0,
        BootSectionId::Task => 800.0,
        BootSectionId::Plan => 1500.0,
        BootSectionId::TouchPoints => 2500.0,
    }
}

pub fn boot_packet<R: Readers>(mut input: BootPacketInput, readers: &R) -> Result<BootPacket, R::Error> {
    let BootPacketOptions { budget, caps, priority, max_touch_points } = input.options.take().unwrap_or_default();
    let heading = [b"# Boot packet for ", input.task.id.as_bytes()].concat();
    let drafter = Drafter::new(input, max_touch_points.map(|most| most.0 as usize), readers)?;

    let (mut sections, mut omitted) = (Vec::new(), Vec::new());
    for &id in priority.as_deref().unwrap_or(&DEFAULT_PRIORITY) {
        let cap = caps.as_ref().and_then(|caps| *caps.get(&id)?).map_or(default_cap(id), |cap| cap.0);
        match drafter.draft(id)? {
            Some(draft) => sections.push(fit(id, draft, cap, readers)?),
            None => omitted.push(Omission { id, reason: drafter.why_missing(id) }),
        }
    }

    let budget = budget.map_or(DEFAULT_BUDGET, |budget| budget.0);
    let missing = omitted.len();
    loop {
        let parts = [&heading[..]].into_iter().chain(sections.iter().map(|section| section.text.as_bytes()));
        let text = Text::from_wtf8(parts.collect::<Vec<_>>().join(&b"\n\n"[..]));
        let tokens = readers.count_tokens(&text)?;
        match sections.pop_if(|_| tokens > budget) {
            Some(last) => omitted.insert(missing, Omission { id: last.id, reason: "dropped to fit the budget".into() }),
            None => return Ok(BootPacket { text, tokens, sections, omitted }),
        }
    }
}

/// The section with as many of its pieces as its cap allows.
fn fit<R: Readers>(id: BootSectionId, draft: Draft, cap: f64, readers: &R) -> Result<BootSection, R::Error> {
    let notice = format!("\n[truncated to fit {} tokens]", ryu_js::Buffer::new().format(cap));
    let all = draft.piece_count();
    let keeping = |pieces: usize| {
        let truncated = pieces < all;
        let ending = if truncated { notice.as_bytes() } else { b"" };
        let text = Text::from_wtf8([b"## ", draft.title.as_bytes(), b"\n", &draft.body(pieces), ending].concat());
        Ok(BootSection { id, title: draft.title.clone(), tokens: readers.count_tokens(&text)?, text, truncated })
    };
    let is_over = |section: &BootSection| section.tokens > cap;

    let whole = keeping(all)?;
    if !is_over(&whole) {
        return Ok(whole);
    }
    // Doubling before halving keeps the counted text near the cap's size, however long the section is.
    let (mut fitting, mut too_many) = (0, all);
    while fitting + 1 < too_many {
        let pieces = (fitting * 2 + 1).min(fitting.midpoint(too_many));
        if is_over(&keeping(pieces)?) { too_many = pieces } else { fitting = pieces }
    }
    keeping(fitting)
}
