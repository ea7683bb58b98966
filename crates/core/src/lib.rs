//! The words that every part of gemmcrowd shares. Internal: it changes without notice.
//!
//! Nothing here touches a device, the network, a clock or a disk.

mod campaign;
mod config;
mod device;
pub mod import;
pub mod lenient;
pub mod limits;
mod measurement;
pub mod observation;
mod origin;
mod problem;
pub mod protocol;
pub mod ranking;
mod space;
mod speeds;
pub mod statistics;
mod stored;
pub mod text;

pub use campaign::{Campaign, Method, Strategy};
pub use config::{Config, check_parameters};
pub use device::{DeviceKind, DeviceRecord, ModelKey, Probed, Reported, Stack, Vendor};
pub use measurement::{
    Clock, Evidence, Failure, FailureKind, KernelShare, Measurement, Outcome, Purpose, SearchExtent, Timed,
};
pub use origin::{CLBLAST, HASH_DIGITS, OWN_PREFIX, Origin};
pub use problem::{
    BatchSize, ElementType, Extent, FieldSource, Operand, PerOperand, Precision, Problem, ProblemFields, ProblemSet,
    Sizes, Transpose, Transposes,
};
pub use space::{Added, Addition, Parameter, Region, Space};
pub use speeds::Speeds;
pub use stored::format_of;
pub use text::plain;

/// Input that cannot be used, as one sentence for the person who gave it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(pub String);

/// Builds an [`Invalid`] from a format string.
#[macro_export]
macro_rules! invalid {
    ($($message:tt)*) => { $crate::Invalid(format!($($message)*)) };
}

/// Declares an enum whose variants have one spelling in JSON, in SQL and on the command line.
#[macro_export]
macro_rules! named_enum {
    ($(#[$meta:meta])* $vis:vis enum $name:ident { $($(#[$doc:meta])* $variant:ident = $text:tt,)+ }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        $vis enum $name { $($(#[$doc])* #[serde(rename = $text)] $variant,)+ }

        impl $name {
            $vis const ALL: &[Self] = &[$(Self::$variant),+];

            $vis fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $text,)+ }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::Invalid;

            fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
                Self::ALL.iter().copied()
                    .find(|variant| variant.as_str().eq_ignore_ascii_case(text.trim()))
                    .ok_or_else(|| $crate::invalid!("{text:?} is not one of {}", [$($text),+].join(", ")))
            }
        }
    };
}
