//! The crowd table: models with their selectors, in one file that an application can ship.
//!
//! Types, stacks and evidence are kept as text, so that a value that this release does not know invalidates only its
//! own entry.

use gemmcrowd_core::{DeviceRecord, Evidence, Invalid, ModelKey, Stack, format_of, invalid};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::select::selector::Selector;

#[derive(Debug, Serialize, Deserialize)]
pub struct Table {
    format: u32,
    pub models: Vec<TableModel>,
}

/// A model without selectors is still listed, so that its devices do not match another model with a similar name.
#[derive(Debug, Serialize, Deserialize)]
pub struct TableModel {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: Option<String>,
    /// Its own, and then those of the models that were merged into it.
    pub keys: Vec<ModelKey>,
    /// Other names that an admin has given it, in the form for comparing.
    pub aliases: Vec<String>,
    pub selectors: Vec<TableSelector>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct TableSelector {
    pub stack: String,
    pub evidence: String,
    /// Left unparsed until a device matches it.
    pub selector: Box<RawValue>,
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

impl Default for Table {
    fn default() -> Self {
        Self { format: Self::FORMAT, models: Vec::new() }
    }
}

impl Table {
    pub const FORMAT: u32 = 1;
    pub const MOST_BYTES: u64 = 256 << 20;

    pub fn parse(bytes: &[u8]) -> Result<Self, Invalid> {
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let unreadable = |error| invalid!("it is no table from `gemmcrowd export --format table`: {error}");
        match format_of(bytes).map_err(unreadable)? {
            Self::FORMAT => serde_json::from_slice(bytes).map_err(unreadable),
            format => Err(invalid!("its format {format} needs a newer release")),
        }
    }

    /// By the server's rules: the very same model, or else the only one that fits, or else one with that alias.
    pub fn position_of(&self, device: &DeviceRecord) -> Option<usize> {
        let key = device.model();
        let is_of_its_kind = |model: &TableModel| model.kind.as_ref().is_none_or(|kind| kind == device.kind.as_str());
        let of_its_kind = self.models.iter().enumerate().filter(|(_, model)| is_of_its_kind(model));
        let keys: Vec<_> = of_its_kind
            .clone()
            .flat_map(|(position, model)| model.keys.iter().map(move |key| (position, key)))
            .collect();
        let by_alias = |model: &TableModel| {
            model.aliases.iter().any(|alias| key.name_keys.contains(alias))
                && model.keys.first().is_some_and(|own| key.can_be_alias_of(own))
        };
        let by_key = key.find_among(keys.iter().map(|(_, key)| *key)).map(|found| keys[found].0);
        by_key.or_else(|| of_its_kind.clone().find(|(_, model)| by_alias(model)).map(|(position, _)| position))
    }

    /// Those for its model and stack, whatever its driver's version. One that cannot be read is left out.
    pub fn selectors_of(&self, device: &DeviceRecord) -> Vec<Selector> {
        let all = self.position_of(device).into_iter().flat_map(|position| &self.models[position].selectors);
        let of_its_stack = all.filter(|selector| selector.stack == device.stack().as_str());
        of_its_stack.filter_map(TableSelector::parse).collect()
    }

    /// Replaces the device's selector for that precision.
    pub fn insert(&mut self, device: &DeviceRecord, selector: &Selector) {
        let position = self.position_of(device).unwrap_or_else(|| {
            let key = device.model();
            self.models.push(TableModel {
                name: key.title(),
                kind: Some(device.kind.to_string()),
                keys: vec![key],
                aliases: Vec::new(),
                selectors: Vec::new(),
            });
            self.models.len() - 1
        });
        let new = TableSelector::new(device.stack(), Evidence::Single, selector);
        let selectors = &mut self.models[position].selectors;
        selectors
            .retain(|old| old.stack != new.stack || old.parse().is_none_or(|old| old.precision != selector.precision));
        selectors.push(new);
    }
}
