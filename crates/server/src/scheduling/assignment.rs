//! Which problem a machine should tune next.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
};

use gemmcrowd_core::{
    Method, Problem,
    protocol::{AssignmentRequest, NoWork},
};
use gemmcrowd_kernels::{Origin, any_region, check_short_launches, has_point};

use crate::{
    rules::default_campaign::{BREADTH, place_of_weakness},
    store::{DEFAULT_CAMPAIGN, OpenProblem, Progress},
};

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
    /// After its first problems, the default campaign goes to where the crowd table is weakest.
    place: usize,
    position: usize,
    campaign: i64,
}

impl Urgency {
    fn of(open: &OpenProblem, request: &AssignmentRequest) -> Self {
        let Progress { own_finals, volunteers, at_work, wants_second_opinion, .. } = open.progress;
        // A result that nobody has confirmed is worth about as little as none, unless someone is on the way.
        let knowledge = if wants_second_opinion { at_work } else { volunteers + at_work };
        let seed = request.machine.as_u64_pair().1 ^ open.problem_id as u64;
        Self {
            is_not_first_duty: own_finals > 0
                || open.campaign.name != DEFAULT_CAMPAIGN
                || open.problem != Problem::COMMON,
            own_finals,
            priority: Reverse(open.campaign.priority),
            knowledge,
            lot: if knowledge < Progress::PLENTY { 0 } else { fastrand::Rng::with_seed(seed).u64(..) },
            place: match open.weakness.filter(|_| open.campaign.name == DEFAULT_CAMPAIGN && open.position >= BREADTH) {
                Some(weakness) => place_of_weakness(open.problem.precision, weakness),
                None => open.position,
            },
            position: open.position,
            campaign: open.campaign.id,
        }
    }
}

/// The problem where knowledge is thinnest, among those that the device can run in short launches.
pub(crate) fn choose(request: &AssignmentRequest, mut open_problems: Vec<OpenProblem>) -> Result<OpenProblem, NoWork> {
    let running = open_problems.len();
    let in_hand: HashSet<_> = request.except.iter().collect();
    open_problems.retain(|OpenProblem { problem, progress, .. }| !progress.is_answered && !in_hand.contains(problem));
    open_problems.sort_by_cached_key(|open| Urgency::of(open, request));
    let mut known = HashMap::new();
    let is_runnable = |OpenProblem { campaign, problem, .. }: &OpenProblem| {
        is_small_enough(request, problem)
            && *known
                .entry((campaign.id, problem.precision))
                .or_insert_with(|| has_kernels(request, problem, &campaign.method))
    };
    match open_problems.iter().position(is_runnable) {
        Some(position) => Ok(open_problems.swap_remove(position)),
        None if running == 0 => Err(NoWork::Paused),
        None if open_problems.len() < running => Err(NoWork::Finished),
        None => Err(obstacle(request, &open_problems)),
    }
}

/// Of the reasons why a machine can run none of these, the one that its volunteer can most easily remove.
fn obstacle(request: &AssignmentRequest, open_problems: &[OpenProblem]) -> NoWork {
    let of_one = |OpenProblem { campaign, problem, .. }: &OpenProblem| {
        let lacks = |origin| {
            campaign.method.families.iter().any(|it| Origin::of(it) == origin && !request.extra_families.contains(it))
        };
        match is_small_enough(request, problem) {
            true if lacks(Origin::Own) => NoWork::NeedsKernel,
            true if lacks(Origin::Clblast) => NoWork::NeedsClblast,
            false if request.device.supports(problem.precision) => NoWork::TooLarge,
            _ => NoWork::Unsuited,
        }
    };
    open_problems.iter().map(of_one).min().unwrap_or(NoWork::Finished)
}

/// Whether the machine would be given any of these problems.
pub(crate) fn suits_any(request: &AssignmentRequest, problems: &[Problem], method: &Method) -> bool {
    let small_enough = problems.iter().filter(|problem| is_small_enough(request, problem));
    let one_of_each_precision: HashMap<_, _> = small_enough.map(|problem| (problem.precision, problem)).collect();
    one_of_each_precision.values().any(|problem| has_kernels(request, problem, method))
}

fn is_small_enough(request: &AssignmentRequest, problem: &Problem) -> bool {
    check_short_launches(&request.device, &request.speeds, problem, LONGEST_CALL_SECONDS).is_ok()
}

fn has_kernels(request: &AssignmentRequest, problem: &Problem, method: &Method) -> bool {
    let has = |family: &String| Origin::of(family) == Origin::BuiltIn || request.extra_families.contains(family);
    // Only the volunteer has the descriptor of a researcher's kernel, so only they can tell what it fits.
    method.families.iter().any(|family| Origin::of(family) == Origin::Own && has(family))
        || any_region(&request.device, problem, method, |region| has(&region.space.family) && has_point(region))
}
