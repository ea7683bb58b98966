//! The Configs that run without tuning.

use gemmcrowd_core::{Config, DeviceRecord, Problem};
use itertools::Itertools;

use super::portfolio::{Choice, Member, Portfolio};
use crate::{families::last_resort, plan::tiling::Tiling, target::Target};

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

/// The fastest `allowed` variant of each program, the fastest first.
fn ranked<'a>(members: &'a [Member], target: &Target, allowed: fn(&Tiling, &Problem) -> bool) -> Vec<Choice<'a>> {
    members.iter().filter_map(|member| member.fastest(target, allowed)).sorted_by(Choice::by_time).collect()
}
