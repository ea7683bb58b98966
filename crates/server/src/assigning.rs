//! Which problem a machine should tune next.

use gemmcrowd_core::{DeviceRecord, Method, Problem, limits};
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
    let has_kernels = |problem: &Problem, method: &Method| {
        let suiting = Method { parameters: Default::default(), ..method.clone() };
        regions(device, problem, &suiting).is_ok_and(|regions| regions.iter().any(|region| !region.starts.is_empty()))
    };
    openings.into_iter().find(|(opening, method)| has_kernels(&opening.problem, method)).map(|(opening, _)| opening)
}

/// Volunteers get different seeds, so that they try different Configs. A campaign's own seed makes the
/// series repeatable.
pub(crate) fn seed(opening: &Opening) -> u32 {
    let turn = opening.volunteers + opening.at_work + opening.own_finals;
    opening.seed.map_or_else(|| uuid::Uuid::new_v4().as_u128() as u32, |seed| (seed + turn) as u32)
}
