//! The limits report: from one planning pass and the claim ledger, what holds each seat back.

pub mod input;
pub mod output;
mod refusals;

use std::collections::{HashMap, HashSet};

use input::{
    LimitsClaim, LimitsLedger, LimitsPlanInput, LimitsPoolInput, LimitsPoolReading, LimitsRole, LimitsRoleInput,
    LimitsSeatInput, LimitsShepherdInput, LimitsWorktreesInput,
};
use output::{
    AgedReading, ContradictionReport, Contradictions, HandReserve, HeldRun, LedgerOnlyClaim, LimitsReport, Percentiles,
    PoolReport, RepoWorktrees, Reviews, RoleReport, RoleReports, SeatReport, ShepherdReport, SupplyReport, Tally,
    WorktreesReport,
};
use refusals::Refusals;
#[cfg(test)]
pub use refusals::{BOOKKEEPING_REASON, CAP_KINDS};

use super::value::{Amount, Count, Nullable, VersionOne, Whole};

/// The moment of the report, and how to place a reading's time against it.
pub struct Clock<'a> {
    pub iso: String,
    pub epoch_ms: f64,
    /// JavaScript's `Date.parse`.
    pub parse: &'a dyn Fn(&str) -> Option<f64>,
}

pub fn report(plan: &LimitsPlanInput, ledger: &LimitsLedger, clock: &Clock) -> LimitsReport {
    let live_agents = plan.live_agents.iter().map(String::as_str).collect();
    let mut open_claims: HashMap<&str, Vec<&LimitsClaim>> = HashMap::new();
    for claim in ledger.claims.iter().filter(|claim| claim.phase != "done") {
        if let Some(seat) = &claim.seat {
            open_claims.entry(seat).or_default().push(claim);
        }
    }
    let seats = plan.seats.iter().map(|seat| {
        let open = open_claims.get(&*seat.seat).map_or(&[][..], Vec::as_slice);
        let claims = Claims { open, live_agents: &live_agents, stamped: plan.dispositions_stamped };
        (seat.seat.clone(), seat_report(seat, &claims, clock))
    });
    LimitsReport {
        v: VersionOne(1.0),
        at: clock.iso.clone(),
        seats: seats.collect(),
        shepherd: Nullable(plan.shepherd.as_ref().map(shepherd_report)),
    }
}

fn seat_report(seat: &LimitsSeatInput, claims: &Claims, clock: &Clock) -> SeatReport {
    let refusals = Refusals::of(seat);
    SeatReport {
        binding: refusals.binding(),
        roles: RoleReports {
            implementers: claims.role_report(LimitsRole::Implementers, &seat.roles.implementers),
            reviewers: claims.role_report(LimitsRole::Reviewers, &seat.roles.reviewers),
            planners: claims.role_report(LimitsRole::Planners, &seat.roles.planners),
        },
        pools: seat.pools.iter().map(|pool| pool_report(pool, clock)).collect(),
        refusals: refusals.by_kind(),
        plan_blocked: refusals.plan_blocked(),
        supply: SupplyReport {
            ready: Count(seat.supply.ready),
            waiting: Count(seat.supply.waiting),
            seeded: refusals.bookkeeping.into(),
            ready_age_minutes: percentiles(seat.supply.ready_ages_minutes.clone()),
            out_of_scope: refusals.counted_of("out-of-scope").count().into(),
        },
        worktrees: worktrees_report(&seat.worktrees),
        contradictions: claims.contradictions(),
    }
}

/// One seat's unfinished claims.
struct Claims<'a> {
    open: &'a [&'a LimitsClaim],
    live_agents: &'a HashSet<&'a str>,
    stamped: bool,
}

impl Claims<'_> {
    fn is_live(&self, claim: &LimitsClaim) -> bool {
        is_spawning(claim)
            || claim.respawn
            || claim.agent_name.as_deref().is_some_and(|name| self.live_agents.contains(name))
    }

    fn disposition(&self, claim: &LimitsClaim) -> Nullable<String> {
        Nullable(claim.disposition.clone().filter(|_| self.stamped))
    }

    fn role_report(&self, role: LimitsRole, input: &LimitsRoleInput) -> RoleReport {
        let (live, ledger_only): (Vec<&LimitsClaim>, Vec<_>) =
            self.open.iter().filter(|claim| role_of(claim) == Some(role)).partition(|claim| self.is_live(claim));
        let hand_reserve = |reserve| HandReserve { reserve: Count(reserve), remaining: Whole(reserve - input.hand) };
        RoleReport {
            cap: Count(input.cap),
            used: Count(input.used),
            live: live.len().into(),
            spawning: live.iter().filter(|claim| is_spawning(claim)).count().into(),
            hand: Count(input.hand),
            ledger: (live.len() + ledger_only.len()).into(),
            hand_reserve: Nullable(input.hand_reserve.map(hand_reserve)),
            ledger_only: ledger_only.into_iter().map(|claim| self.ledger_only(claim)).collect(),
        }
    }

    fn ledger_only(&self, claim: &LimitsClaim) -> LedgerOnlyClaim {
        LedgerOnlyClaim {
            initiative: claim.initiative.clone(),
            task: claim.task_id.clone(),
            slice: claim.slice.clone(),
            phase: claim.phase.clone(),
            agent_name: claim.agent_name.clone(),
            stale: Nullable(claim.stale.as_ref().map(|stale| stale.class.clone())),
            disposition: self.disposition(claim),
        }
    }

    fn contradictions(&self) -> Contradictions {
        let contradiction = |claim: &&LimitsClaim| {
            claim.stale.as_ref().map(|stale| ContradictionReport {
                initiative: claim.initiative.clone(),
                task: claim.task_id.clone(),
                slice: claim.slice.clone(),
                class: stale.class.clone(),
                proposed: stale.proposed.clone(),
                since: stale.since.clone(),
                disposition: self.disposition(claim),
            })
        };
        let items: Vec<_> = self.open.iter().filter_map(contradiction).collect();
        let undisposed = items.iter().filter(|item| item.disposition.0.is_none()).count();
        Contradictions { items, undisposed: Nullable(self.stamped.then_some(undisposed.into())) }
    }
}

fn is_spawning(claim: &LimitsClaim) -> bool {
    claim.phase == "spawning"
}

fn role_of(claim: &LimitsClaim) -> Option<LimitsRole> {
    match if is_spawning(claim) { claim.next_phase.as_deref()? } else { &claim.phase } {
        "implementing" => Some(LimitsRole::Implementers),
        "reviewing" => Some(LimitsRole::Reviewers),
        "planning" => Some(LimitsRole::Planners),
        _ => None,
    }
}

fn pool_report(pool: &LimitsPoolInput, clock: &Clock) -> PoolReport {
    let aged = |reading: &LimitsPoolReading| {
        let minutes = (clock.epoch_ms - (clock.parse)(reading.read_at.as_ref()?)?) / 60_000.0;
        Some(AgedReading {
            value: reading.value,
            age_minutes: Amount(if minutes > 0.0 { minutes.round() } else { 0.0 }),
        })
    };
    PoolReport {
        pool: pool.pool.clone(),
        five_hour: Nullable(pool.five_hour.as_ref().and_then(aged)),
        seven_day: Nullable(pool.seven_day.as_ref().and_then(aged)),
        band: Nullable(pool.band.clone()),
        pace: Nullable(pool.pace),
        reserve: Nullable(pool.reserve.clone()),
    }
}

/// By nearest rank.
fn percentiles(mut samples: Vec<f64>) -> Percentiles {
    samples.sort_by(f64::total_cmp);
    let at =
        |percent: usize| Nullable((percent * samples.len()).div_ceil(100).checked_sub(1).map(|rank| samples[rank]));
    Percentiles { p50: at(50), p90: at(90) }
}

fn worktrees_report(input: &LimitsWorktreesInput) -> WorktreesReport {
    let per_repo_per_seat = Nullable(input.per_repo_per_seat.map(Count));
    let repos = input
        .active
        .iter()
        .map(|(repo, &active)| (repo.clone(), RepoWorktrees { active: Count(active), per_repo_per_seat }));
    WorktreesReport {
        repos: repos.collect(),
        ceiling: Nullable(input.total_ceiling.map(|total| Whole(total - input.left_free.unwrap_or(0.0)))),
        budget: Nullable(input.budget.map(Count)),
    }
}

fn shepherd_report(input: &LimitsShepherdInput) -> ShepherdReport {
    if let Some(error) = &input.error {
        return ShepherdReport::Unread { error: error.clone() };
    }
    let runs = &input.runs;
    let held = runs.iter().filter_map(|run| Some(HeldRun { run: run.id.clone(), reason: run.hold_reason.clone()? }));
    ShepherdReport::Read {
        runs: tally(runs.iter().map(|run| &*run.phase)),
        held: held.collect(),
        reviews: Reviews {
            in_flight: runs.iter().filter(|run| run.review_in_flight == Some(true)).count().into(),
            max_concurrent: Nullable(input.max_concurrent.map(Count)),
        },
    }
}

fn tally<'a>(labels: impl Iterator<Item = &'a str>) -> Tally {
    let mut counts = Tally::new();
    for label in labels {
        counts.entry(label.to_owned()).or_insert(Count(0.0)).0 += 1.0;
    }
    counts
}
