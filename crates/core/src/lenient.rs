//! Values as people write them in JSON and TOML.

use std::str::FromStr;

use serde_json::Value;

use crate::{Invalid, invalid, limits};

/// Names what people leave around a file when they copy it from a page.
pub fn check_start(text: &str) -> Result<(), Invalid> {
    match text.trim_start().starts_with(['/', '`']) {
        true => {
            Err(invalid!("it begins with a // comment or a ``` fence, which neither TOML nor JSON has: delete that"))
        }
        false => Ok(()),
    }
}

/// One value or none.
pub fn single<T: FromStr<Err: std::fmt::Display>>(key: &str, value: &Value) -> Result<Option<T>, Invalid> {
    let mut values = list(key, value)?;
    if values.len() > 1 { Err(invalid!("{key} takes one value")) } else { Ok(values.pop()) }
}

/// A value, an array, or a string with commas as on the command line.
pub fn list<T: FromStr<Err: std::fmt::Display>>(key: &str, value: &Value) -> Result<Vec<T>, Invalid> {
    let parse = |text: &str| text.parse().map_err(|error| invalid!("{key} = {text:?}: {error}"));
    match value {
        Value::Null => Ok(Vec::new()),
        Value::Array(items) => items.iter().try_fold(Vec::new(), |mut all, item| {
            all.extend(list(key, item)?);
            // Ranges expand, so a short file could otherwise ask for a very long list.
            if all.len() > limits::PROBLEMS {
                Err(invalid!("{key} lists more than {} values", limits::PROBLEMS))
            } else {
                Ok(all)
            }
        }),
        Value::String(text) => {
            text.split([',', ';']).map(str::trim).filter(|item| !item.is_empty()).map(parse).collect()
        }
        Value::Bool(flag) => Ok(vec![parse(&u8::from(*flag).to_string())?]),
        // Spreadsheets and Python write whole numbers as 2.0.
        Value::Number(number) => Ok(vec![parse(number.to_string().trim_end_matches(".0"))?]),
        other => Ok(vec![parse(&other.to_string())?]),
    }
}
