//! Inputs that tests share. Every kernel takes seconds to build, so all tests search the same three.

use std::collections::BTreeMap;

use gemmcrowd_core::{Config, Measurement};
use gemmcrowd_kernels::Family;
use serde_json::{Value, json};

/// As the first release wrote it. It must always open.
pub(crate) const JOURNAL: &str = include_str!("format-1/journal.jsonl");

/// `simple` at its least values, with three values of `unroll`.
fn narrowed() -> BTreeMap<String, Vec<u32>> {
    let parameters = Family::named("simple").unwrap().space(gemmcrowd_core::Precision::S).parameters.into_iter();
    let kept = |name: &str| if name == "unroll" { 3 } else { 1 };
    parameters.map(|parameter| (parameter.name.clone(), parameter.values[..kept(&parameter.name)].to_vec())).collect()
}

/// The Configs that [`method`] allows, sorted.
pub(crate) fn three_configs() -> [Config; 3] {
    let (space, narrowed) = (Family::named("simple").unwrap().space(gemmcrowd_core::Precision::S), narrowed());
    [0, 1, 2].map(|index| {
        let values = space.parameters.iter().map(|parameter| &narrowed[&parameter.name]);
        space.config(&values.map(|values| values[index % values.len()]).collect::<Vec<_>>())
    })
}

pub(crate) fn sorted_configs(measurements: &[Measurement]) -> Vec<Config> {
    let mut configs: Vec<_> = measurements.iter().map(|measurement| measurement.config.clone()).collect();
    configs.sort();
    configs
}

pub(crate) fn method(repetitions: u32) -> Value {
    json!({
        "families": ["simple"],
        "parameters": { "simple": narrowed() },
        "strategy": "exhaustive",
        "repetitions": repetitions,
        "abandon_slow": false,
    })
}

pub(crate) fn campaign(size: u32, repetitions: u32) -> String {
    let mut campaign = method(repetitions);
    campaign["name"] = json!("three");
    campaign["problems"] = json!([{ "size": size }]);
    campaign.to_string()
}

pub(crate) fn problem(size: u32) -> Value {
    json!({ "precision": "s", "m": size, "n": size, "k": size, "trans": "nn" })
}

/// Of the three Configs, with `key` set to `value`.
pub(crate) fn assignment(key: &str, value: Value) -> Value {
    let mut assignment = json!({
        "campaign": "three", "problem": problem(32), "method": method(3), "seed": 1,
        "expires_at": "2100-01-01T00:00:00Z", "incumbent": null, "claims": [], "hints": [],
    });
    assignment[key] = value;
    assignment
}
