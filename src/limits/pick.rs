//! Chooses the pool that pays for a dispatch.

use serde::Serialize;

use super::admit::{Admission, Gate, GateCode, GateRefusal, Usage, describe_limit, describe_points};
use super::field::Field;
use super::parse::ParsedLimits;
use super::resolve::Spawn;
use super::value::{Map, Str};

#[derive(Serialize)]
pub struct PoolChoice {
    pub picked: Option<Admission>,
    /// Each pool that could not have been picked.
    pub refused: Map<GateRefusal>,
}

impl PoolChoice {
    pub fn none_of(candidates: &[(Str, Usage)], refusal: &GateRefusal) -> Self {
        let refused = candidates.iter().map(|(pool, _)| (pool.clone(), refusal.clone()));
        Self { picked: None, refused: Map(refused.collect()) }
    }
}

/// Of the candidates that are open with their margin in hand, the first with the most seven-day headroom.
pub fn pick_pool(parsed: &ParsedLimits, spawn: &Spawn, candidates: &[(Str, Usage)]) -> PoolChoice {
    let gate = match Gate::new(parsed, spawn) {
        Ok(gate) => gate,
        Err(refusal) => return PoolChoice::none_of(candidates, &refusal),
    };
    let mut choice = PoolChoice { picked: None, refused: Map::default() };
    for (pool, usage) in candidates {
        match gate.admit(pool, usage).and_then(with_margin) {
            Ok(open) => {
                if choice.picked.as_ref().is_none_or(|best| open.headroom.seven_day > best.headroom.seven_day) {
                    choice.picked = Some(open);
                }
            }
            Err(refusal) => choice.refused.0.push((pool.clone(), refusal)),
        }
    }
    choice
}

fn with_margin(open: Admission) -> Result<Admission, GateRefusal> {
    let Admission { limits, headroom, .. } = &open;
    if headroom.five_hour >= limits.pick_margin_five_hour {
        return Ok(open);
    }
    let (in_hand, limit) = (describe_points(headroom.five_hour), describe_limit(limits, Field::PickMarginFiveHour));
    Err(GateCode::Margin.because(format!("pool {} has {in_hand} five-hour points in hand; {limit}", limits.pool)))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::limits::samples::{block, freeze, pool, spawn, usage_at};

    /// The pool picked and the codes of those refused, given the five-hour and seven-day use of `main` and `spare`.
    fn pick(changes: Value, main: [f64; 2], spare: [f64; 2]) -> (Option<String>, Vec<GateCode>) {
        let candidates = [("main", main), ("spare", spare)]
            .map(|(name, [five_hour, seven_day])| (name.into(), usage_at(five_hour, seven_day, json!({}))));
        let PoolChoice { picked, refused } = pick_pool(&block(changes), &spawn(json!({})), &candidates);
        (picked.map(|open| open.limits.pool.to_string()), refused.iter().map(|(_, refusal)| refusal.code).collect())
    }

    #[test]
    fn the_most_seven_day_headroom_wins() {
        assert_eq!(pick(json!({}), [0.0, 50.0], [70.0, 49.0]), (Some("spare".into()), vec![]));
    }

    #[test]
    fn headroom_counts_from_each_pools_own_reserve() {
        let pools = json!({ "main": pool(json!({ "reserve_seven_day": 60 })), "spare": pool(json!({})) });
        assert_eq!(pick(json!({ "pools": pools }), [0.0, 10.0], [0.0, 50.0]).0.unwrap(), "spare");
    }

    #[test]
    fn a_tie_goes_to_the_first() {
        assert_eq!(pick(json!({}), [70.0, 50.0], [0.0, 50.0]).0.unwrap(), "main");
    }

    #[test]
    fn a_closed_pool_is_passed_over() {
        assert_eq!(pick(json!({}), [80.0, 0.0], [0.0, 50.0]), (Some("spare".into()), vec![GateCode::FiveHour]));
    }

    #[test]
    fn exactly_the_margin_is_enough() {
        let margin = json!({ "defaults": { "pick_margin_five_hour": 20 } });
        assert_eq!(pick(margin, [61.0, 0.0], [60.0, 50.0]), (Some("spare".into()), vec![GateCode::Margin]));
    }

    #[test]
    fn a_slip_in_an_override_refuses_every_pool() {
        let slip = json!({ "overrides": [freeze(json!({ "pools": ["mian"] }))] });
        assert_eq!(pick(slip, [0.0; 2], [0.0; 2]), (None, vec![GateCode::Config; 2]));
    }
}
