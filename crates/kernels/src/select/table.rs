//! The crowd table: models with their selectors, in one file that an application can ship.
//!
//! Types, stacks and evidence are kept as text, so that a value that this release does not know invalidates only its
//! own entry.

use std::{collections::BTreeMap, ops::Range};

use gemmcrowd_core::{DeviceRecord, Evidence, Invalid, ModelKey, Probed, Stack, format_of, invalid};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::select::selector::Selector;

/// `S` stands for a selector: its JSON, which is left unparsed until a device matches it, or where that lies in a file.
#[derive(Debug, Serialize, Deserialize)]
pub struct Table<S = Box<RawValue>> {
    format: u32,
    pub models: Vec<TableModel<S>>,
}

/// A model without selectors is still listed, so that its devices do not match another model with a similar name.
#[derive(Debug, Serialize, Deserialize)]
pub struct TableModel<S = Box<RawValue>> {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: Option<String>,
    /// Its own, and then those of the models that were merged into it.
    pub keys: Vec<ModelKey>,
    /// Other names that an admin has given it, in the form for comparing.
    pub aliases: Vec<String>,
    /// By stack. They correct the defaults, which the selectors correct in turn.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub probes: BTreeMap<String, Probed>,
    pub selectors: Vec<TableSelector<S>>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct TableSelector<S = Box<RawValue>> {
    pub stack: String,
    pub evidence: String,
    pub selector: S,
}

impl TableSelector {
    pub fn new(stack: Stack, evidence: Evidence, selector: &Selector) -> Self {
        let selector = serde_json::value::to_raw_value(selector).expect("a selector is plain data");
        Self { stack: stack.to_string(), evidence: evidence.to_string(), selector }
    }

    pub fn parse(&self) -> Option<Selector> {
        serde_json::from_str(self.selector.get()).ok()
    }
}

impl<S> Default for Table<S> {
    fn default() -> Self {
        Self { format: Table::FORMAT, models: Vec::new() }
    }
}

impl<S> Table<S> {
    fn parse_as<'a>(bytes: &'a [u8]) -> Result<Self, Invalid>
    where
        S: Deserialize<'a>,
    {
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let unreadable = |error| invalid!("it is no table from `gemmcrowd export --format table`: {error}");
        let format = format_of(bytes).map_err(unreadable)?;
        if !(1..=Table::FORMAT).contains(&format) {
            return Err(invalid!("its format {format} needs a newer release"));
        }
        let Self { mut models, .. } = serde_json::from_slice(bytes).map_err(unreadable)?;
        // The selectors of format 1 were never tested against the defaults, and were often slower.
        if format == 1 {
            models.iter_mut().for_each(|model| model.selectors.clear());
        }
        Ok(Self { models, ..Self::default() })
    }

    /// By the server's rules: the very same model, or else the only one that fits, or else one with that alias.
    fn position_of(&self, device: &DeviceRecord) -> Option<usize> {
        let key = device.model();
        let is_of_its_kind =
            |model: &TableModel<S>| model.kind.as_ref().is_none_or(|kind| kind == device.kind.as_str());
        let of_its_kind = self.models.iter().enumerate().filter(|(_, model)| is_of_its_kind(model));
        let keys: Vec<_> = of_its_kind
            .clone()
            .flat_map(|(position, model)| model.keys.iter().map(move |key| (position, key)))
            .collect();
        let by_alias = |model: &TableModel<S>| {
            model.aliases.iter().any(|alias| key.name_keys.contains(alias))
                && model.keys.first().is_some_and(|own| key.can_be_alias_of(own))
        };
        let by_key = key.find_among(keys.iter().map(|(_, key)| *key)).map(|found| keys[found].0);
        by_key.or_else(|| of_its_kind.clone().find(|(_, model)| by_alias(model)).map(|(position, _)| position))
    }

    /// The selectors for its model and stack, whatever its driver's version.
    pub fn entries_of(&self, device: &DeviceRecord) -> impl Iterator<Item = &S> + use<'_, S> {
        let (all, stack) =
            (self.position_of(device).into_iter().flat_map(|at| &self.models[at].selectors), device.stack());
        all.filter(move |entry| entry.stack == stack.as_str()).map(|entry| &entry.selector)
    }

    pub fn probe_of(&self, device: &DeviceRecord) -> Option<Probed> {
        let probed = self.models[self.position_of(device)?].probes.get(device.stack().as_str())?;
        probed.validate().is_ok().then_some(*probed)
    }
}

impl Table {
    pub const FORMAT: u32 = 2;
    pub const MOST_BYTES: u64 = 256 << 20;

    pub fn parse(bytes: &[u8]) -> Result<Self, Invalid> {
        Self::parse_as(bytes)
    }

    /// The same with each selector's place in `bytes`.
    pub fn index(bytes: &[u8]) -> Result<Table<Range<usize>>, Invalid> {
        let located = |TableSelector { stack, evidence, selector }: TableSelector<&RawValue>| {
            let start = selector.get().as_ptr().addr() - bytes.as_ptr().addr();
            TableSelector { stack, evidence, selector: start..start + selector.get().len() }
        };
        let models = Table::parse_as(bytes)?.models.into_iter().map(|model| {
            let TableModel { name, kind, keys, aliases, probes, selectors } = model;
            TableModel { name, kind, keys, aliases, probes, selectors: selectors.into_iter().map(located).collect() }
        });
        Ok(Table { models: models.collect(), ..Table::default() })
    }

    /// One that cannot be read is left out.
    pub fn selectors_of(&self, device: &DeviceRecord) -> Vec<Selector> {
        self.entries_of(device).filter_map(|json| serde_json::from_str(json.get()).ok()).collect()
    }

    /// Replaces the device's selector for that precision.
    pub fn insert(&mut self, device: &DeviceRecord, selector: &Selector) {
        let new = TableSelector::new(device.stack(), Evidence::Single, selector);
        let selectors = &mut self.model_of(device).selectors;
        selectors
            .retain(|old| old.stack != new.stack || old.parse().is_none_or(|old| old.precision != selector.precision));
        selectors.push(new);
    }

    /// Keeps the record's probe, if it has one.
    pub fn insert_probe(&mut self, device: &DeviceRecord) {
        if let Some(probed) = device.probed {
            self.model_of(device).probes.insert(device.stack().to_string(), probed);
        }
    }

    fn model_of(&mut self, device: &DeviceRecord) -> &mut TableModel {
        let position = self.position_of(device).unwrap_or_else(|| {
            let key = device.model();
            self.models.push(TableModel {
                name: key.title(),
                kind: Some(device.kind.to_string()),
                keys: vec![key],
                aliases: Vec::new(),
                probes: BTreeMap::new(),
                selectors: Vec::new(),
            });
            self.models.len() - 1
        });
        &mut self.models[position]
    }
}
