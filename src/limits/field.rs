//! The numbers that layers set. Each is one row of [`number_fields`], and everything else about it is derived.

use serde::{Serialize, Serializer};

use super::value::Nullable;

/// Hands the table of numbers to another macro, after that macro's own arguments.
///
/// A row gives the key, its [`Field`], and in brackets the resolved type, the default and the upper bound. Its group
/// says where it may be written:
/// - `required`: any layer, and every pool must set it.
/// - `caps`: any layer, and an override may take it away with `null`.
/// - `optional`: any layer.
/// - `defaults_only` and `seat_only`: there alone.
macro_rules! number_fields {
    ($then:ident! $arguments:tt) => {
        $then! {
            $arguments
            required {
                /// The percentage of the five-hour window at which new work stops. Clamped to 0 to 100.
                ceiling_five_hour as CeilingFiveHour (f64 = 100.0, max 100.0)
                /// The percentage of the seven-day window to leave unspent. Clamped to 0 to 100.
                reserve_seven_day as ReserveSevenDay (f64 = 0.0, max 100.0)
            }
            caps {
                /// The seven-day points that one day may spend. Deprecated in favour of `pace`.
                per_day_points as PerDayPoints (Nullable<f64> = Nullable(None), max f64::INFINITY)
            }
            optional {
                /// The width, in points, of the band before a limit in which work moves to a cheaper model.
                sonnet_band_points as SonnetBandPoints (f64 = 10.0, max f64::INFINITY)
                /// The seven-day points that one dispatch is expected to spend.
                dispatch_seven_day_points as DispatchSevenDayPoints (f64 = 2.0, max f64::INFINITY)
                /// The five-hour points that one dispatch is expected to spend.
                dispatch_five_hour_points as DispatchFiveHourPoints (f64 = 10.0, max f64::INFINITY)
                /// The five-hour points that a pool needs in hand to be picked.
                pick_margin_five_hour as PickMarginFiveHour (f64 = 0.0, max f64::INFINITY)
            }
            defaults_only {
                /// The five-hour ceiling while a person is present. Clamped to 0 to 100.
                present_ceiling_five_hour as PresentCeilingFiveHour (f64 = 70.0, max 100.0)
                /// How recent, in minutes, their last activity must be for them to count as present.
                present_within_minutes as PresentWithinMinutes (f64 = 15.0, max f64::INFINITY)
            }
            seat_only {
                /// The seven-day points that one run of the seat may spend. Deprecated in favour of `pace`.
                per_run_points as PerRunPoints (Nullable<f64> = Nullable(None), max f64::INFINITY)
            }
        }
    };
}
pub(super) use number_fields;

macro_rules! field_enum {
    ({} $($group:ident {
        $($(#[$doc:meta])* $key:ident as $field:ident ($type:ty = $default:expr, max $max:expr))+
    })+) => {
        /// A number that limits resolve to. Its lower bound is always 0.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Field {
            $($($field,)+)+
        }

        impl Field {
            pub const ALL: [Self; [$($(Self::$field,)+)+].len()] = [$($(Self::$field,)+)+];

            pub fn key(self) -> &'static str {
                match self {
                    $($(Self::$field => stringify!($key),)+)+
                }
            }

            pub fn max(self) -> f64 {
                match self {
                    $($(Self::$field => $max,)+)+
                }
            }

            /// `None` means no cap.
            #[cfg(test)]
            pub fn default(self) -> Option<f64> {
                match self {
                    $($(Self::$field => <$type as Number>::get(&$default),)+)+
                }
            }

            #[cfg(test)]
            pub fn is_seat_only(self) -> bool {
                match self {
                    $($(Self::$field => stringify!($group) == "seat_only",)+)+
                }
            }
        }
    };
}

number_fields!(field_enum! {});

pub const DEFAULT_HUMAN_USES: bool = false;

impl Field {
    pub const MIN: f64 = 0.0;

    /// The bound that `value` lies beyond, if any.
    pub fn bound_passed(self, value: f64) -> Option<f64> {
        if value < Self::MIN {
            Some(Self::MIN)
        } else if value > self.max() {
            Some(self.max())
        } else {
            None
        }
    }
}

impl Serialize for Field {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.key())
    }
}

/// A field that an entry sets. `None` is a written `null`, which takes the cap away.
pub type Written = (Field, Option<f64>);

/// The type of a field: a plain number, or a cap that may be `None`.
pub trait Number {
    fn get(&self) -> Option<f64>;
    fn set(&mut self, value: Option<f64>);
}

impl Number for f64 {
    fn get(&self) -> Option<f64> {
        Some(*self)
    }

    /// Only a cap can be taken away.
    fn set(&mut self, value: Option<f64>) {
        *self = value.unwrap_or(*self);
    }
}

impl Number for Nullable<f64> {
    fn get(&self) -> Option<f64> {
        self.0
    }

    fn set(&mut self, value: Option<f64>) {
        self.0 = value;
    }
}
