//! Judges a Config from outside against its family's space and a device's limits, and gives its recipe.

use gemmcrowd_core::{
    CLBLAST, Config, DeviceRecord, Invalid, Origin, Precision, Problem, check_parameters, import::Imported, invalid,
};

use crate::{
    families::family::Family,
    plan::{call::Call, recipe::Recipe},
    target::Target,
};

/// The largest k that the defaults are known to finish on a driver that truncates loops.
const MOST_K_WITH_TRUNCATED_LOOPS: u32 = 1 << 14;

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
    /// Whether `config` is a point of its family's space.
    pub fn validate(config: &Config, precision: Precision) -> Result<(), Rejection> {
        match config.origin() {
            Origin::Own => check_parameters(&config.parameters).map_err(Rejection::Invalid),
            _ => Self::locate(config, precision).map(drop),
        }
    }

    /// The space that `config` is meant for. CLBlast has three under one name.
    fn closest_to(config: &Config) -> Result<&'static Self, Invalid> {
        // If the Config is in none of them, the error comes from the space that shares the most values with it.
        let mut closest = Self::named(&config.family)?;
        for family in Self::spaces_named(&config.family) {
            if family.values_shared_with(config) > closest.values_shared_with(config) {
                closest = family;
            }
        }
        Ok(closest)
    }

    fn values_shared_with(&self, config: &Config) -> usize {
        let is_shared =
            |name: &str, values: &[u32]| config.parameters.get(name).is_some_and(|value| values.contains(value));
        self.parameters.iter().filter(|(name, values)| is_shared(name, values)).count()
    }

    /// The space that `config` lies in, and its point there.
    pub(crate) fn locate(config: &Config, precision: Precision) -> Result<(&'static Self, Vec<u32>), Rejection> {
        let family = Self::closest_to(config).map_err(Rejection::Unknown)?;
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
        let space = family.space(precision);
        let point = space.point(config).map_err(Rejection::Invalid)?;
        if !space.additions.is_empty() && space.config(&point).revision > config.revision {
            return Err(Rejection::Invalid(invalid!(
                "revision {} of {} lacks those values",
                config.revision,
                family.name
            )));
        }
        (family.check)(&point, precision).map_err(|rule| Rejection::Invalid(invalid!("in {}, {rule}", family.name)))?;
        Ok((family, point))
    }

    /// `config` as we write it: at the lowest revision that expresses it.
    pub fn current(config: &Config, precision: Precision) -> Result<Config, Rejection> {
        if config.origin() == Origin::Own {
            return Self::validate(config, precision).map(|()| Config { revision: 1, ..config.clone() });
        }
        Self::locate(config, precision).map(|(family, point)| family.space(precision).config(&point))
    }

    pub(crate) fn check_fits(config: &Config, problem: &Problem, device: &DeviceRecord) -> Result<(), Invalid> {
        let (family, point) = Self::locate(config, problem.precision).map_err(|rejection| invalid!("{rejection}"))?;
        if !device.supports(problem.precision) {
            return Err(invalid!("{} has no double precision", device.name));
        }
        let target = Target::new(device, problem);
        if target.truncates_loops && problem.k > MOST_K_WITH_TRUNCATED_LOOPS {
            return Err(invalid!("{} truncates long loops, so it cannot run a k of {}", device.name, problem.k));
        }
        (family.fits)(&point, &target).map_err(|rule| invalid!("on {}, {rule}", device.name))
    }
}

/// Another tool's result as a point of one of our spaces, if it is one.
pub fn imported_config(result: &Imported) -> Option<Config> {
    let config = Config { family: CLBLAST.to_owned(), revision: 1, parameters: result.config.clone() };
    Family::current(&config, result.problem.precision).ok().filter(|_| result.library == CLBLAST)
}

impl Recipe {
    /// The recipe is correct on any device that can run it. `device` only sets the size of a wave for split-K.
    pub fn of(config: &Config, problem: &Problem, device: &DeviceRecord) -> Result<Self, Rejection> {
        let foreign = || Rejection::Invalid(invalid!("the source of {} is not ours", config.family));
        if config.origin() == Origin::Own {
            return Err(foreign());
        }
        let (family, point) = Family::locate(config, problem.precision)?;
        Ok((family.template.ok_or_else(foreign)?.recipe)(&point, &Target::new(device, problem)))
    }

    /// Whether the library would run `config`: it is ours, fits the device, and copies no more than the matrices hold.
    pub fn serves(config: &Config, problem: &Problem, device: &DeviceRecord) -> bool {
        Self::for_device(config, problem, device)
            .is_ok_and(|recipe| recipe.schedule(&Call::tightly_packed(problem)).keeps_copies_small(problem))
    }

    /// The recipe, if `config` is sound and within the device's limits. Some drivers abort on one that is not.
    pub fn for_device(config: &Config, problem: &Problem, device: &DeviceRecord) -> Result<Self, Invalid> {
        let recipe = Self::of(config, problem, device).map_err(|rejection| invalid!("{rejection}"))?;
        Family::check_fits(config, problem, device)?;
        let scratch = recipe.schedule(&Call::tightly_packed(problem)).scratch;
        if scratch.values().any(|&bytes| bytes > device.max_allocation_bytes) {
            return Err(invalid!("its scratch memory is more than {} can allocate", device.name));
        }
        Ok(recipe)
    }
}
