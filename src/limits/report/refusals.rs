//! What one seat's refusals add up to.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};

use super::input::{LimitsRefusal, LimitsSeatInput};
use super::output::{BlockerStatus, LimitsBinding, PlanBlocked, RefusalBlocker, RefusalKindReport, Tally};
use super::tally;
use crate::limits::value::{Count, Nullable, PositiveCount};
use crate::text;

/// The reason of a `claimed` refusal that only means the task is already in hand.
pub const BOOKKEEPING_REASON: &str = "held in the burndown claim ledger";
/// The kinds of refusal that a limit causes.
pub const CAP_KINDS: [&str; 4] = ["role-cap", "worktrees", "slots", "budget"];

const KINDS_WITH_BLOCKERS: [&str; 2] = ["file-overlap", "open-pr"];
const MAX_BLOCKERS: usize = 5;

pub struct Refusals<'a> {
    seat: &'a LimitsSeatInput,
    /// The first refusal of each task, and all that name no task, bookkeeping aside.
    counted: Vec<&'a LimitsRefusal>,
    pub bookkeeping: usize,
}

impl<'a> Refusals<'a> {
    pub fn of(seat: &'a LimitsSeatInput) -> Self {
        let mut seen = HashSet::new();
        let (bookkeeping, counted): (Vec<_>, Vec<_>) = seat
            .refusals
            .iter()
            .filter(|refusal| refusal.task.as_ref().is_none_or(|task| seen.insert((&refusal.initiative, task))))
            .partition(|refusal| refusal.kind == "claimed" && refusal.reason == BOOKKEEPING_REASON);
        Self { seat, counted, bookkeeping: bookkeeping.len() }
    }

    pub fn counted_of(&self, kind: &str) -> impl Iterator<Item = &&'a LimitsRefusal> {
        self.counted.iter().filter(move |refusal| refusal.kind == kind)
    }

    fn mix(&self) -> Tally {
        tally(self.counted.iter().map(|refusal| &*refusal.kind))
    }

    pub fn binding(&self) -> LimitsBinding {
        let mut by_a_limit = self.seat.refusals.iter().filter(|refusal| CAP_KINDS.contains(&&*refusal.kind));
        match by_a_limit.find_map(|refusal| Some((refusal, refusal.gate.as_ref()?))) {
            Some((refusal, gate)) => LimitsBinding::Lever {
                refusal: refusal.kind.clone(),
                initiative: refusal.initiative.clone(),
                task: refusal.task.clone(),
                lever: gate.lever.clone(),
                value: Nullable(gate.value),
                reading: Nullable(gate.reading),
                headroom: Nullable(gate.headroom),
                source: gate.source.clone(),
            },
            None => LimitsBinding::Supply { ready: Count(self.seat.supply.ready), mix: self.mix() },
        }
    }

    pub fn by_kind(&self) -> IndexMap<String, RefusalKindReport> {
        let report = |(kind, count): (String, Count)| {
            let blockers = if KINDS_WITH_BLOCKERS.contains(&&*kind) { self.blockers(&kind) } else { Vec::new() };
            (kind, RefusalKindReport { count, blockers })
        };
        self.mix().into_iter().map(report).collect()
    }

    pub fn plan_blocked(&self) -> PlanBlocked {
        let mut dead = tally(self.counted_of("plan-blocked").map(|refusal| {
            let class = text::trim(refusal.reason.split_once(':').map_or(&refusal.reason, |(class, _)| class));
            if class.is_empty() { "unexplained" } else { class }
        }));
        PlanBlocked { dep_blocked: dead.shift_remove("dep-blocked").unwrap_or(Count(0.0)), dead }
    }

    fn blockers(&self, kind: &str) -> Vec<RefusalBlocker> {
        let mut named: Vec<(f64, &LimitsRefusal)> = (self.seat.refusals.iter())
            .filter(|refusal| refusal.kind == kind)
            .filter_map(|refusal| Some((blocking_pr(refusal)?, refusal)))
            .collect();
        // Both sorts are stable, so a group keeps its order and equal groups stay in order of number.
        named.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut groups: Vec<_> = named.chunk_by(|a, b| a.0 == b.0).collect();
        groups.sort_by_key(|group| std::cmp::Reverse(group.len()));
        groups.into_iter().take(MAX_BLOCKERS).map(|group| self.blocker(group)).collect()
    }

    fn blocker(&self, group: &[(f64, &LimitsRefusal)]) -> RefusalBlocker {
        let (pr, first) = group[0];
        let distinct = |describe: fn(&LimitsRefusal) -> Option<String>| {
            group.iter().filter_map(|(_, refusal)| describe(refusal)).collect::<IndexSet<_>>().into_iter().collect()
        };
        let known = self.seat.prs.iter().flatten().find(|known| known.pr == pr);
        RefusalBlocker {
            pr: PositiveCount(pr),
            repo: first
                .blocker
                .as_ref()
                .filter(|blocker| blocker.pr.is_some())
                .and_then(|blocker| blocker.repo.clone()),
            refusals: group.len().into(),
            slices: distinct(slice_label),
            files: distinct(touched_file),
            status: known.map_or(BlockerStatus::Unknown, |known| known.status),
        }
    }
}

fn blocking_pr(refusal: &LimitsRefusal) -> Option<f64> {
    refusal.blocker.as_ref().and_then(|blocker| blocker.pr).or_else(|| {
        let (digits, rest) = leading_pr(&refusal.reason)?;
        let runs_into_a_word = rest.starts_with(|next: char| next.is_ascii_alphabetic() || next == '_');
        digits.parse().ok().filter(|_| !runs_into_a_word)
    })
}

/// The digits of a reason that opens with `#<digits>`, and what follows them.
fn leading_pr(reason: &str) -> Option<(&str, &str)> {
    let after_mark = reason.strip_prefix('#')?;
    let count = after_mark.bytes().take_while(u8::is_ascii_digit).count();
    (count > 0).then(|| after_mark.split_at(count))
}

fn slice_label(refusal: &LimitsRefusal) -> Option<String> {
    let task = refusal.task.as_ref()?;
    Some(refusal.slice.as_ref().map_or_else(|| task.clone(), |slice| format!("{task} {slice}")))
}

fn touched_file(refusal: &LimitsRefusal) -> Option<String> {
    let file = leading_pr(&refusal.reason)?.1.strip_prefix(" touches ")?;
    (!file.is_empty() && !file.contains(['\n', '\r', '\u{2028}', '\u{2029}'])).then(|| file.to_owned())
}
