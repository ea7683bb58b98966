//! A file of CLBlast's GEMM tuners as an import. A section of CLBlast's database has the same keys.

use gemmcrowd_core::{
    DeviceKind, Invalid, Precision, Problem,
    import::{Import, Imported, ImportedDevice, Scope, Statistic, Tool},
    invalid,
};
use serde::{Deserialize, Deserializer, de::Error};
use serde_json::Value;

use super::{Given, Reading, facts::Facts};
use crate::{
    clblast::{self, Kernel, Parameters},
    json,
};

/// Files from before late 2017 have only the driver's own words for the device.
#[derive(Deserialize)]
#[serde(expecting = "one file of CLBlast's tuner")]
pub(super) struct File {
    precision: Option<Value>,
    arg_m: Whole,
    arg_n: Whole,
    arg_k: Option<Whole>,
    clblast_device_name: Option<String>,
    clblast_device_vendor: Option<String>,
    clblast_device_type: Option<String>,
    clblast_device_architecture: Option<String>,
    device: Option<String>,
    device_vendor: Option<String>,
    device_type: Option<String>,
    device_compute_units: Option<Value>,
    /// What was really timed, if `export` wrote the file.
    gemmcrowd_timed: Option<String>,
    /// Only the database has these, for the values that it joins by commas.
    #[serde(default)]
    parameter_names: Vec<String>,
    results: Vec<Trial>,
}

/// An object in a tuner's file. In the database it is a list of these two, in this order.
#[derive(Deserialize)]
struct Trial {
    parameters: Value,
    time: Value,
}

impl Trial {
    fn is_untimed(&self) -> bool {
        json::number(&self.time) == Some(0.0)
    }

    fn parameters(&self, names: &[String]) -> Result<Parameters, Invalid> {
        let parameter = |name: &String, value: &Value| match json::whole_number(value) {
            Some(number) => Ok((name.clone(), number)),
            None => Err(invalid!("the parameter {name} is {value}, not a whole number")),
        };
        match &self.parameters {
            Value::Object(named) => named.iter().map(|(name, value)| parameter(name, value)).collect(),
            Value::String(joined) if joined.split(',').count() == names.len() => {
                names.iter().zip(joined.split(',')).map(|(name, value)| parameter(name, &value.into())).collect()
            }
            other => Err(invalid!("{other} does not give a value for each of the {} parameter_names", names.len())),
        }
    }
}

#[derive(Clone, Copy)]
struct Whole(u32);

impl<'de> Deserialize<'de> for Whole {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        json::whole_number(&value).map(Self).ok_or_else(|| D::Error::custom(format!("{value} is not a whole number")))
    }
}

/// A number after the family's name tells the tuner's rounds apart.
pub(super) fn is_gemm(family: &str) -> bool {
    let name = family.trim().trim_end_matches(|c: char| c.is_ascii_digit() || c == '_').to_lowercase();
    name == "xgemm" || name == "xgemm_direct"
}

pub(super) fn read(text: &str, given: &Given) -> Result<Reading, Invalid> {
    let file: File = json::parse(text.as_bytes())?;
    let mut facts = Facts::new(given);
    let results = file.results(&mut facts)?;
    let mut warnings = Vec::from_iter(untimed_warning(file.untimed()));
    let (tool, statistic, scope) = match &file.gemmcrowd_timed {
        Some(timed) => {
            warnings.push(format!("`export` wrote this file, with the times of {timed:?}"));
            (Tool::Gemmcrowd, Statistic::Median, Scope::Routine)
        }
        None => (Tool::ClblastTuner, Statistic::Minimum, Scope::Kernel),
    };
    let import = facts.device(file.device()).map(|device| Import { tool, statistic, scope, device, results });
    facts.conclude(Vec::from_iter(import), warnings)
}

pub(super) fn untimed_warning(count: usize) -> Option<String> {
    (count > 0).then(|| format!("results whose time was rounded to zero are left out: {count}"))
}

fn precision(value: &Value) -> Result<Precision, Invalid> {
    let text = match json::whole_number(value) {
        Some(code) => code.to_string(),
        None => value.as_str().unwrap_or_default().to_owned(),
    };
    text.parse().map_err(|error| invalid!("precision: {error}"))
}

fn non_blank(text: &Option<String>) -> Option<String> {
    let text = text.as_deref()?.trim();
    (!text.is_empty()).then(|| text.to_owned())
}

impl File {
    /// Those that have a time. Some are missing if a flag is needed.
    pub(super) fn results(&self, facts: &mut Facts) -> Result<Vec<Imported>, Invalid> {
        let precision = self.precision.as_ref().map(precision).transpose()?;
        let mut results = Vec::new();
        for (index, trial) in self.results.iter().enumerate().filter(|(_, trial)| !trial.is_untimed()) {
            let result = self.result(trial, precision, facts);
            results.extend(result.map_err(|error| invalid!("results[{index}]: {error}"))?);
        }
        Ok(results)
    }

    pub(super) fn untimed(&self) -> usize {
        self.results.iter().filter(|trial| trial.is_untimed()).count()
    }

    /// Nothing, if a flag is needed.
    fn result(
        &self,
        trial: &Trial,
        precision: Option<Precision>,
        facts: &mut Facts,
    ) -> Result<Option<Imported>, Invalid> {
        let time_ms = json::number(&trial.time).ok_or_else(|| invalid!("time is {}, not a number", trial.time))?;
        let mut parameters = trial.parameters(&self.parameter_names)?;
        let own_precision = clblast::take_precision(&mut parameters)?;
        if let (Some(own), Some(stated)) = (own_precision, precision)
            && own != stated
        {
            return Err(invalid!(
                "PRECISION is {}, and the file's precision {}",
                own.description(),
                stated.description()
            ));
        }
        let (kernel, config) = Kernel::recognise(&parameters)
            .ok_or_else(|| invalid!("parameters is neither Xgemm's whole set nor XgemmDirect's"))?;
        let [m, n] = kernel.column_major([self.arg_m.0, self.arg_n.0]);
        let (precision, k) = (facts.precision(precision.or(own_precision)), facts.k(self.arg_k.map(|k| k.0)));
        let Some((precision, k)) = precision.zip(k) else { return Ok(None) };
        let problem = Problem::new(precision, [m, n, k], kernel.transposes());
        facts.compare(&problem);
        let result = Imported { problem, library: clblast::LIBRARY.into(), config, time_ms };
        result.validate().map(|()| Some(result))
    }

    /// As the driver would describe it to us.
    pub(super) fn device(&self) -> ImportedDevice {
        let kind =
            non_blank(&self.clblast_device_type).or(non_blank(&self.device_type)).and_then(|kind| kind.parse().ok());
        // CLBlast's name is better only where it is AMD's board name. Elsewhere it has lost half of PoCL's prefix.
        let reported = non_blank(&self.device);
        let board = non_blank(&self.clblast_device_name)
            .filter(|name| reported.as_ref().is_none_or(|reported| clblast::device_name(reported) != *name));
        ImportedDevice {
            name: board.or(reported).unwrap_or_default(),
            vendor: non_blank(&self.device_vendor).or(non_blank(&self.clblast_device_vendor)),
            kind,
            architecture: non_blank(&self.clblast_device_architecture).filter(|_| kind != Some(DeviceKind::Cpu)),
            compute_units: self.device_compute_units.as_ref().and_then(json::whole_number).filter(|units| *units > 0),
        }
    }
}
