//! Blocks, spawns and usage for tests. Each takes the keys to change.

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::admit::Usage;
use super::parse::{ParsedLimits, parse};
use super::resolve::Spawn;

/// 2030-01-01T10:00:00Z.
pub const NOW: f64 = 1_893_492_000_000.0;
pub const MINUTE: f64 = 60_000.0;
pub const AT_NOW: &str = "2030-01-01T10:00:00Z";
pub const IN_AN_HOUR: &str = "2030-01-01T11:00:00Z";

pub fn typed<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

fn changed(mut object: Value, changes: Value) -> Value {
    object.as_object_mut().unwrap().extend(typed::<serde_json::Map<_, _>>(changes));
    object
}

pub fn pool(changes: Value) -> Value {
    changed(json!({ "config_dir": "/srv/claude", "ceiling_five_hour": 80, "reserve_seven_day": 10 }), changes)
}

/// The `pools` of a block whose one pool, `main`, may be lifted to 95.
pub fn liftable_pools() -> Value {
    json!({ "main": pool(json!({ "lift": { "ceiling_five_hour": 95, "ask": "owner" } })) })
}

/// A block with the pools `main` and `spare`.
pub fn block(changes: Value) -> ParsedLimits {
    let pools = json!({ "main": pool(json!({})), "spare": pool(json!({})) });
    parse(typed(changed(json!({ "version": 1, "pools": pools }), changes)))
}

pub fn freeze(changes: Value) -> Value {
    changed(json!({ "ceiling_five_hour": 0, "until": IN_AN_HOUR, "decision": "freeze" }), changes)
}

pub fn grant(changes: Value) -> Value {
    changed(json!({ "pool": "main", "ceiling_five_hour": 90, "until": IN_AN_HOUR, "question": "q1" }), changes)
}

pub fn spawn(changes: Value) -> Spawn {
    typed(changed(json!({ "now": NOW }), changes))
}

/// Usage with a reading taken now.
pub fn usage_at(five_hour: f64, seven_day: f64, changes: Value) -> Usage {
    typed(changed(json!({ "reading": { "fiveHour": five_hour, "sevenDay": seven_day, "at": NOW } }), changes))
}
