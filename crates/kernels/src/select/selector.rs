//! A selector: a few dozen Configs, and the prices that predict which is fastest for any shape.

mod fit;
mod pool;
mod regression;

use std::sync::Arc;

pub use fit::{Surveyed, fit};
use gemmcrowd_core::{Config, DeviceRecord, Precision, Problem, Transposes};
pub use pool::{Pool, Variants};
use serde::{Deserialize, Serialize};

use crate::{
    cost::{CostParts, Costs},
    plan::recipe::along_k,
    select::suite::TRANSPOSE_PAIRS,
    target::Target,
};

/// For one way of storing A and B. A selector from outside is cut to this.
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
    /// It is also run with each of the `fills`, which share its program and its prices.
    kernel: Config,
    fills: Vec<u32>,
    resident: u32,
    /// In the order of [`CostParts`].
    prices: [f32; CostParts::COUNT],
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
    let [a_along_k, b_along_k] = along_k(trans);
    usize::from(a_along_k) + 2 * usize::from(!b_along_k)
}

impl Selector {
    pub fn kernels(&self) -> impl Iterator<Item = &Config> {
        self.members.iter().map(|member| &member.kernel)
    }

    /// It may come from a stranger. A Config that this release does not know, or that does not fit, is left out.
    pub fn for_device(&self, device: &DeviceRecord) -> Chooser {
        let prepare = |member: &Member| {
            let problem = Problem::new(self.precision, Problem::COMMON.size(), TRANSPOSE_PAIRS[pair_of(member.trans)]);
            let variants = Variants::new(&member.kernel, &member.fills, &Target::new(device, &problem))?;
            let is_sound = member.prices.iter().all(|price| price.is_finite() && *price >= 0.0);
            let costs = Costs { resident: member.resident.max(1), prices: CostParts::from_array(member.prices) };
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
