//! Which Configs to consider for a device and a problem.

use gemmcrowd_core::{Config, DeviceRecord, Invalid, Method, Problem, Region, Strategy};

use crate::{
    Family,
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
    for name in &method.families {
        Family::named(name)?;
    }
    for (name, narrowed) in &method.parameters {
        let mut space = Family::named(name)?.space();
        narrowed.iter().try_for_each(|(parameter, values)| space.narrow(parameter, values))?;
    }
    Ok(())
}

/// What a search by `method` may visit.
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
        for parameter in &mut space.parameters {
            match narrowed.and_then(|narrowed| narrowed.get(&parameter.name)) {
                Some(values) => parameter.values.retain(|value| values.contains(value)),
                None => parameter.values.retain(|&value| (family.keeps_value)(&parameter.name, value, &target)),
            }
        }
        // Someone who lists values in order to study them wants the poor points too.
        let only_promising = narrowed.is_none() || method.strategy == Strategy::Search;
        (family.region)(space, target, only_promising)
    };
    Ok(Family::ALL.iter().filter(is_wanted).map(region).collect())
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
