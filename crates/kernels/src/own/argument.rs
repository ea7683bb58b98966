//! What a descriptor may pass to its kernel.

use std::str::FromStr;

use gemmcrowd_core::{Invalid, invalid, named_enum};
use serde::{Deserialize, Serialize};
use serde_json::Value;

named_enum! {
    /// A part of the call.
    pub(super) enum Named {
        A = "a",
        B = "b",
        C = "c",
        Alpha = "alpha",
        Beta = "beta",
        M = "m",
        N = "n",
        K = "k",
        Lda = "lda",
        Ldb = "ldb",
        Ldc = "ldc",
    }
}

/// Its JSON goes into a family's hash, so that must not change.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub(super) enum Taken {
    Named(Named),
    /// The bits of a 32-bit number, with or without a sign.
    Constant(u32),
    /// A buffer in local memory, with a formula for its size unless the descriptor gives none.
    Local {
        local_bytes: Option<String>,
    },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SizedLocal {
    local_bytes: Value,
}

/// From a name, a number, or the JSON of an object.
impl FromStr for Taken {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        if let Ok(named) = text.parse() {
            Ok(Self::Named(named))
        } else if let Ok(constant) = text.parse().or_else(|_| text.parse().map(i32::cast_unsigned)) {
            Ok(Self::Constant(constant))
        } else if text.eq_ignore_ascii_case("local") {
            Ok(Self::Local { local_bytes: None })
        } else if let Ok(SizedLocal { local_bytes }) = serde_json::from_str(text) {
            Ok(Self::Local { local_bytes: Some(super::formula::text_of(&local_bytes)) })
        } else {
            let names: Vec<_> = Named::ALL.iter().map(|named| named.as_str()).collect();
            Err(invalid!(
                "use one of {}, a whole number of 32 bits, or a local buffer such as {{\"local_bytes\": \"4 * n\"}}",
                names.join(", ")
            ))
        }
    }
}
