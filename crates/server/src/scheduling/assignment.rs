//! Which problem a machine should tune next.

use std::collections::{HashMap, HashSet};

use gemmcrowd_core::{Method, Problem, protocol::AssignmentRequest};
use gemmcrowd_kernels::{Family, Origin, check_modest, has_point, regions};

use crate::store::OpenProblem;

/// Display drivers reset a GPU that stays busy for longer.
const LONGEST_CALL_SECONDS: f64 = 0.5;

/// The open_problem where knowledge is thinnest, among those that the device can run in short launches.
pub(crate) fn choose(
    request: &AssignmentRequest,
    mut open_problems: Vec<(OpenProblem, &Method)>,
) -> Option<OpenProblem> {
    let in_hand: HashSet<_> = request.except.iter().collect();
    open_problems.retain(|(OpenProblem { problem, .. }, _)| {
        !in_hand.contains(&problem.0)
            && check_modest(&request.device, &request.speeds, problem, LONGEST_CALL_SECONDS).is_ok()
    });
    open_problems.sort_by_key(|(open_problem, _)| {
        let is_first_duty = open_problem.own_finals == 0
            && open_problem.campaign == "default"
            && open_problem.problem.0 == Problem::COMMON;
        // A result that nobody has confirmed is worth about as little as none, unless someone is on the way.
        let knowledge = if open_problem.wants_second_opinion {
            open_problem.at_work
        } else {
            open_problem.volunteers + open_problem.at_work
        };
        (
            !is_first_duty,
            open_problem.own_finals,
            std::cmp::Reverse(open_problem.priority),
            knowledge,
            open_problem.position,
            open_problem.campaign_id,
        )
    });
    let mut known = HashMap::new();
    let is_runnable = |(open_problem, method): &(OpenProblem, &Method)| {
        let problem = &open_problem.problem.0;
        *known
            .entry((open_problem.campaign_id, problem.precision))
            .or_insert_with(|| has_kernels(request, problem, method))
    };
    open_problems.into_iter().find(is_runnable).map(|(open_problem, _)| open_problem)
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
