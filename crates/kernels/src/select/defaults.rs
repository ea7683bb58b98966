//! The Configs that run without tuning.

use gemmcrowd_core::{Config, DeviceRecord, Probed, Problem};
use itertools::Itertools;

use super::{
    portfolio::{Choice, Member, Portfolio},
    suite::SEARCHED,
};
use crate::{
    families::{family::Family, last_resort},
    plan::tiling::Tiling,
    target::Target,
};

/// The default, which is the Config of the device's portfolio with the least predicted time. After it come the Configs
/// to fall back on if it cannot be used: the best without TMA, the best of each other family, and the last resort.
pub fn defaults(device: &DeviceRecord, problem: &Problem) -> Vec<Config> {
    let target = Target::new(device, problem);
    let portfolio = Portfolio::of(&target);
    let members = ranked(&portfolio.members, &target, Tiling::keeps_copies_small);
    // A call's offsets can force copies that are too large. Such a call must stay within the portfolio too.
    let at_any_offset = match members.first() {
        Some(first) if first.tiling().always_keeps_copies_small(problem) => Vec::new(),
        _ => ranked(&portfolio.members, &target, Tiling::always_keeps_copies_small),
    };
    let mut of_each_family = members.clone();
    of_each_family.extend(ranked(&portfolio.reserves, &target, Tiling::keeps_copies_small));
    of_each_family.sort_by(Choice::by_time);

    let first = members.iter().take(1).chain(at_any_offset.first());
    let fallbacks =
        members.iter().take(1).chain(&of_each_family).unique_by(|choice| (choice.family(), choice.tiling().uses_tma));
    let choices = first.chain(fallbacks).map(|choice| choice.config());
    choices.chain([last_resort(&target)]).unique().collect()
}

/// The first of [`defaults`], with its tiling and its predicted time, unless it is the last resort.
pub(super) fn default_choice(target: &Target) -> Option<(Config, Tiling, f32)> {
    let portfolio = Portfolio::of(target);
    let first = *ranked(&portfolio.members, target, Tiling::keeps_copies_small).first()?;
    Some((first.config(), *first.tiling(), first.nanoseconds))
}

/// Whether a probe from elsewhere is safe to believe: even if the driver's claims are true after all, the defaults that
/// it leads to are not far behind. Too much parallelism costs little, and too little costs a lot.
pub fn is_plausible(device: &DeviceRecord, probed: &Probed) -> bool {
    const FAR_BEHIND: f32 = 3.0;
    let records = [None, Some(*probed)].map(|probed| DeviceRecord { probed, ..device.clone() });
    let slowdown = |problem: &Problem| {
        let [claimed, probed] = records.each_ref().map(|record| Target::new(record, problem));
        if claimed == probed {
            return Some(1.0);
        }
        let ((.., claimed_nanoseconds), (config, tiling, _)) = (default_choice(&claimed)?, default_choice(&probed)?);
        let (family, point) = Family::locate(&config, problem.precision).ok()?;
        let costs = (family.template?.prior_costs)(&point, &claimed);
        Some(tiling.nanoseconds(problem, claimed.hardware(), &costs) / claimed_nanoseconds)
    };
    let problems = SEARCHED.map(|shape| Problem::COMMON.with_shape(shape));
    problems.iter().all(|problem| slowdown(problem).is_some_and(|slowdown| slowdown <= FAR_BEHIND))
}

/// The fastest `allowed` variant of each program, the fastest first.
fn ranked<'a>(members: &'a [Member], target: &Target, allowed: fn(&Tiling, &Problem) -> bool) -> Vec<Choice<'a>> {
    members.iter().filter_map(|member| member.fastest(target, allowed)).sorted_by(Choice::by_time).collect()
}
