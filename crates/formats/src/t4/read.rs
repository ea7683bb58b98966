//! T4 results, as other tuners write them and as we do.

use gemmcrowd_core::{DeviceRecord, Invalid, Problem, invalid, limits};
use serde::Deserialize;
use serde_json::{Map, Value, json, value::RawValue};

use crate::{
    clblast::Parameters,
    json::{self, number, whole_number},
    kernel_tuner::{self, Cache, Contradictions, Trial},
};

pub(crate) enum Results {
    Ours(Box<Ours>),
    /// Another tuner's say what a cache of Kernel Tuner says, or less.
    Others(Cache),
}

/// What `export` wrote.
pub(crate) struct Ours {
    pub device: DeviceRecord,
    pub problem: Problem,
    pub timed: Vec<Timed>,
    /// How many results have no checked time.
    pub untimed: usize,
}

pub(crate) struct Timed {
    pub family: String,
    pub parameters: Parameters,
    pub median_ms: f64,
}

#[derive(Deserialize)]
#[serde(expecting = "T4 results")]
struct File<'a> {
    #[serde(default)]
    metadata: Value,
    /// Parsed one by one, because a tree of the whole file takes many times its size.
    #[serde(borrow)]
    results: Vec<&'a RawValue>,
}

#[derive(Deserialize)]
struct Entry {
    configuration: Map<String, Value>,
    #[serde(default)]
    times: Value,
    invalidity: Invalidity,
    #[serde(default)]
    correctness: Value,
    measurements: Option<Vec<Figure>>,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Invalidity {
    is_correct: bool,
}

impl TryFrom<String> for Invalidity {
    type Error = Invalid;

    fn try_from(word: String) -> Result<Self, Invalid> {
        match word.trim().to_lowercase().as_str() {
            "correct" => Ok(Self { is_correct: true }),
            "compile" | "runtime" | "constraints" | "correctness" | "timeout" => Ok(Self { is_correct: false }),
            _ => Err(invalid!("{word:?} is neither \"correct\" nor one of T4's failures, such as \"runtime\"")),
        }
    }
}

#[derive(Deserialize)]
struct Figure {
    name: String,
    #[serde(default)]
    value: Value,
    unit: Option<String>,
}

pub(crate) fn read(text: String) -> Result<Results, Invalid> {
    let mut json = text.into_bytes();
    // Kernel Tuner writes Python's `NaN` here too.
    kernel_tuner::text::repair(&mut json);
    let file: File = json::parse(&json)?;
    if file.metadata["device"].is_object() && file.metadata["problem"].is_object() {
        file.ours().map(Box::new).map(Results::Ours)
    } else {
        file.others().map(Results::Others)
    }
}

/// The milliseconds in a unit of time. Kernel Tuner has long spelt them with one l.
fn milliseconds_in(unit: &str) -> Result<f64, Invalid> {
    match unit.trim().to_lowercase().as_str() {
        "s" | "seconds" => Ok(1e3),
        "ms" | "milliseconds" | "miliseconds" => Ok(1.0),
        "us" | "µs" | "microseconds" => Ok(1e-3),
        "ns" | "nanoseconds" => Ok(1e-6),
        _ => Err(invalid!("{unit:?} is no unit of time: use s, ms, us or ns")),
    }
}

fn non_blank(text: Option<&str>) -> Option<&str> {
    text.map(str::trim).filter(|text| !text.is_empty())
}

impl File<'_> {
    fn each_entry(&self, mut each: impl FnMut(usize, Entry) -> Result<(), Invalid>) -> Result<(), Invalid> {
        self.results.iter().enumerate().try_for_each(|(index, entry)| {
            let taken = json::parse_part(entry).and_then(|entry| each(index, entry));
            taken.map_err(|error| invalid!("results[{index}]: {error}"))
        })
    }

    fn text(&self, key: &str) -> Option<&str> {
        non_blank(self.metadata[key].as_str())
    }

    fn ours(&self) -> Result<Ours, Invalid> {
        let misread = |key: &str, error| invalid!("metadata.{key}: {error}");
        let device = serde_path_to_error::deserialize(&self.metadata["device"]).map_err(|it| misread("device", it))?;
        let problem =
            serde_path_to_error::deserialize(&self.metadata["problem"]).map_err(|it| misread("problem", it))?;
        let mut timed = Vec::new();
        self.each_entry(|_, entry| {
            if entry.is_correct() {
                timed.push(entry.into_timed()?);
            }
            Ok(())
        })?;
        Ok(Ours { device, problem, untimed: self.results.len() - timed.len(), timed })
    }

    fn others(&self) -> Result<Cache, Invalid> {
        let mut cache = Cache {
            device_name: self.text("device_name").or(self.text("device")).unwrap_or_default().into(),
            kernel_name: self.text("kernel_name").unwrap_or_default().into(),
            problem_size: kernel_tuner::grid(&self.metadata["problem_size"]).unwrap_or_default(),
            parameters: Vec::new(),
            trials: Vec::new(),
            warnings: Vec::new(),
        };
        limits::check_text("metadata.kernel_name", &cache.kernel_name)?;
        let mut contradictions = Contradictions::default();
        let mut lacks_unit = false;
        self.each_entry(|index, entry| {
            if index == 0 {
                cache.parameters = entry.configuration.keys().cloned().collect();
            } else if entry.configuration.len() != cache.parameters.len() {
                return Err(invalid!("its configuration has other parameters than the first"));
            }
            let own_unit = entry.time().and_then(|time| non_blank(time.unit.as_deref()));
            lacks_unit |= entry.is_correct() && own_unit.or(self.text("timeunit")).is_none();
            let units = Units {
                time_ms: milliseconds_in(own_unit.or(self.text("timeunit")).unwrap_or("ms"))?,
                runtimes_ms: milliseconds_in(self.text("timeunit").or(own_unit).unwrap_or("ms"))?,
            };
            let (key, fields) = (format!("results[{index}]"), entry.into_cache_entry(units)?);
            cache.trials.push(Trial::read(&key, &fields, &cache.parameters, &mut contradictions)?);
            Ok(())
        })?;
        cache.warnings.extend(contradictions.warnings());
        if lacks_unit {
            cache.warnings.push("its times have no unit, and are taken as ms: metadata.timeunit gives another".into());
        }
        Ok(cache)
    }
}

/// The milliseconds in the unit of an entry's time, and in that of its samples.
struct Units {
    time_ms: f64,
    runtimes_ms: f64,
}

impl Entry {
    fn is_correct(&self) -> bool {
        self.invalidity.is_correct && whole_number(&self.correctness) != Some(0)
    }

    fn time(&self) -> Option<&Figure> {
        self.measurements.iter().flatten().find(|figure| figure.name.trim().eq_ignore_ascii_case("time"))
    }

    fn into_timed(mut self) -> Result<Timed, Invalid> {
        let median_ms = self.time().and_then(|time| number(&time.value)).ok_or_else(|| invalid!("time is missing"))?;
        self.configuration.remove("revision");
        let Some(Value::String(family)) = self.configuration.remove("family") else {
            return Err(invalid!("configuration names no family"));
        };
        let parameter = |(name, value): (String, Value)| match whole_number(&value) {
            Some(number) => Ok((name, number)),
            None => Err(invalid!("the parameter {name} is {value}, not a whole number")),
        };
        let parameters = self.configuration.into_iter().map(parameter).collect::<Result<_, _>>()?;
        Ok(Timed { family, parameters, median_ms })
    }

    /// A cache holds the parameters, `time`, `times` and other metrics side by side.
    fn into_cache_entry(self, units: Units) -> Result<Map<String, Value>, Invalid> {
        let runtimes = self.times["runtimes"].as_array().into_iter().flatten();
        let samples_ms: Vec<_> = runtimes.filter_map(number).map(|time| time * units.runtimes_ms).collect();
        let time = match self.time() {
            _ if !self.is_correct() => Value::Null,
            Some(Figure { value, .. }) => {
                number(value).map_or_else(|| value.clone(), |time| json!(time * units.time_ms))
            }
            None if samples_ms.is_empty() => return Err(invalid!("it has neither a measurement of time nor runtimes")),
            None => json!(samples_ms.iter().sum::<f64>() / samples_ms.len() as f64),
        };
        let figures = self.measurements.into_iter().flatten();
        let mut fields: Map<_, _> = figures.map(|figure| (figure.name, figure.value)).collect();
        fields.extend(self.configuration);
        fields.extend([("time".into(), time), ("times".into(), json!(samples_ms))]);
        Ok(fields)
    }
}
