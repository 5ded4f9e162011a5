use serde_json::{Value, json};

use super::*;
use crate::limits::samples::*;

fn resolved(changes: Value, who: Value) -> Result<ResolvedLimits, String> {
    resolve(&block(changes), &"main".into(), &spawn(who), None).map_err(|why| why.to_string())
}

fn ceiling(changes: Value, who: Value) -> (f64, LimitLayer) {
    let limits = resolved(changes, who).unwrap();
    (limits.ceiling_five_hour, limits.source(Field::CeilingFiveHour))
}

fn ceiling_under(change: Value, who: Value) -> f64 {
    ceiling(json!({ "overrides": [freeze(change)] }), who).0
}

fn ceiling_granted(change: Value) -> f64 {
    ceiling(json!({ "pools": liftable_pools() }), json!({ "grants": [grant(change)], "answeredQuestions": ["q1"] })).0
}

#[test]
fn a_field_that_no_layer_sets_comes_from_the_code() {
    let limits = resolved(json!({}), json!({})).unwrap();
    assert_eq!((limits.dispatch_five_hour_points, limits.per_day_points), (10.0, Nullable(None)));
    assert_eq!(limits.source(Field::DispatchFiveHourPoints), LimitLayer::Code);
}

#[test]
fn a_pool_beats_the_defaults() {
    assert_eq!(ceiling(json!({ "defaults": { "ceiling_five_hour": 5 } }), json!({})), (80.0, LimitLayer::Pool));
}

#[test]
fn a_profiles_entry_for_this_pool_beats_the_profile() {
    let on = |pool: &str| {
        let profile = json!({ "ceiling_five_hour": 60, "pools": { pool: { "ceiling_five_hour": 50 } } });
        ceiling(json!({ "profiles": { "reviewer": profile } }), json!({ "profile": "reviewer" }))
    };
    assert_eq!([on("main"), on("spare")], [(50.0, LimitLayer::ProfilePool), (60.0, LimitLayer::Profile)]);
}

#[test]
fn an_override_of_another_pool_changes_nothing() {
    assert_eq!(ceiling_under(json!({ "pools": ["spare"] }), json!({})), 80.0);
    assert_eq!(ceiling_under(json!({ "pools": ["spare", "main"] }), json!({})), 0.0);
}

#[test]
fn an_empty_selector_matches_nothing() {
    assert_eq!(ceiling_under(json!({ "pools": [] }), json!({})), 80.0);
}

#[test]
fn a_selector_never_matches_a_spawn_without_that_name() {
    assert_eq!(ceiling_under(json!({ "seats": ["lead"] }), json!({})), 80.0);
    assert_eq!(ceiling_under(json!({ "seats": ["lead"] }), json!({ "seat": "lead" })), 0.0);
}

#[test]
fn an_override_has_ended_at_its_until() {
    assert_eq!(ceiling_under(json!({ "until": AT_NOW }), json!({})), 80.0);
    assert_eq!(ceiling_under(json!({ "until": AT_NOW }), json!({ "now": NOW - 1.0 })), 0.0);
}

#[test]
fn the_later_override_wins_and_a_decision_is_listed_once() {
    let overrides = json!([freeze(json!({})), freeze(json!({ "ceiling_five_hour": 30 }))]);
    let limits = resolved(json!({ "overrides": overrides }), json!({})).unwrap();
    assert_eq!((limits.ceiling_five_hour, limits.applied), (30.0, vec!["override:freeze".into()]));
}

#[test]
fn a_grant_never_passes_the_lift() {
    assert_eq!([ceiling_granted(json!({})), ceiling_granted(json!({ "ceiling_five_hour": 99 }))], [90.0, 95.0]);
}

#[test]
fn a_grant_for_another_pool_or_an_unanswered_question_changes_nothing() {
    assert_eq!(ceiling_granted(json!({ "pool": "spare" })), 80.0);
    assert_eq!(ceiling_granted(json!({ "question": "q2" })), 80.0);
}

#[test]
fn a_grant_lasts_five_hours_at_most() {
    assert_eq!(ceiling_granted(json!({ "until": "2030-01-01T15:00:00Z" })), 90.0);
    assert_eq!(ceiling_granted(json!({ "until": "2030-01-01T15:00:00.001Z" })), 80.0);
}

#[test]
fn a_pool_without_a_lift_takes_no_grant() {
    assert_eq!(ceiling(json!({}), json!({ "grants": [grant(json!({}))], "answeredQuestions": ["q1"] })).0, 80.0);
}

#[test]
fn a_number_is_pulled_into_its_bounds() {
    let pools = json!({ "main": pool(json!({ "ceiling_five_hour": 150, "reserve_seven_day": -1 })) });
    let limits = resolved(json!({ "pools": pools }), json!({})).unwrap();
    assert_eq!((limits.ceiling_five_hour, limits.reserve_seven_day), (100.0, 0.0));
    assert_eq!(limits.clamped, [Field::CeilingFiveHour, Field::ReserveSevenDay]);
}

#[test]
fn a_seat_tightens_but_never_loosens() {
    let per_day = |seats_own: f64| {
        let changes = json!({ "defaults": { "per_day_points": 9 }, "seats": { "a": { "per_day_points": seats_own } } });
        resolved(changes, json!({ "seat": "a" })).unwrap().per_day_points.0
    };
    assert_eq!([per_day(4.0), per_day(20.0), per_day(-3.0)], [Some(4.0), Some(9.0), Some(0.0)]);
}

#[test]
fn a_malformed_profile_closes_only_the_spawns_that_name_it() {
    let changes = json!({ "profiles": { "reviewer": 7 } });
    let reason = resolved(changes.clone(), json!({ "profile": "reviewer" })).unwrap_err();
    assert!(reason.starts_with("profile reviewer is malformed: "));
    assert!(resolved(changes, json!({ "profile": "planner" })).is_ok());
}

#[test]
fn an_unknown_pool_or_an_invalid_now_is_closed() {
    assert_eq!(resolved(json!({ "pools": {} }), json!({})).unwrap_err(), "pool main has no limits");
    assert_eq!(resolved(json!({}), json!({ "now": "today" })).unwrap_err(), "now is not a valid Date");
}
