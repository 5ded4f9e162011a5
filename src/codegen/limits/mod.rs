//! The TypeScript types and constants, the zod objects and the JSON Schema, all from the Rust definitions.

mod layout;
mod leaves;
// Tests are built without `src/node/`, so the tape is compiled here for its generator and its own tests.
#[path = "../../node/limits/tape/mod.rs"]
mod tape;
mod zod;

use schemars::generate::SchemaSettings;
use schemars::transform::{RecursiveTransform, Transform};
use schemars::{JsonSchema, Schema};
use serde_json::{Value, json};

use crate::codegen::{declarations, emit};
use crate::limits::admit::{Admission, GateCode, GateRefusal, Headroom};
use crate::limits::check::{LimitsFinding, LimitsFindingKind};
use crate::limits::fault::js_number;
use crate::limits::field::{DEFAULT_HUMAN_USES, Field};
use crate::limits::parse::{GrantsFile, IgnoredEntry, LimitsBlock, ParsedLimits};
use crate::limits::report::input::*;
use crate::limits::report::output::*;
use crate::limits::report::{BOOKKEEPING_REASON, CAP_KINDS};
use crate::limits::resolve::ResolveResult;
use crate::limits::resolved::{LimitLayer, ResolvedLimits};
use crate::limits::sections::*;
use crate::limits::shape::*;
use crate::limits::strict::{FindingSeverity, StrictFinding, StrictFindingKind};

/// The JSON Schema of `T` as the tape reads it: no unknown keys, and no `null` for an absent field.
fn schema_of<T: JsonSchema>() -> Value {
    let mut root = SchemaSettings::draft07().into_generator().into_root_schema_for::<T>();
    RecursiveTransform(|schema: &mut Schema| {
        if let Some(Value::Array(types)) = schema.get("type") {
            schema.insert("type".into(), types[0].clone());
        }
        if let Some([present, absent]) = schema.get("anyOf").and_then(Value::as_array).map(Vec::as_slice)
            && absent["type"] == "null"
        {
            schema.insert("allOf".into(), json!([present]));
            schema.remove("anyOf");
        }
        if schema.get("properties").is_some() {
            schema.insert("additionalProperties".into(), false.into());
        }
        if schema.get("format").is_some_and(|format| format == "double") {
            schema.remove("format");
        }
    })
    .transform(&mut root);
    root.to_value()
}

/// Lets each optional field hold `undefined`, as `z.infer` does.
fn with_undefined(declarations: &str) -> String {
    let widen = |line: &str| match (line.split_once("?: "), line.rsplit_once(',')) {
        (Some((key, _)), Some((field, rest))) if !key.contains(' ') => format!("{field} | undefined,{rest}"),
        _ => line.to_owned(),
    };
    declarations.split_inclusive('\n').map(widen).collect()
}

fn constant(doc: &str, declaration: &str, value: &str) -> String {
    format!("\n/** {doc} */\nexport const {declaration} = Object.freeze({value});\n")
}

fn constants() -> String {
    let (seat_only, layered): (Vec<_>, Vec<_>) = Field::ALL.into_iter().partition(|field| field.is_seat_only());
    let union = |fields: &[Field]| -> String { fields.iter().map(|field| format!(" | \"{}\"", field.key())).collect() };
    let (names, seat_names) = (union(&layered), union(&seat_only));
    let defaults: String = layered
        .iter()
        .map(|field| format!("  {}: {},\n", field.key(), field.default().map_or("null".into(), js_number)))
        .collect();
    let bounds = Field::ALL.map(|field| {
        format!("  {}: Object.freeze({{ min: {}, max: {} }}),\n", field.key(), Field::MIN, js_number(field.max()))
    });
    let (buffer, hours) = (DEFAULT_BUFFER_POINTS.0, DEFAULT_FINISH_HOURS.0);
    [
        format!("\n/** A field that every layer can reach. */\nexport type LayeredField = \"human_uses\"{names};\n"),
        format!("\n/** A field that has a source. */\nexport type ResolvedField = LayeredField{seat_names};\n"),
        "\n/** A section that is ignored when invalid. */\nexport type LimitsSection = \"capacity\" | \"shepherd\" | \"pace\";\n".into(),
        constant(
            "The value of each field that no layer sets.",
            "LIMIT_DEFAULTS: Readonly<Pick<ResolvedLimits, LayeredField>>",
            &format!("{{\n  human_uses: {DEFAULT_HUMAN_USES},\n{defaults}}}"),
        ),
        constant(
            "The range that each resolved number is clamped to.",
            "LIMIT_BOUNDS: Readonly<Record<Exclude<ResolvedField, \"human_uses\">, Readonly<{ min: number; max: number }>>>",
            &format!("{{\n{}}}", bounds.concat()),
        ),
        constant(
            "The values that a pace section leaves out.",
            "PACE_DEFAULTS: Readonly<{ mode: PaceMode; buffer_points: number; finish_hours_before_reset: number }>",
            &format!("{{ mode: {}, buffer_points: {buffer}, finish_hours_before_reset: {hours} }}", json!(DEFAULT_PACE_MODE)),
        ),
        constant("Every `BriefGate`.", "BRIEF_GATES", &format!("{} as const", schema_of::<BriefGate>()["enum"])),
        constant("Every `PaceMode`.", "PACE_MODES", &format!("{} as const", schema_of::<PaceMode>()["enum"])),
    format!(
        "\n/** The reason of a `claimed` refusal that only means the task is already in hand. */\n\
         export const BOOKKEEPING_REASON = {};\n\
         \n/** The kinds of refusal that a limit causes. */\n\
         export const CAP_KINDS: ReadonlySet<string> = new Set({});\n",
        json!(BOOKKEEPING_REASON),
        json!(CAP_KINDS),
    ),
    ]
    .concat()
}

#[test]
#[ignore = "run by `npm run generate`"]
fn limits_types() {
    let types = declarations![
        Limits,
        LimitsDefaults,
        PoolLimits,
        Lift,
        ProfileLimits,
        ProfilePoolLimits,
        SeatLimits,
        BriefGate,
        LimitsOverride,
        Grant,
        CapacityLimits,
        ShepherdLimits,
        SpawnGateLimits,
        ReviewLimits,
        PaceLimits,
        PaceMode,
        ParsedLimits,
        LimitsBlock,
        IgnoredEntry,
        GrantsFile,
        ResolveResult,
        ResolvedLimits,
        LimitLayer,
        LimitsFinding,
        LimitsFindingKind,
        StrictFinding,
        StrictFindingKind,
        FindingSeverity,
        Admission,
        Headroom,
        GateRefusal,
        GateCode,
        ResolvedSetting<f64>,
        SettingSource,
        ResolvedCapacity,
        ResolvedShepherd,
        ResolvedPace,
    ];
    emit("js/generated/limits.ts", &(with_undefined(&types) + &constants()));
}

#[test]
#[ignore = "run by `npm run generate`"]
fn limits_report_types() {
    let inputs = declarations![
        LimitsPlanInput,
        LimitsSeatInput,
        LimitsRole,
        LimitsRefusal,
        LimitsGateReading,
        LimitsBlockerRef,
        LimitsRoleInput,
        LimitsPrStatus,
        LimitsPoolInput,
        LimitsPoolReading,
        LimitsWorktreesInput,
        LimitsShepherdInput,
        LimitsShepherdRun,
        LimitsLedger,
        LimitsClaim,
        LimitsStaleness,
    ];
    let outputs = declarations![
        LimitsReport,
        SeatReport,
        LimitsBinding,
        RoleReport,
        LedgerOnlyClaim,
        PoolReport,
        RefusalKindReport,
        RefusalBlocker,
        SupplyReport,
        WorktreesReport,
        ContradictionReport,
        ShepherdReport,
    ];
    let types = with_undefined(&(inputs.replace("Array<", "ReadonlyArray<") + &outputs));
    emit("js/generated/limits-report.ts", &types);
}

#[test]
#[ignore = "run by `npm run generate`"]
fn limits_json_schema() {
    emit("limits.schema.json", &format!("{:#}\n", schema_of::<Limits>()));
}

/// The same source twice, so that `import` builds the objects with zod's ES module and `require` with its CommonJS one.
#[test]
#[ignore = "run by `npm run generate`"]
fn limits_zod_objects() {
    let mut module = zod::Module::default();
    module.export("liftSchema", schema_of::<Lift>());
    module.export("poolSchema", schema_of::<PoolLimits>());
    module.export("profileSchema", schema_of::<ProfileLimits>());
    module.export("seatSchema", schema_of::<SeatLimits>());
    module.export("overrideSchema", schema_of::<LimitsOverride>());
    module.export("capacitySchema", schema_of::<CapacityLimits>());
    module.export("shepherdSchema", schema_of::<ShepherdLimits>());
    module.export("paceSchema", schema_of::<PaceLimits>());
    module.export("limitsSchema", schema_of::<Limits>());
    module.export("grantSchema", schema_of::<Grant>());
    module.export("limitsBindingSchema", schema_of::<LimitsBinding>());
    module.export("seatReportSchema", schema_of::<SeatReport>());
    module.export("shepherdReportSchema", schema_of::<ShepherdReport>());
    module.export("limitsReportSchema", schema_of::<LimitsReport>());
    let source = module.source();
    emit("js/generated/limits-schemas.ts", &source);
    emit("js/generated/limits-schemas.mts", &source);
}
