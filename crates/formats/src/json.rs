//! JSON as scripts and people write it, with numbers bare or in quotes.

use gemmcrowd_core::{Invalid, invalid};
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

/// An error names the key at which it arose.
pub(crate) fn parse<'a, T: Deserialize<'a>>(json: &'a [u8]) -> Result<T, Invalid> {
    let mut deserializer = serde_json::Deserializer::from_slice(json);
    let parsed = serde_path_to_error::deserialize(&mut deserializer).map_err(|error| invalid!("{error}"))?;
    deserializer.end().map_err(|error| invalid!("{error}: each file must stay a file of its own"))?;
    Ok(parsed)
}

/// The same for a part of a file. Its lines do not count from the file's start, so an error names none.
pub(crate) fn parse_part<'a, T: Deserialize<'a>>(part: &'a RawValue) -> Result<T, Invalid> {
    parse(part.get().as_bytes()).map_err(|Invalid(reason)| match reason.rsplit_once(" at line ") {
        Some((cause, _)) => Invalid(cause.into()),
        None => Invalid(reason),
    })
}

pub(crate) fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())
}

/// Python scripts also give whole numbers as `True` or `8.0`.
pub(crate) fn whole_number(value: &Value) -> Option<u32> {
    let exact = |number: f64| (f64::from(number as u32) == number).then_some(number as u32);
    value.as_bool().map(u32::from).or_else(|| exact(number(value)?))
}
