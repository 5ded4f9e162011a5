//! The numbers that layers set, with their defaults and bounds.

use serde::{Serialize, Serializer};

macro_rules! fields {
    ($($field:ident $key:literal: default $default:expr, max $max:expr;)+) => {
        /// A number that limits resolve to. Its lower bound is always 0.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Field {
            $($field,)+
        }

        impl Field {
            pub const ALL: [Self; [$($key),+].len()] = [$(Self::$field),+];

            pub fn key(self) -> &'static str {
                match self {
                    $(Self::$field => $key,)+
                }
            }

            /// `None` means no cap.
            pub fn default(self) -> Option<f64> {
                match self {
                    $(Self::$field => $default,)+
                }
            }

            pub fn max(self) -> f64 {
                match self {
                    $(Self::$field => $max,)+
                }
            }
        }
    };
}

fields! {
    CeilingFiveHour "ceiling_five_hour": default Some(100.0), max 100.0;
    ReserveSevenDay "reserve_seven_day": default Some(0.0), max 100.0;
    PerDayPoints "per_day_points": default None, max f64::INFINITY;
    SonnetBandPoints "sonnet_band_points": default Some(10.0), max f64::INFINITY;
    DispatchSevenDayPoints "dispatch_seven_day_points": default Some(2.0), max f64::INFINITY;
    DispatchFiveHourPoints "dispatch_five_hour_points": default Some(10.0), max f64::INFINITY;
    PickMarginFiveHour "pick_margin_five_hour": default Some(0.0), max f64::INFINITY;
    PresentCeilingFiveHour "present_ceiling_five_hour": default Some(70.0), max 100.0;
    PresentWithinMinutes "present_within_minutes": default Some(15.0), max f64::INFINITY;
    PerRunPoints "per_run_points": default None, max f64::INFINITY;
}

pub const DEFAULT_HUMAN_USES: bool = false;

impl Field {
    pub const MIN: f64 = 0.0;

    /// The bound that `value` lies beyond, if any.
    pub fn bound_passed(self, value: f64) -> Option<f64> {
        if value < Self::MIN { Some(Self::MIN) } else { (value > self.max()).then(|| self.max()) }
    }
}

impl Serialize for Field {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.key())
    }
}

/// A field that an entry sets. `None` is a written `null`, which takes the cap away.
pub type Written = (Field, Option<f64>);
