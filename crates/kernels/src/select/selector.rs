//! A selector: a few dozen Configs, with fitted coefficients that predict which is fastest for any shape.

mod fit;
mod pool;
mod regression;

use std::sync::{Arc, OnceLock};

pub use fit::{Surveyed, fit};
use gemmcrowd_core::{Config, DeviceRecord, Precision, Problem, Transposes};
pub use pool::{Pool, Variants};
use serde::{Deserialize, Serialize};

use crate::{
    cost::{CostTerms, Costs},
    select::{
        portfolio::Portfolio,
        suite::{TRANSPOSE_PAIRS, pair_of},
    },
    target::Target,
};

/// The limit for each layout of A and B. Further members of a selector from outside are ignored.
const MOST_MEMBERS: usize = 28;

/// A program that the defaults do not use costs another build, so it must be predicted to be this much faster.
const LEAST_SPEEDUP: f32 = 1.1;

/// The factor on the predicted times of a Config.
fn penalty(config: &Config, portfolio: &Portfolio) -> f32 {
    if portfolio.has(config) { 1.0 } else { LEAST_SPEEDUP }
}

/// Plain data, for one model, stack and precision.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Selector {
    pub precision: Precision,
    members: Vec<Member>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Member {
    trans: Transposes,
    /// It also runs with each of the `fills`, which share its program and its coefficients.
    kernel: Config,
    fills: Vec<u32>,
    #[serde(rename = "resident")]
    occupancy: u32,
    /// In the order of [`CostTerms`].
    #[serde(rename = "prices")]
    coefficients: [f32; CostTerms::COUNT],
}

/// A selector that is ready for one device.
pub struct Chooser {
    /// In the order of [`TRANSPOSE_PAIRS`].
    by_pair: [Vec<Ready>; 4],
}

struct Ready {
    variants: Variants,
    costs: Costs,
    target: Target,
    /// Left until the first choice, as a program may never use this pair of transposes.
    penalty: OnceLock<f32>,
}

impl Selector {
    pub fn kernels(&self) -> impl Iterator<Item = &Config> {
        self.members.iter().map(|member| &member.kernel)
    }

    /// A selector is untrusted input. A Config that this release does not know, or that does not fit, is left out.
    pub fn for_device(&self, device: &DeviceRecord) -> Chooser {
        let prepare = |member: &Member| {
            let problem = Problem::new(self.precision, Problem::COMMON.size(), TRANSPOSE_PAIRS[pair_of(member.trans)]);
            let target = Target::new(device, &problem);
            let variants = Variants::new(&member.kernel, &member.fills, &target)?;
            let is_sound = member.coefficients.iter().all(|coefficient| coefficient.is_finite() && *coefficient >= 0.0);
            let costs =
                Costs { occupancy: member.occupancy.max(1), coefficients: CostTerms::from_array(member.coefficients) };
            is_sound.then_some(Ready { variants, costs, target, penalty: OnceLock::new() })
        };
        let of_pair = |pair| {
            let members = self.members.iter().filter(|member| pair_of(member.trans) == pair);
            members.take(MOST_MEMBERS).filter_map(prepare).collect()
        };
        Chooser { by_pair: std::array::from_fn(of_pair) }
    }
}

impl Chooser {
    /// The Config with the least predicted time, among those that are `allowed`. Programs outside the defaults'
    /// portfolio need a clear gain.
    pub fn choose(&self, problem: &Problem, allowed: impl Fn(&Config) -> bool) -> Option<&Arc<Config>> {
        let (mut chosen, mut least) = (None, f32::INFINITY);
        for ready @ Ready { variants, costs, target, .. } in &self.by_pair[pair_of(problem.trans)] {
            let penalty = ready.penalty.get_or_init(|| penalty(variants.unsplit(), &Portfolio::of(target)));
            for (config, tiling) in &variants.all {
                let nanoseconds = penalty * tiling.nanoseconds(problem, variants.hardware, costs);
                if nanoseconds < least && allowed(config) {
                    (chosen, least) = (Some(config), nanoseconds);
                }
            }
        }
        chosen
    }
}
