//! Which problem a machine should tune next.

use std::collections::{HashMap, HashSet};

use gemmcrowd_core::{Method, Problem, protocol::AssignmentRequest};
use gemmcrowd_kernels::{Family, Origin, check_modest, has_point, regions};

use crate::store::Opening;

/// Display drivers reset a GPU that stays busy for longer.
const LONGEST_CALL_SECONDS: f64 = 0.5;

/// The opening where knowledge is thinnest, among those that the device can run in short launches.
pub(crate) fn choose(request: &AssignmentRequest, mut openings: Vec<(Opening, &Method)>) -> Option<Opening> {
    let in_hand: HashSet<_> = request.except.iter().collect();
    openings.retain(|(Opening { problem, .. }, _)| {
        !in_hand.contains(&problem.0) && check_modest(&request.device, problem, LONGEST_CALL_SECONDS).is_ok()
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
        *known.entry((opening.campaign_id, problem.precision)).or_insert_with(|| has_kernels(request, problem, method))
    };
    openings.into_iter().find(is_runnable).map(|(opening, _)| opening)
}

fn has_kernels(request: &AssignmentRequest, problem: &Problem, method: &Method) -> bool {
    let has = |family: &String| match request.families.is_empty() {
        true => Origin::of(family) == Origin::BuiltIn,
        false => request.families.contains_key(family),
    };
    // A client refuses a method that names what it has never heard of, and a space's values change with its revision.
    let is_older =
        |(name, revision): (&String, &u32)| Family::named(name).is_ok_and(|family| *revision < family.revision);
    let is_known = |name: &String| Origin::of(name) != Origin::BuiltIn || has(name);
    if !method.families.iter().chain(method.parameters.keys()).all(is_known)
        || request.families.iter().any(|known| method.parameters.contains_key(known.0) && is_older(known))
    {
        return false;
    }
    // Only the volunteer has the descriptor of a researcher's kernel, so only they can tell what it fits.
    method.families.iter().any(|family| Origin::of(family) == Origin::Own && has(family))
        || regions(&request.device, problem, method)
            .is_ok_and(|regions| regions.iter().any(|region| has(&region.space.family) && has_point(region)))
}
