//! The campaign that every site has: the library suite, in an order that serves even a short visit well.

use gemmcrowd_core::{Campaign, Method, Precision, ProblemSet};
use gemmcrowd_kernels::suite;

/// Any final serves it.
pub(crate) const DEFAULT_CAMPAIGN: &str = "default";

/// Its first problems. Each begins the survey of another precision or pair of transposes, or is a common problem.
pub(crate) const BREADTH: usize = 9;

pub(crate) fn default_campaign() -> Campaign {
    let [s, h, d, c, z] = [Precision::S, Precision::H, Precision::D, Precision::C, Precision::Z].map(suite::searched);
    // Applications mostly call single and half precision, so those take turns, and the others follow.
    let breadth: [_; BREADTH] = [s[0], s[1], h[0], s[2], h[1], h[2], d[0], c[0], z[0]];
    let usual = s.into_iter().zip(h).flat_map(<[_; 2]>::from);
    let mut problems = ProblemSet::default();
    problems.add(breadth.into_iter().chain(usual).chain([d, c, z].concat())).expect("they are few and valid");
    Campaign {
        name: DEFAULT_CAMPAIGN.to_owned(),
        description:
            "What the crowd table needs: first a look at every sort of shape, then searches where it is weakest.".into(),
        priority: 0,
        seed: None,
        problems: problems.into_vec(),
        method: Method::default(),
        surveys: true,
    }
}
