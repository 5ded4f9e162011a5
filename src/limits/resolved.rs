//! The limits that resolving gives, with the layer that set each.

use serde::Serialize;
use serde::ser::SerializeStruct;

use super::field::{DEFAULT_HUMAN_USES, Field, Number, Written, number_fields};
use super::shape::{Lift, PoolLimits};
use super::value::{Name, Nullable, PositiveCount, Str};

macro_rules! resolved_limits {
    ({} $($group:ident {
        $($(#[$doc:meta])* $key:ident as $field:ident ($type:ty = $default:expr, max $max:expr))+
    })+) => {
        /// The limits for one pool, profile and seat at one moment, each within its bounds. A `null` cap is no cap.
        #[derive(Debug, Serialize)]
        #[cfg_attr(test, derive(ts_rs::TS))]
        pub struct ResolvedLimits {
            /// Whether a person also works on the account.
            pub human_uses: bool,
            $($($(#[$doc])* pub $key: $type,)+)+
            /// The pool's name.
            pub pool: Str,
            /// The account's Claude config folder.
            pub config_dir: Name,
            /// The pool's lift as written, or `null`.
            pub lift: Nullable<Lift>,
            /// The profile to use instead inside the cheaper-model band, or `null`.
            pub band_fallback: Nullable<Name>,
            /// The size of the profile's context window, or `null`.
            pub context_tokens: Nullable<PositiveCount>,
            /// The layer that set each field.
            #[cfg_attr(test, ts(type = "Record<ResolvedField, LimitLayer>"))]
            pub sources: Sources,
            /// `override:<decision>` and `grant:<question>` for each one that set a field, even if a later layer set it again.
            #[cfg_attr(test, ts(type = "string[]"))]
            pub applied: Vec<Str>,
            /// The fields that were pulled into their bounds.
            #[cfg_attr(test, ts(type = "ResolvedField[]"))]
            pub clamped: Vec<Field>,
        }

        impl ResolvedLimits {
            /// A pool's limits before any layer has set a field.
            pub(super) fn from_code(name: &Str, pool: &PoolLimits) -> Self {
                Self {
                    human_uses: DEFAULT_HUMAN_USES,
                    $($($key: $default,)+)+
                    pool: name.clone(),
                    config_dir: pool.config_dir.clone(),
                    lift: Nullable(pool.lift),
                    band_fallback: Nullable(None),
                    context_tokens: Nullable(None),
                    sources: Sources { human_uses: LimitLayer::Code, numbers: [LimitLayer::Code; Field::ALL.len()] },
                    applied: Vec::new(),
                    clamped: Vec::new(),
                }
            }

            /// `None` means no cap.
            pub fn number(&self, field: Field) -> Option<f64> {
                match field {
                    $($(Field::$field => self.$key.get(),)+)+
                }
            }

            fn set_number(&mut self, field: Field, value: Option<f64>) {
                match field {
                    $($(Field::$field => self.$key.set(value),)+)+
                }
            }
        }
    };
}

number_fields!(resolved_limits! {});

impl ResolvedLimits {
    pub fn source(&self, field: Field) -> LimitLayer {
        self.sources.numbers[field as usize]
    }

    pub(super) fn set(&mut self, layer: LimitLayer, written: impl IntoIterator<Item = Written>) {
        written.into_iter().for_each(|(field, value)| {
            self.set_number(field, value);
            self.sources.numbers[field as usize] = layer;
        });
    }

    pub(super) fn set_human_uses(&mut self, layer: LimitLayer, written: Option<bool>) {
        if let Some(human_uses) = written {
            self.human_uses = human_uses;
            self.sources.human_uses = layer;
        }
    }

    pub(super) fn clamp(&mut self) {
        for field in Field::ALL {
            if let Some(bound) = self.number(field).and_then(|value| field.bound_passed(value)) {
                self.set_number(field, Some(bound));
                self.clamped.push(field);
            }
        }
    }
}

/// Where a value came from. A later layer wins.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum LimitLayer {
    Code,
    Defaults,
    Pool,
    Profile,
    ProfilePool,
    Override,
    Grant,
    Seat,
}

#[derive(Debug)]
pub struct Sources {
    human_uses: LimitLayer,
    numbers: [LimitLayer; Field::ALL.len()],
}

impl Serialize for Sources {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut sources = serializer.serialize_struct("Sources", 1 + self.numbers.len())?;
        sources.serialize_field("human_uses", &self.human_uses)?;
        for (field, layer) in Field::ALL.iter().zip(&self.numbers) {
            sources.serialize_field(field.key(), layer)?;
        }
        sources.end()
    }
}
