//! Which problem a machine should tune next.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
};

use gemmcrowd_core::{Method, Problem, protocol::AssignmentRequest};
use gemmcrowd_kernels::{Family, Origin, check_modest, has_point, regions};

use crate::store::{DEFAULT_CAMPAIGN, OpenProblem};

/// Display drivers reset a GPU that stays busy for longer.
const LONGEST_CALL_SECONDS: f64 = 0.5;

/// What decides between problems, the weightiest first. The least is taken.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Urgency {
    is_not_first_duty: bool,
    own_finals: i64,
    priority: Reverse<i32>,
    knowledge: i64,
    /// Where plenty is known about all, machines spread out instead of following the campaign's order.
    lot: u64,
    position: i32,
    campaign: i64,
}

impl Urgency {
    fn of(open: &OpenProblem, request: &AssignmentRequest) -> Self {
        // A result that nobody has confirmed is worth about as little as none, unless someone is on the way.
        let knowledge = if open.wants_second_opinion { open.at_work } else { open.volunteers + open.at_work };
        let seed = request.machine.as_u64_pair().1 ^ open.problem_id as u64;
        Self {
            is_not_first_duty: open.own_finals > 0
                || open.campaign != DEFAULT_CAMPAIGN
                || open.problem.0 != Problem::COMMON,
            own_finals: open.own_finals,
            priority: Reverse(open.priority),
            knowledge,
            lot: if knowledge < OpenProblem::PLENTY { 0 } else { fastrand::Rng::with_seed(seed).u64(..) },
            position: open.position,
            campaign: open.campaign_id,
        }
    }
}

/// The problem where knowledge is thinnest, among those that the device can run in short launches.
pub(crate) fn choose(
    request: &AssignmentRequest,
    mut open_problems: Vec<(OpenProblem, &Method)>,
) -> Option<OpenProblem> {
    let in_hand: HashSet<_> = request.except.iter().collect();
    open_problems.retain(|(open, _)| {
        !open.is_answered && !in_hand.contains(&open.problem.0) && is_modest(request, &open.problem)
    });
    open_problems.sort_by_cached_key(|(open, _)| Urgency::of(open, request));
    let mut known = HashMap::new();
    let is_runnable = |(open, method): &(OpenProblem, &Method)| {
        *known
            .entry((open.campaign_id, open.problem.precision))
            .or_insert_with(|| has_kernels(request, &open.problem, method))
    };
    open_problems.into_iter().find(is_runnable).map(|(open, _)| open)
}

/// Whether the machine would be given any of these problems.
pub(crate) fn suits_any(request: &AssignmentRequest, problems: &[Problem], method: &Method) -> bool {
    let modest = problems.iter().filter(|problem| is_modest(request, problem));
    let one_of_each_precision: HashMap<_, _> = modest.map(|problem| (problem.precision, problem)).collect();
    one_of_each_precision.values().any(|problem| has_kernels(request, problem, method))
}

fn is_modest(request: &AssignmentRequest, problem: &Problem) -> bool {
    check_modest(&request.device, &request.speeds, problem, LONGEST_CALL_SECONDS).is_ok()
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
