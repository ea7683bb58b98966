//! Which Configs to consider for a device and a problem.

use gemmcrowd_core::{
    Campaign, Config, DeviceRecord, Invalid, Method, Problem, Region, Strategy, import::Imported, invalid, limits,
};

use crate::{
    CLBLAST, Family, Origin,
    target::{Class, Target},
};

/// What we would run without tuning, then what to fall back on if the driver refuses it.
pub fn defaults(device: &DeviceRecord, problem: &Problem) -> Vec<Config> {
    let regions = regions(device, problem, &Method::default()).unwrap_or_default();
    let first_guess = |region: &Region| Some(region.space.config(region.starts.first()?));
    let last_resort = regions.last().and_then(|region| Some(region.space.config(region.starts.last()?)));
    let mut defaults: Vec<_> = regions.iter().filter_map(first_guess).chain(last_resort).collect();
    defaults.dedup();
    defaults
}

/// Checks that a method names only families, parameters and values that exist.
pub fn check_method(method: &Method) -> Result<(), Invalid> {
    method.validate()?;
    method.families.iter().chain(method.parameters.keys()).try_for_each(|name| Family::parse_name(name).map(drop))?;
    for (name, narrowed) in method.parameters.iter().filter(|(name, _)| Origin::of(name) != Origin::Own) {
        let first = Family::named(name)?;
        for (parameter, values) in narrowed {
            let has = |value: &u32| {
                Family::spaces()
                    .any(|family| family.name == name && family.space().narrow(parameter, &[*value]).is_ok())
            };
            if values.is_empty() || !values.iter().all(has) {
                let spaces = Family::spaces().filter(|family| family.name == name);
                let mut spaces = spaces.map(Family::space).filter(|space| space.has(parameter));
                spaces.next().unwrap_or_else(|| first.space()).narrow(parameter, values)?;
            }
        }
    }
    Ok(())
}

pub fn parse_campaign(text: &str) -> Result<Campaign, Invalid> {
    text.parse().and_then(|campaign: Campaign| check_method(&campaign.method).map(|()| campaign))
}

/// Another tool's result as a point of one of our spaces, if it is one.
pub fn imported_config(result: &Imported) -> Option<Config> {
    let config = Config { family: CLBLAST.to_owned(), revision: 1, parameters: result.config.clone() };
    Family::current(&config, result.problem.precision).ok().filter(|_| result.library == CLBLAST)
}

/// What a search by `method` may visit, besides researchers' own kernels.
pub fn regions(device: &DeviceRecord, problem: &Problem, method: &Method) -> Result<Vec<Region>, Invalid> {
    check_method(method)?;
    let target = Target::new(device, problem);
    let is_wanted = |family: &&Family| match &method.families[..] {
        [] => (family.suits)(&target),
        names => names.iter().any(|name| name == family.name),
    };
    let region = |family: &Family| {
        let mut space = family.space();
        let narrowed = method.parameters.get(family.name);
        if narrowed.is_some_and(|narrowed| !narrowed.is_empty() && !narrowed.keys().any(|name| space.has(name))) {
            return None;
        }
        for parameter in &mut space.parameters {
            match narrowed.into_iter().flatten().find(|(name, _)| name.eq_ignore_ascii_case(&parameter.name)) {
                Some((_, values)) => parameter.values.retain(|value| values.contains(value)),
                None => parameter.values.retain(|&value| (family.keeps_value)(&parameter.name, value, &target)),
            }
        }
        // Someone who lists values in order to study them wants the poor points too.
        let only_promising = narrowed.is_none() || method.strategy == Strategy::Search;
        let is_empty = space.parameters.iter().any(|parameter| parameter.values.is_empty());
        (!is_empty).then(|| (family.region)(space, target, only_promising))
    };
    Ok(Family::spaces().filter(is_wanted).filter_map(region).collect())
}

/// A region can be too large to list, so one that has no good guess is sampled.
pub fn has_point(region: &Region) -> bool {
    const SAMPLES: usize = 20_000;
    let mut rng = fastrand::Rng::with_seed(0);
    let mut sample = || -> Option<Vec<u32>> {
        region.space.parameters.iter().map(|parameter| rng.choice(&parameter.values).copied()).collect()
    };
    !region.starts.is_empty() || (0..SAMPLES).any(|_| sample().is_some_and(|point| (region.admits)(&point)))
}

/// Whether a volunteer's computer stays usable during a problem, in memory and with calls of at most `seconds`.
pub fn check_modest(device: &DeviceRecord, problem: &Problem, seconds: f64) -> Result<(), Invalid> {
    device.can_run(problem)?;
    let is_modest = rough_seconds(device, problem) <= seconds && problem.bytes() <= limits::ASSIGNED_BYTES;
    if !is_modest && *problem != Problem::COMMON {
        return Err(invalid!("{problem} is too large for short launches on this device"));
    }
    Ok(())
}

/// A cautious guess at one call's time before anything was measured, for keeping launches short.
pub fn rough_seconds(device: &DeviceRecord, problem: &Problem) -> f64 {
    /// The share of the peak that a middling candidate reaches.
    const EFFICIENCY: f64 = 0.25;
    let target = Target::new(device, problem);
    let lanes = match target.class {
        Class::Cpu => target.vector_bytes / 4,
        Class::Mobile => 32,
        Class::Compact | Class::Large => 64,
    };
    let slowdown = match (problem.precision.is_double(), target.class, target.compute_capability) {
        (false, ..) => 1.0,
        (true, Class::Cpu, _) | (true, _, Some((6..=10, 0))) => 2.0,
        _ => 32.0,
    };
    // Some mobile drivers report a clock of a few MHz.
    let hertz = f64::from(device.clock_mhz.clamp(500, 5000)) * 1e6;
    problem.operations() * slowdown / (2.0 * f64::from(target.compute_units * lanes) * hertz * EFFICIENCY)
}
