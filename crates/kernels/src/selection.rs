//! Which Configs to consider for a device and a problem.

use gemmcrowd_core::{Config, DeviceRecord, Invalid, Method, Problem, Region, Revisions, Space, Strategy};

use crate::{Catalog, Family, check_method, family::Points, target::Target};

/// What we would run without tuning, which is the guess with the least expected time. Then what to fall back on if the driver refuses it.
pub fn defaults(device: &DeviceRecord, problem: &Problem) -> Vec<Config> {
    defaults_within(device, problem, &Catalog::default().revisions())
}

/// The same for a program that knows only these families.
pub fn defaults_within(device: &DeviceRecord, problem: &Problem, known: &Revisions) -> Vec<Config> {
    let target = Target::new(device, problem);
    let (mut guesses, mut last_resort) = (Vec::new(), None);
    for family in Family::ALL.iter().filter(|family| (family.suits)(&target)) {
        let Some(template) = family.template.filter(|template| (template.may_be_default)(&target)) else { continue };
        let Some((mut space, revision)) =
            narrowed_space(family, &target, &Method::default()).zip(known.of(family.name))
        else {
            continue;
        };
        space.keep_to_revision(revision);
        let Region { space, starts, .. } = (family.region)(space, target, Points::Promising);
        if let Some(first) = starts.first() {
            let costs = (template.expected_costs)(first, &target);
            let nanoseconds = (template.tiling)(first, &target).nanoseconds(problem, target.machine(), &costs);
            guesses.push((nanoseconds, space.config(first)));
        }
        last_resort = starts.last().map(|last| space.config(last));
    }
    guesses.sort_by(|(one, _), (other, _)| one.total_cmp(other));
    let mut defaults: Vec<_> = guesses.into_iter().map(|(_, config)| config).chain(last_resort).collect();
    defaults.dedup();
    defaults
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
        let space = narrowed_space(family, &target, method)?;
        // Someone who lists values in order to study them wants the poor points too.
        let is_study = method.parameters.contains_key(family.name) && method.strategy != Strategy::Search;
        Some((family.region)(space, target, if is_study { Points::All } else { Points::Promising }))
    };
    Ok(Family::spaces().filter(is_wanted).filter_map(region).collect())
}

/// A space with the values that `method` lists, and elsewhere those that can win on `target`.
/// There is none if that leaves a parameter without a value.
fn narrowed_space(family: &Family, target: &Target, method: &Method) -> Option<Space> {
    let mut space = family.space(target.problem.precision);
    let listed = method.parameters.get(family.name).cloned().unwrap_or_default();
    // Someone who names parameters of only one of CLBlast's spaces means that one.
    let is_meant = listed.is_empty() || listed.keys().any(|name| space.has(name));
    for parameter in &mut space.parameters {
        match listed.iter().find(|(name, _)| name.eq_ignore_ascii_case(&parameter.name)) {
            Some((_, values)) => parameter.values.retain(|value| values.contains(value)),
            None => parameter.values.retain(|&value| (family.keeps_value)(&parameter.name, value, target)),
        }
    }
    let has_values = space.parameters.iter().all(|parameter| !parameter.values.is_empty());
    (is_meant && has_values).then_some(space)
}
