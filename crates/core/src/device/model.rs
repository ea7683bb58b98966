//! One key for a model of device, whatever a driver calls it.

use itertools::Itertools;

use super::{
    DeviceKind, Vendor, chips,
    names::{self, PciLine},
};
use crate::text::{likeness, visible};

/// No real name comes near it.
const LONGEST_NAME: usize = 100;

/// What a driver, a file or a query says about a device. A field that is `None` was not told.
#[derive(Debug, Clone, Copy, Default)]
pub struct Reported<'a> {
    pub vendor: &'a str,
    pub name: &'a str,
    pub kind: Option<DeviceKind>,
    pub architecture: Option<&'a str>,
    pub compute_units: Option<u32>,
}

/// Identifies a model. A field that is `None` is not known.
#[derive(Debug, Clone, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct ModelKey {
    pub vendor: String,
    /// The name without its vendor, trademarks and driver's additions, for people.
    pub name: String,
    /// The name in a form for comparing. There are several where the driver lists all the cards that it may be, and
    /// where other drivers leave out a part of it.
    pub name_keys: Vec<String>,
    pub architecture: Option<String>,
    /// As the maker's data sheet counts them.
    pub compute_units: Option<u32>,
}

impl ModelKey {
    pub fn new(reported: Reported) -> Self {
        let card = names::below_layers(&visible(reported.name));
        let maker = Vendor::of(reported.vendor, &card);
        let queried = reported.architecture.map(visible).as_deref().and_then(chips::queried);
        let line = PciLine::of(&card);
        let notes = line.as_ref().map_or_else(|| names::chip_notes(&card), |line| vec![line.code_name]);
        let noted = notes.iter().find_map(|note| chips::noted(maker?, note));
        let mut architecture = queried.clone().or(noted.clone());

        let (name, products) = match line {
            // Every Adreno can call itself just that; the number is in its OpenCL C version.
            _ if let Some(chip) = architecture.take_if(|chip| chip.starts_with("Adreno ")) => {
                (chip.clone(), vec![chip])
            }
            Some(line) => (line.name(), line.products().collect()),
            None => (card.clone(), vec![card.clone()]),
        };
        // A name such as `Graphics` stands for many chips. If we do not know what the driver notes beside it, only
        // that note tells them apart. An IP version does not, as cards share those, but AMD's architecture does.
        let is_known = match maker {
            Some(Vendor::Intel) => noted.is_some() && noted == architecture,
            Some(Vendor::Amd) => architecture.is_some(),
            _ => true,
        };
        let label = notes.first().filter(|_| !is_known && names::is_generic(&name)).map(|note| names::as_label(note));
        let sold = |name: &str| -> String {
            [names::as_sold(name)].into_iter().chain(label.clone()).join(" ").chars().take(LONGEST_NAME).collect()
        };
        let mut products: Vec<_> = products.iter().map(|product| sold(product)).collect();
        let name = sold(&name);
        // Only some drivers put a Mali's number of cores into its name, so it also goes by the name without it.
        let mali = names::mali_and_cores(&name);
        products.extend(mali.as_ref().map(|(chip, _)| chip.clone()));

        let compute_units = reported.compute_units.and_then(|units| match maker {
            _ if reported.kind == Some(DeviceKind::Cpu) => Some(units),
            // Layers over Vulkan and Direct3D cannot count them, and report one.
            _ if units == 1 => None,
            // AMD's own stacks, which have the query, count RDNA's in pairs.
            Some(Vendor::Amd) if queried.as_deref().is_some_and(chips::is_rdna) => Some(units.saturating_mul(2)),
            // Mesa counts subslices, whose number of execution units differs from chip to chip. Under its own
            // code name a chip meets no other driver's count.
            Some(Vendor::Intel) if card.starts_with("Mesa") && label.is_none() => None,
            _ => Some(units),
        });
        Self {
            vendor: maker.map_or_else(|| visible(reported.vendor), |maker| maker.to_string()),
            name,
            name_keys: products.iter().map(|product| likeness(product)).collect(),
            architecture,
            compute_units: mali.map(|(_, cores)| cores).or(compute_units),
        }
    }

    /// The name to show, such as `NVIDIA H200`.
    pub fn title(&self) -> String {
        match self.vendor.parse::<Vendor>() {
            Ok(maker) => format!("{maker} {}", self.name),
            Err(_) if self.name.is_empty() => "Unnamed device".to_owned(),
            Err(_) => self.name.clone(),
        }
    }

    pub fn shares_a_name_with(&self, other: &Self) -> bool {
        self.name_keys.iter().any(|key| other.name_keys.contains(key))
    }

    /// Whether both could be one model: they agree wherever both say something.
    pub fn fits(&self, other: &Self) -> bool {
        // Only the number of units tells which card of a list it is.
        let is_identified =
            self.name_keys == other.name_keys || (self.compute_units.is_some() && other.compute_units.is_some());
        self.vendor == other.vendor && self.shares_a_name_with(other) && is_identified && self.has_chip_like(other)
    }

    pub fn has_chip_like(&self, other: &Self) -> bool {
        fn agree<T: PartialEq>(ours: &Option<T>, theirs: &Option<T>) -> bool {
            ours.is_none() || theirs.is_none() || ours == theirs
        }
        agree(&self.architecture, &other.architecture) && agree(&self.compute_units, &other.compute_units)
    }

    /// An alias changes a name and nothing else: not a known maker, nor the chip.
    pub fn can_be_alias_of(&self, model: &Self) -> bool {
        (self.vendor == model.vendor || self.vendor.parse::<Vendor>().is_err())
            && (self.architecture.is_none() || self.architecture == model.architecture)
            && self.has_chip_like(model)
    }

    /// The position of the model that this names: the very same one, or else the only one that fits.
    pub fn find_among<'a>(&self, models: impl IntoIterator<Item = &'a Self>) -> Option<usize> {
        let fitting: Vec<_> = models.into_iter().enumerate().filter(|(_, model)| model.fits(self)).collect();
        let is_the_same = |model: &Self| {
            (&model.name_keys, &model.architecture, model.compute_units)
                == (&self.name_keys, &self.architecture, self.compute_units)
        };
        match fitting[..] {
            [(position, _)] => Some(position),
            _ => fitting.iter().find(|(_, model)| is_the_same(model)).map(|(position, _)| *position),
        }
    }
}

#[cfg(test)]
mod tests;
