//! A selector: a few dozen Configs, with fitted coefficients that predict which is fastest for any shape.

mod fit;
mod pool;
mod regression;

use std::sync::Arc;

pub use fit::{Surveyed, fit};
use gemmcrowd_core::{Config, DeviceRecord, Precision, Problem, Transposes};
pub use pool::{Pool, Variants};
use serde::{Deserialize, Serialize};

use crate::{
    cost::{CostTerms, Costs},
    plan::recipe::k_major,
    select::suite::TRANSPOSE_PAIRS,
    target::Target,
};

/// The limit for each layout of A and B. Further members of a selector from outside are ignored.
const MOST_MEMBERS: usize = 28;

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
}

fn pair_of(trans: Transposes) -> usize {
    let [a_k_major, b_k_major] = k_major(trans);
    usize::from(a_k_major) + 2 * usize::from(!b_k_major)
}

impl Selector {
    pub fn kernels(&self) -> impl Iterator<Item = &Config> {
        self.members.iter().map(|member| &member.kernel)
    }

    /// A selector is untrusted input. A Config that this release does not know, or that does not fit, is left out.
    pub fn for_device(&self, device: &DeviceRecord) -> Chooser {
        let prepare = |member: &Member| {
            let problem = Problem::new(self.precision, Problem::COMMON.size(), TRANSPOSE_PAIRS[pair_of(member.trans)]);
            let variants = Variants::new(&member.kernel, &member.fills, &Target::new(device, &problem))?;
            let is_sound = member.coefficients.iter().all(|coefficient| coefficient.is_finite() && *coefficient >= 0.0);
            let costs =
                Costs { occupancy: member.occupancy.max(1), coefficients: CostTerms::from_array(member.coefficients) };
            is_sound.then_some(Ready { variants, costs })
        };
        let of_pair = |pair| {
            let members = self.members.iter().filter(|member| pair_of(member.trans) == pair);
            members.take(MOST_MEMBERS).filter_map(prepare).collect()
        };
        Chooser { by_pair: std::array::from_fn(of_pair) }
    }
}

impl Chooser {
    /// The Config with the least predicted time, among those that are `allowed`.
    pub fn choose(&self, problem: &Problem, allowed: impl Fn(&Config) -> bool) -> Option<&Arc<Config>> {
        let (mut chosen, mut least) = (None, f32::INFINITY);
        for Ready { variants, costs } in &self.by_pair[pair_of(problem.trans)] {
            for (config, tiling) in &variants.all {
                let nanoseconds = tiling.nanoseconds(problem, variants.hardware, costs);
                if nanoseconds < least && allowed(config) {
                    (chosen, least) = (Some(config), nanoseconds);
                }
            }
        }
        chosen
    }
}
