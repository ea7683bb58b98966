//! One configuration of a cache, and the check of its `time` against its `times`.

use gemmcrowd_core::{Invalid, invalid};
use serde_json::{Map, Value};

use crate::json::{number, whole_number};

/// Early releases wrote this time for a failure.
const FAILURE_TIME: f64 = 1e20;
/// `time` is the mean of `times`. Beyond this share of it, a difference is more than rounding.
const TOLERANCE: f64 = 0.05;

#[derive(Debug, Clone, PartialEq)]
pub struct Trial {
    /// As in the file: the values, joined by commas.
    pub key: String,
    /// One for each of the cache's parameters.
    pub values: Vec<u32>,
    /// The mean time, finite and positive; `None` if the configuration failed.
    pub time_ms: Option<f64>,
    /// Finite and positive. Empty for a failure, and where the file keeps none.
    pub samples_ms: Vec<f64>,
    /// The work of one call by the file's own rate, if it states one.
    pub operations: Option<f64>,
    /// The file's word for the failure, such as `CompilationFailedConfig`, if it has one.
    pub failure: Option<String>,
}

/// The keys of trials that contradict themselves.
#[derive(Default)]
pub(crate) struct Contradictions {
    /// Their `times` are pairs of zero and a time.
    padded: Vec<String>,
    /// Their `time` is not the mean of their `times`.
    disagreeing: Vec<String>,
}

impl Trial {
    pub(crate) fn read(
        key: &str,
        fields: &Map<String, Value>,
        parameters: &[String],
        contradictions: &mut Contradictions,
    ) -> Result<Self, Invalid> {
        let value_of = |name: &String| {
            let value = fields.get(name).ok_or_else(|| invalid!("{name} is missing"))?;
            whole_number(value).ok_or_else(|| invalid!("{name} is not a whole number from 0 to {}", u32::MAX))
        };
        let values = parameters.iter().map(value_of).collect::<Result<_, _>>()?;
        let mut trial =
            Self { key: key.into(), values, time_ms: None, samples_ms: Vec::new(), operations: None, failure: None };
        match (fields.get("__error__").filter(|error| !error.is_null()), fields.get("time")) {
            (Some(word), _) => trial.failure = word.as_str().map(Into::into),
            (None, Some(Value::String(word))) if word.trim().starts_with(char::is_alphabetic) => {
                trial.failure = Some(word.clone())
            }
            (None, Some(time)) if time.is_null() || number(time).is_some() => {
                if let Some(time_ms) = valid_time(time) {
                    trial.set_times(time_ms, fields.get("times"), contradictions);
                    trial.operations = operations_a_second(fields).map(|rate| rate * time_ms / 1e3);
                }
            }
            (None, Some(_)) => return Err(invalid!("time is neither a number nor a word")),
            (None, None) => return Err(invalid!("time is missing")),
        }
        Ok(trial)
    }

    fn set_times(&mut self, stated_ms: f64, times: Option<&Value>, contradictions: &mut Contradictions) {
        let times = times.and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
        let sample = |time: &Value| match time.as_array().map(Vec::as_slice) {
            Some([zero, time]) if zero.as_f64() == Some(0.0) => valid_time(time),
            _ => valid_time(time),
        };
        self.samples_ms = times.iter().filter_map(sample).collect();
        self.time_ms = Some(stated_ms);
        if self.samples_ms.is_empty() {
            return;
        }
        let mean_ms = self.samples_ms.iter().sum::<f64>() / self.samples_ms.len() as f64;
        if times.iter().any(Value::is_array) {
            self.time_ms = Some(mean_ms);
            contradictions.padded.push(self.key.clone());
        } else if (stated_ms - mean_ms).abs() > TOLERANCE * mean_ms {
            contradictions.disagreeing.push(self.key.clone());
        }
    }
}

impl Contradictions {
    pub(crate) fn warnings(&self) -> impl Iterator<Item = String> {
        let warning = |keys: &[String], what: &str| {
            Some(format!("{what} (entries: {}, the first {:?})", keys.len(), keys.first()?))
        };
        let padded = warning(&self.padded, "`times` holds [0, t] pairs, which halve `time`, so the mean of t is used");
        let disagreeing = warning(&self.disagreeing, "`time` is not the mean of `times`, and is used as it stands");
        padded.into_iter().chain(disagreeing)
    }
}

fn valid_time(value: &Value) -> Option<f64> {
    number(value).filter(|time| *time > 0.0 && *time < FAILURE_TIME)
}

/// Scripts name their own metrics, such as `GFLOP/s`, `GFLOPS` or `tflops`.
fn operations_a_second(fields: &Map<String, Value>) -> Option<f64> {
    fields.iter().find_map(|(name, value)| {
        let unit = match name.replace(['/', '_', ' '], "").to_lowercase().as_str() {
            "mflops" => 1e6,
            "gflops" => 1e9,
            "tflops" => 1e12,
            _ => return None,
        };
        number(value).filter(|rate| rate.is_normal() && *rate > 0.0).map(|rate| rate * unit)
    })
}
