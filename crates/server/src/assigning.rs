//! Which problem a machine should tune next.

use std::collections::HashMap;

use gemmcrowd_core::{DeviceRecord, Method, Problem, Region, limits};
use gemmcrowd_kernels::{regions, rough_seconds};

use crate::store::Opening;

/// Display drivers reset a GPU that stays busy for longer.
const LONGEST_CALL_SECONDS: f64 = 0.5;

/// The opening where knowledge is thinnest, among those that the device can run in short launches.
pub(crate) fn choose(device: &DeviceRecord, mut openings: Vec<(Opening, &Method)>) -> Option<Opening> {
    openings.retain(|(opening, _)| {
        let problem = &opening.problem.0;
        let is_modest =
            rough_seconds(device, problem) <= LONGEST_CALL_SECONDS && problem.bytes() <= limits::ASSIGNED_BYTES;
        device.can_run(problem).is_ok() && (is_modest || *problem == Problem::COMMON)
    });
    openings.sort_by_key(|(opening, _)| {
        let is_first_duty =
            opening.own_finals == 0 && opening.campaign == "default" && opening.problem.0 == Problem::COMMON;
        // A result that nobody has confirmed is worth about as little as none, unless someone is on the way.
        let knowledge =
            if opening.wants_second_opinion { opening.at_work } else { opening.volunteers + opening.at_work };
        (
            !is_first_duty,
            opening.own_finals,
            std::cmp::Reverse(opening.priority),
            knowledge,
            opening.position,
            opening.campaign_id,
        )
    });
    let mut known = HashMap::new();
    let is_runnable = |(opening, method): &(Opening, &Method)| {
        let problem = &opening.problem.0;
        *known.entry((opening.campaign_id, problem.precision)).or_insert_with(|| has_kernels(device, problem, method))
    };
    openings.into_iter().find(is_runnable).map(|(opening, _)| opening)
}

/// A region can be too large to list, so one that has no good guess is sampled.
fn has_kernels(device: &DeviceRecord, problem: &Problem, method: &Method) -> bool {
    const SAMPLES: usize = 20_000;
    let mut rng = fastrand::Rng::with_seed(0);
    let has_point = |region: &Region| {
        let mut sample = || {
            region
                .space
                .parameters
                .iter()
                .map(|parameter| rng.choice(&parameter.values).copied())
                .collect::<Option<Vec<_>>>()
        };
        !region.starts.is_empty() || (0..SAMPLES).any(|_| sample().is_some_and(|point| (region.admits)(&point)))
    };
    regions(device, problem, method).is_ok_and(|regions| regions.iter().any(has_point))
}
