use serde_json::{Value, json};

use super::*;
use crate::limits::samples::*;

fn findings(changes: Value) -> Vec<StrictFinding> {
    check_strictly(&block(changes), &CheckOptions { now: NOW, known_config_dirs: None, known_profiles: None })
}

fn kinds(changes: Value) -> Vec<String> {
    findings(changes).iter().map(|finding| typed(json!(finding.kind))).collect()
}

fn kinds_of_overrides(overrides: &[Value]) -> Vec<String> {
    kinds(json!({ "overrides": overrides }))
}

fn looser(changes: Value) -> Value {
    let mut change = freeze(changes);
    change["ceiling_five_hour"] = json!(90);
    change
}

#[test]
fn a_plain_freeze_has_no_finding() {
    assert!(kinds_of_overrides(&[freeze(json!({ "pools": ["main"] }))]).is_empty());
}

#[test]
fn an_unknown_pool_is_an_error_and_an_expired_override_a_warning() {
    let found = findings(json!({ "overrides": [freeze(json!({ "pools": ["gone"], "until": AT_NOW }))] }));
    let severities: Vec<_> = found.iter().map(|finding| finding.severity).collect();
    assert_eq!(severities, [FindingSeverity::Warning, FindingSeverity::Error]);
}

#[test]
fn a_closed_seat_is_not_also_unknown() {
    let overrides = [freeze(json!({ "seats": ["lead", "laed"] }))];
    assert_eq!(kinds(json!({ "seats": { "lead": 7 }, "overrides": overrides })), ["invalid_seat", "unknown_seat"]);
}

#[test]
fn an_override_must_select_and_set_something() {
    let change = json!({ "seats": [], "until": IN_AN_HOUR, "decision": "freeze" });
    assert_eq!(kinds_of_overrides(&[change]), ["empty_selector", "empty_override"]);
}

#[test]
fn a_config_dir_must_be_absolute_and_well_encoded() {
    for folder in ["~/.claude", "claude", "/srv/priv\u{fffd}"] {
        assert_eq!(kinds(json!({ "pools": { "a": pool(json!({ "config_dir": folder })) } })), ["invalid_config_dir"]);
    }
}

#[test]
fn a_default_is_shadowed_only_if_every_pool_sets_it() {
    let found = findings(json!({ "defaults": { "ceiling_five_hour": 0, "sonnet_band_points": 5 } }));
    let messages: Vec<_> = found.iter().map(|finding| &finding.message).collect();
    assert_eq!(messages, ["defaults.ceiling_five_hour has no effect, as every pool sets its own"]);
}

#[test]
fn a_profiles_value_is_shadowed_only_if_it_has_another_for_every_pool() {
    let with = |pools: Value| kinds(json!({ "profiles": { "a": { "ceiling_five_hour": 0, "pools": pools } } }));
    let own = json!({ "ceiling_five_hour": 50 });
    assert_eq!(with(json!({ "main": own, "spare": own })), ["shadowed"]);
    assert!(with(json!({ "main": own })).is_empty());
}

#[test]
fn a_freeze_above_a_looser_override_is_shadowed_even_by_a_short_one() {
    let short = looser(json!({ "until": "2030-01-01T10:01:00Z" }));
    assert_eq!(kinds_of_overrides(&[freeze(json!({ "pools": ["main"] })), short]), ["shadowed"]);
}

#[test]
fn a_short_freeze_below_a_looser_override_shadows_nothing() {
    assert!(kinds_of_overrides(&[looser(json!({ "until": "2031-01-01T00:00:00Z" })), freeze(json!({}))]).is_empty());
}

#[test]
fn an_exception_to_a_freeze_shadows_it_only_if_it_names_every_pool() {
    assert!(kinds_of_overrides(&[freeze(json!({})), looser(json!({ "pools": ["main"] }))]).is_empty());
    assert_eq!(kinds_of_overrides(&[freeze(json!({})), looser(json!({ "pools": ["main", "spare"] }))]), ["shadowed"]);
}

#[test]
fn a_lift_can_undo_a_freeze_of_the_ceiling_but_not_of_the_reserve() {
    let with = |change: Value| kinds(json!({ "pools": liftable_pools(), "overrides": [freeze(change)] }));
    assert_eq!(with(json!({})), ["liftable_freeze"]);
    assert!(with(json!({ "reserve_seven_day": 100 })).is_empty());
}
