//! Numbers as scripts and people write them in JSON: bare or in quotes.

use serde_json::Value;

pub(crate) fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())
}

/// Python scripts also give whole numbers as `True` or `8.0`.
pub(crate) fn whole_number(value: &Value) -> Option<u32> {
    let exact = |number: f64| (f64::from(number as u32) == number).then_some(number as u32);
    value.as_bool().map(u32::from).or_else(|| exact(number(value)?))
}
