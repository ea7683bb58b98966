//! The Configs that a search may visit, for a device and a problem.

use gemmcrowd_core::{Config, DeviceRecord, Invalid, Method, Parameter, Problem, Region, Space, Strategy};

use crate::{
    families::{
        family::{Family, Points, TemplateFunctions},
        method::check_method,
    },
    target::Target,
};

/// The guesses that are predicted to take at most `factor` times as long as the best of them.
pub(crate) fn close_guesses(device: &DeviceRecord, problem: &Problem, factor: f32) -> Vec<Config> {
    let families = guesses_by_family(&Target::new(device, problem));
    let all: Vec<_> = families.iter().flat_map(Guesses::predicted).collect();
    let least = all.iter().map(|(nanoseconds, _)| *nanoseconds).fold(f32::INFINITY, f32::min);
    all.into_iter().filter(|(nanoseconds, _)| *nanoseconds <= factor * least).map(|(_, config)| config).collect()
}

/// Where a search of one family would start.
struct Guesses {
    template: TemplateFunctions,
    target: Target,
    region: Region,
}

impl Guesses {
    /// Each with its predicted nanoseconds, in the family's order.
    fn predicted(&self) -> impl Iterator<Item = (f32, Config)> {
        let Self { template, target, region } = self;
        region.starts.iter().map(|point| {
            let (tiling, costs) = ((template.tiling)(point, target), (template.prior_costs)(point, target));
            (tiling.nanoseconds(&target.problem, target.hardware(), &costs), region.space.config(point))
        })
    }
}

/// Of the families that may give a default.
fn guesses_by_family(target: &Target) -> Vec<Guesses> {
    let guesses = |family: &Family| {
        let template = family.template.filter(|template| template.may_be_default)?;
        let space = narrowed_space(family, target, &Method::default())?;
        Some(Guesses { template, target: *target, region: (family.region)(space, *target, Points::Promising) })
    };
    Family::ALL.iter().filter(|family| (family.suits)(target)).filter_map(guesses).collect()
}

/// What a search by `method` may visit, besides researchers' own kernels.
pub fn regions(device: &DeviceRecord, problem: &Problem, method: &Method) -> Result<Vec<Region>, Invalid> {
    check_method(method).map(|()| each_region(Target::new(device, problem), method).collect())
}

/// Whether one of those regions `is_wanted`. It starts with the last family, whose guesses are the cheapest to compute.
pub fn any_region(
    device: &DeviceRecord,
    problem: &Problem,
    method: &Method,
    is_wanted: impl Fn(&Region) -> bool,
) -> bool {
    check_method(method).is_ok() && each_region(Target::new(device, problem), method).rev().any(|it| is_wanted(&it))
}

fn each_region(target: Target, method: &Method) -> impl DoubleEndedIterator<Item = Region> {
    let is_wanted = move |family: &&Family| match &method.families[..] {
        [] => (family.suits)(&target),
        names => names.iter().any(|name| name == family.name),
    };
    let region = move |family: &Family, is_of_kind: fn(&str, u32) -> bool| {
        let mut space = narrowed_space(family, &target, method)?;
        for Parameter { name, values } in &mut space.parameters {
            values.retain(|&value| is_of_kind(name, value));
            values.first()?;
        }
        // A sweep over listed values is a study, which should include the slow points too.
        let is_study = method.parameters.contains_key(family.name) && method.strategy != Strategy::Search;
        Some((family.region)(space, target, if is_study { Points::All } else { Points::Promising }))
    };
    let of_family = move |family: &'static Family| family.kinds.iter().filter_map(move |&kind| region(family, kind));
    Family::spaces().filter(is_wanted).flat_map(of_family)
}

/// A space with the values that `method` lists, and elsewhere those that can win on `target`.
/// There is none if that leaves a parameter without a value.
pub(super) fn narrowed_space(family: &Family, target: &Target, method: &Method) -> Option<Space> {
    let mut space = family.space(target.problem.precision);
    let listed = method.parameters.get(family.name).cloned().unwrap_or_default();
    // If the listed parameters belong to only one of CLBlast's spaces, only that space is searched.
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
