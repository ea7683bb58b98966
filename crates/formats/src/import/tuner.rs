//! A file of CLBlast's GEMM tuners as an import.

use std::collections::BTreeMap;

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
struct File {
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
    results: Vec<Trial>,
}

#[derive(Deserialize)]
struct Trial {
    time: Value,
    parameters: BTreeMap<String, Whole>,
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
    let mut json = serde_json::Deserializer::from_str(text);
    let file: File = serde_path_to_error::deserialize(&mut json).map_err(|error| invalid!("{error}"))?;
    json.end().map_err(|error| invalid!("{error}: each of the tuner's files must stay a file of its own"))?;

    let mut facts = Facts::new(given);
    let precision = file.precision.as_ref().map(precision).transpose()?;
    let mut results = Vec::new();
    let mut untimed = 0;
    for (index, trial) in file.results.iter().enumerate() {
        if json::number(&trial.time) == Some(0.0) {
            untimed += 1;
        } else {
            let result = file.result(trial, precision, &mut facts);
            results.extend(result.map_err(|error| invalid!("results[{index}]: {error}"))?);
        }
    }
    let mut warnings = Vec::new();
    if untimed > 0 {
        warnings.push(format!("results whose time was rounded to zero are left out: {untimed}"));
    }
    if let Some(timed) = &file.gemmcrowd_timed {
        warnings.push(format!("`export` wrote this file, with the times of {timed:?}"));
    }
    let import = facts.device(file.device()).map(|device| Import {
        tool: Tool::ClblastTuner,
        statistic: Statistic::Minimum,
        scope: if file.gemmcrowd_timed.is_some() { Scope::Routine } else { Scope::Kernel },
        device,
        results,
    });
    facts.conclude(Vec::from_iter(import), warnings)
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
    /// Nothing, if a flag is needed.
    fn result(
        &self,
        trial: &Trial,
        precision: Option<Precision>,
        facts: &mut Facts,
    ) -> Result<Option<Imported>, Invalid> {
        let time_ms = json::number(&trial.time).ok_or_else(|| invalid!("time is {}, not a number", trial.time))?;
        let mut parameters: Parameters = trial.parameters.iter().map(|(name, value)| (name.clone(), value.0)).collect();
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
        let ([m, n], trans) = kernel.computes([self.arg_m.0, self.arg_n.0]);
        facts.trans(Some(trans));
        let (precision, k) = (facts.precision(precision.or(own_precision)), facts.k(self.arg_k.map(|k| k.0)));
        let Some((precision, k)) = precision.zip(k) else { return Ok(None) };
        let problem = Problem::new(precision, [m, n, k], trans);
        let result = Imported { problem, library: clblast::LIBRARY.into(), config, time_ms };
        result.validate().map(|()| Some(result))
    }

    /// As the driver would describe it to us.
    fn device(&self) -> ImportedDevice {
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
