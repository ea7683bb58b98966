//! Judges a Config from outside against its family's space and a device's limits, and gives its recipe.

use gemmcrowd_core::{Config, DeviceRecord, Invalid, Precision, Problem, check_parameters, invalid};

use crate::{Call, Family, Origin, Recipe, target::Target};

/// Why a Config from outside cannot be used.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Rejection {
    /// It may be sound, but this release cannot tell.
    #[error("{0}")]
    Unknown(Invalid),
    #[error("{0}")]
    Invalid(Invalid),
}

impl Family {
    /// Whether `config` is a point of its family's space. An older revision's parameters are judged
    /// by today's space.
    pub fn validate(config: &Config, precision: Precision) -> Result<(), Rejection> {
        match Origin::of(&config.family) {
            Origin::Own => check_parameters(&config.parameters).map_err(Rejection::Invalid),
            _ => Self::locate(config, precision).map(drop),
        }
    }

    fn locate(config: &Config, precision: Precision) -> Result<(&'static Self, Vec<u32>), Rejection> {
        let first = Self::named(&config.family).map_err(Rejection::Unknown)?;
        let likeness = |family: &&Self| {
            let holds = |(name, values): &&(&str, &[u32])| {
                config.parameters.get(*name).is_some_and(|value| values.contains(value))
            };
            family.parameters.iter().filter(holds).count()
        };
        let family =
            Self::spaces().filter(|family| family.name == first.name).rev().max_by_key(likeness).unwrap_or(first);
        if config.revision > family.revision {
            let (name, ours) = (family.name, family.revision);
            return Err(Rejection::Unknown(invalid!(
                "{name} is at revision {ours} in this release, not {}",
                config.revision
            )));
        }
        if config.revision == 0 {
            return Err(Rejection::Invalid(invalid!("revisions count from 1")));
        }
        let point = family.space().point(config).map_err(Rejection::Invalid)?;
        (family.check)(&point, precision).map_err(|rule| Rejection::Invalid(invalid!("in {}, {rule}", family.name)))?;
        Ok((family, point))
    }

    /// `config` under today's revision, which is the code that would run.
    pub fn current(config: &Config, precision: Precision) -> Result<Config, Rejection> {
        if Origin::of(&config.family) == Origin::Own {
            return Self::validate(config, precision).map(|()| Config { revision: 1, ..config.clone() });
        }
        Self::locate(config, precision).map(|(family, point)| family.space().config(&point))
    }

    pub(crate) fn check_fits(config: &Config, problem: &Problem, device: &DeviceRecord) -> Result<(), Invalid> {
        let (family, point) = Self::locate(config, problem.precision).map_err(|rejection| invalid!("{rejection}"))?;
        if !device.supports(problem.precision) {
            return Err(invalid!("{} has no double precision", device.name));
        }
        (family.fits)(&point, &Target::new(device, problem)).map_err(|rule| invalid!("on {}, {rule}", device.name))
    }
}

impl Recipe {
    pub fn of(config: &Config, problem: &Problem) -> Result<Self, Rejection> {
        let foreign = || Rejection::Invalid(invalid!("the source of {} is not ours", config.family));
        if Origin::of(&config.family) == Origin::Own {
            return Err(foreign());
        }
        let (family, point) = Family::locate(config, problem.precision)?;
        Ok(family.recipe.ok_or_else(foreign)?(&point, problem.precision, problem.trans))
    }

    /// Whether the library would run `config`: it is ours, fits the device, and copies no more than the matrices hold.
    pub fn serves(config: &Config, problem: &Problem, device: &DeviceRecord) -> bool {
        Self::for_device(config, problem, device)
            .is_ok_and(|recipe| recipe.schedule(&Call::tightly_packed(problem)).is_frugal(problem))
    }

    /// The recipe, if `config` is sound and within the device's limits. Some drivers abort on one that is not.
    pub fn for_device(config: &Config, problem: &Problem, device: &DeviceRecord) -> Result<Self, Invalid> {
        let recipe = Self::of(config, problem).map_err(|rejection| invalid!("{rejection}"))?;
        Family::check_fits(config, problem, device)?;
        let scratch = recipe.schedule(&Call::tightly_packed(problem)).scratch;
        if scratch.values().any(|&bytes| bytes > device.max_allocation_bytes) {
            return Err(invalid!("its scratch memory is more than {} can allocate", device.name));
        }
        Ok(recipe)
    }
}
