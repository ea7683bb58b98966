//! Kernel Tuner's cache files: every configuration that it tried, with its times.

#[cfg(test)]
mod tests;
pub(crate) mod text;
mod trial;

use std::{collections::HashSet, fmt};

use gemmcrowd_core::{Invalid, invalid, limits};
use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, Visitor},
};
use serde_json::{Value, value::RawValue};
pub(crate) use trial::Contradictions;
pub use trial::Trial;

use crate::{content, json::whole_number};

#[derive(Debug, Clone, PartialEq)]
pub struct Cache {
    /// Empty if the file names none.
    pub device_name: String,
    pub kernel_name: String,
    /// The grid, so a GEMM's k is absent. Empty if the file gives expressions instead of numbers.
    pub problem_size: Vec<u64>,
    /// The names of every trial's values.
    pub parameters: Vec<String>,
    /// In the file's order.
    pub trials: Vec<Trial>,
    /// Where the file contradicts itself or was cut short, a sentence each.
    pub warnings: Vec<String>,
}

#[derive(Deserialize)]
#[serde(expecting = "a Kernel Tuner cache")]
struct File<'a> {
    device_name: Option<String>,
    kernel_name: String,
    #[serde(default)]
    problem_size: Value,
    tune_params_keys: Vec<String>,
    /// Parsed one by one, because a tree of the whole file takes many times its size.
    #[serde(borrow, deserialize_with = "in_file_order")]
    cache: Vec<(String, &'a RawValue)>,
}

/// Reads a cache, gzipped or not, finished or interrupted.
pub fn read(bytes: &[u8]) -> Result<Cache, Invalid> {
    let text = content::decode(&content::unpack(bytes, limits::IMPORT_BYTES)?).into_owned();
    parse(text)
}

pub(crate) fn parse(text: String) -> Result<Cache, Invalid> {
    let mut json = text.into_bytes();
    let mut warnings = Vec::from_iter(text::repair(&mut json));
    let file: File = serde_json::from_slice(&json).map_err(|error| invalid!("not a Kernel Tuner cache: {error}"))?;
    let device_name = file.device_name.unwrap_or_default();
    limits::check_text("device_name", &device_name)?;
    limits::check_text("kernel_name", &file.kernel_name)?;
    file.tune_params_keys.iter().try_for_each(|name| limits::check_text("tune_params_keys", name))?;
    let mut names = HashSet::new();
    if let Some(name) = file.tune_params_keys.iter().find(|name| !names.insert(*name)) {
        return Err(invalid!("tune_params_keys has {name:?} twice"));
    }

    let mut trials = Vec::with_capacity(file.cache.len());
    let mut contradictions = Contradictions::default();
    for (key, fields) in file.cache {
        limits::check_text("a key of cache", &key)?;
        let trial = serde_json::from_str(fields.get())
            .map_err(|error| invalid!("{error} of the entry"))
            .and_then(|fields| Trial::read(&key, &fields, &file.tune_params_keys, &mut contradictions));
        trials.push(trial.map_err(|cause| invalid!("cache entry {key:?}: {cause}"))?);
    }
    warnings.extend(contradictions.warnings());
    Ok(Cache {
        device_name,
        kernel_name: file.kernel_name,
        problem_size: grid(&file.problem_size).unwrap_or_default(),
        parameters: file.tune_params_keys,
        trials,
        warnings,
    })
}

/// `problem_size` is a list or one value. It gives no grid unless all are numbers.
pub(crate) fn grid(problem_size: &Value) -> Option<Vec<u64>> {
    let sizes = match problem_size {
        Value::Array(sizes) => sizes.as_slice(),
        size => std::slice::from_ref(size),
    };
    sizes.iter().map(|size| whole_number(size).map(u64::from)).collect()
}

fn in_file_order<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<(String, &'de RawValue)>, D::Error> {
    struct Pairs;

    impl<'de> Visitor<'de> for Pairs {
        type Value = Vec<(String, &'de RawValue)>;

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("`cache` to be an object")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            std::iter::from_fn(|| map.next_entry().transpose()).collect()
        }
    }

    deserializer.deserialize_map(Pairs)
}
