//! The campaign that every site has: the library suite, in an order that serves even a short visit well.

use gemmcrowd_core::{Campaign, Method, Precision, ProblemSet};
use gemmcrowd_kernels::suite;

/// Any final serves it.
pub(crate) const DEFAULT_CAMPAIGN: &str = "default";

/// Its first problems. Each begins the survey of another precision or pair of transposes, or is a common problem.
pub(crate) const BREADTH: usize = 11;

pub(crate) fn default_campaign() -> Campaign {
    let [h, s, d, c, z, b, hs, bs, q8, q4] = Precision::ALL.map(suite::searched);
    // Applications mostly call single and half precision, so those take turns, and the others follow.
    let breadth: [_; BREADTH] = [s[0], s[1], h[0], s[2], h[1], h[2], q4[0], d[0], q8[0], c[0], z[0]];
    let usual = s.into_iter().zip(h).flat_map(<[_; 2]>::from);
    let later = [b[0], bs[0], hs[0]].into_iter().chain(usual).chain([q4, q8, d, c, z, b, bs, hs].concat());
    let mut problems = ProblemSet::default();
    problems.add(breadth.into_iter().chain(later)).expect("they are few and valid");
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

/// A problem's place in the campaign's order. `weaker` counts the problems of its precision that the crowd table serves
/// worse. Single and half precision each get eight turns for every turn of another precision.
pub(crate) fn place_of_weakness(precision: Precision, weaker: usize) -> usize {
    const RARITY: usize = 8;
    BREADTH + if matches!(precision, Precision::S | Precision::H) { weaker } else { RARITY * (weaker + 1) }
}
