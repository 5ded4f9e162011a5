use serde_json::{Value, json};

use super::GateCode::*;
use super::*;
use crate::limits::samples::*;

fn verdict(changes: Value, usage: &Usage) -> Result<Admission, GateRefusal> {
    admit(&block(changes), &"main".into(), &spawn(json!({ "seat": "lead" })), usage)
}

/// `None` is an open gate.
fn code(changes: Value, usage: Usage) -> Option<GateCode> {
    verdict(changes, &usage).err().map(|refusal| refusal.code)
}

fn idle(changes: Value) -> Usage {
    usage_at(0.0, 0.0, changes)
}

fn code_under(change: Value) -> Option<GateCode> {
    code(json!({ "overrides": [change] }), idle(json!({})))
}

fn code_of_reading(reading: Value) -> Option<GateCode> {
    code(json!({}), idle(json!({ "reading": reading })))
}

#[test]
fn headroom_is_what_is_left_after_charging() {
    let open = verdict(json!({}), &usage_at(30.0, 40.0, json!({ "started": 2 }))).unwrap();
    assert_eq!((open.headroom, open.in_band), (Headroom { five_hour: 30.0, seven_day: 46.0 }, false));
}

#[test]
fn the_ceiling_itself_is_closed() {
    assert_eq!(code(json!({}), usage_at(79.9, 0.0, json!({}))), None);
    assert_eq!(code(json!({}), usage_at(80.0, 0.0, json!({}))), Some(FiveHour));
}

#[test]
fn the_reserve_is_kept() {
    assert_eq!(code(json!({}), usage_at(0.0, 89.9, json!({}))), None);
    assert_eq!(code(json!({}), usage_at(0.0, 88.0, json!({ "started": 1 }))), Some(SevenDay));
}

#[test]
fn a_reason_names_the_figures_and_the_layer() {
    assert_eq!(
        verdict(json!({}), &usage_at(75.0, 95.0, json!({ "started": 1 }))).unwrap_err().reason,
        "pool main has used 85% (75, plus 10 for 1 started) of five hours; ceiling_five_hour is 80, set by the pool"
    );
}

#[test]
fn either_window_can_be_in_the_band() {
    let in_band = |five, seven| verdict(json!({}), &usage_at(five, seven, json!({}))).unwrap().in_band;
    assert_eq!([in_band(70.0, 0.0), in_band(0.0, 80.0), in_band(69.0, 79.0)], [true, true, false]);
}

#[test]
fn a_reading_needs_both_figures_and_a_time() {
    assert_eq!(code(json!({}), Usage::default()), Some(NoReading));
    assert_eq!(code_of_reading(json!({ "fiveHour": 1, "at": NOW })), Some(NoReading));
    assert_eq!(code_of_reading(json!({ "fiveHour": 1, "sevenDay": 1, "at": "now" })), Some(NoReading));
}

#[test]
fn a_negative_figure_or_count_buys_no_room() {
    assert_eq!(code(json!({}), usage_at(-1.0, 0.0, json!({}))), Some(NoReading));
    assert_eq!(code(json!({}), usage_at(85.0, 0.0, json!({ "started": -1 }))), Some(NoReading));
}

#[test]
fn a_reading_is_fresh_from_a_minute_ahead_to_fifteen_behind() {
    let aged = |age: f64| code_of_reading(json!({ "fiveHour": 1, "sevenDay": 1, "at": NOW - age }));
    assert_eq!([aged(15.0 * MINUTE), aged(-MINUTE)], [None; 2]);
    assert_eq!([aged(15.0 * MINUTE + 1.0), aged(-MINUTE - 1.0)], [Some(NoReading); 2]);
}

#[test]
fn a_person_counts_as_present_until_shown_to_be_away() {
    let at_75 = |usage: Value| code(json!({ "defaults": { "human_uses": true } }), usage_at(75.0, 0.0, usage));
    assert_eq!(at_75(json!({})), Some(FiveHour));
    assert_eq!(at_75(json!({ "humanActiveAt": "long ago" })), Some(FiveHour));
    assert_eq!(at_75(json!({ "humanActiveAt": NOW - 15.0 * MINUTE + 1.0 })), Some(FiveHour));
    assert_eq!(at_75(json!({ "humanActiveAt": NOW - 15.0 * MINUTE })), None);
}

#[test]
fn a_present_person_never_raises_the_ceiling() {
    let changes = json!({ "defaults": { "human_uses": true, "present_ceiling_five_hour": 99 } });
    assert_eq!(code(changes, usage_at(85.0, 0.0, json!({}))), Some(FiveHour));
}

#[test]
fn a_cap_needs_its_figure_and_charges_what_has_started() {
    let capped = |usage: Value| code(json!({ "defaults": { "per_day_points": 9 } }), idle(usage));
    assert_eq!(capped(json!({})), Some(PerDay));
    assert_eq!(capped(json!({ "spentToday": 7 })), None);
    assert_eq!(capped(json!({ "spentToday": 7, "started": 1 })), Some(PerDay));
}

#[test]
fn the_cap_on_a_run_comes_before_the_cap_on_a_day() {
    let seats = json!({ "seats": { "lead": { "per_run_points": 4, "per_day_points": 9 } } });
    assert_eq!(code(seats, idle(json!({ "spentThisRun": 4, "spentToday": 9 }))), Some(PerRun));
}

#[test]
fn a_freeze_closes_an_unused_pool() {
    assert_eq!(code_under(freeze(json!({}))), Some(FiveHour));
}

#[test]
fn a_slip_in_a_live_override_closes_the_gate() {
    for slip in [json!({ "until": "2030" }), json!({ "pools": ["mian"] }), json!({ "seats": ["x"] })] {
        assert_eq!(code_under(freeze(slip)), Some(Config));
    }
    assert_eq!(code_under(freeze(json!({ "profiles": [] }))), Some(Config));
    assert_eq!(code_under(json!({ "until": IN_AN_HOUR, "decision": "freeze" })), Some(Config));
}

#[test]
fn a_slip_in_an_override_that_has_ended_does_not() {
    assert_eq!(code_under(freeze(json!({ "pools": ["gone"], "seats": [], "until": AT_NOW }))), None);
}

#[test]
fn a_repeated_key_closes_the_gate() {
    let parsed = ParsedLimits { repeated_keys: Some(vec!["overrides".into()]), ..block(json!({})) };
    assert_eq!(admit(&parsed, &"main".into(), &spawn(json!({})), &idle(json!({}))).unwrap_err().code, Config);
}

#[test]
fn a_malformed_pool_closes_only_itself() {
    assert_eq!(code(json!({ "pools": { "main": 7 } }), Usage::default()), Some(Closed));
    assert_eq!(code(json!({ "pools": { "main": pool(json!({})), "spare": 7 } }), idle(json!({}))), None);
}

#[test]
fn a_grant_must_end_within_the_readings_window() {
    let with_reset_in = |minutes: f64| {
        let reading = json!({ "fiveHour": 85, "sevenDay": 0, "at": NOW, "resetsAt": NOW + minutes * MINUTE });
        let who = spawn(json!({ "grants": [grant(json!({}))], "answeredQuestions": ["q1"] }));
        let parsed = block(json!({ "pools": liftable_pools() }));
        admit(&parsed, &"main".into(), &who, &idle(json!({ "reading": reading }))).is_ok()
    };
    assert_eq!([with_reset_in(60.0), with_reset_in(59.0)], [true, false]);
}
