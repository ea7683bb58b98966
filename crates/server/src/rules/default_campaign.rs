//! The campaign that every site has: the library suite, in an order that serves even a short visit well.

use gemmcrowd_core::{Campaign, Method, Precision, Problem, ProblemSet};
use gemmcrowd_kernels::suite;

/// Any final serves it.
pub(crate) const DEFAULT_CAMPAIGN: &str = "default";

pub(crate) fn default_campaign() -> Campaign {
    let [s, h, d, c, z] = [Precision::S, Precision::H, Precision::D, Precision::C, Precision::Z].map(suite::searched);
    // Applications mostly call single and half precision, so those take turns, and the others follow.
    let mut usual = s.into_iter().zip(h).flat_map(<[Problem; 2]>::from).peekable();
    let common_size: Vec<_> = std::iter::from_fn(|| usual.next_if(|it| it.size() == Problem::COMMON.size())).collect();
    let firsts = [d[0], c[0], z[0]];
    let mut problems = ProblemSet::default();
    let in_order = common_size.into_iter().chain(firsts).chain(usual).chain([d, c, z].concat());
    problems.add(in_order).expect("the suite's problems are few and valid");
    Campaign {
        name: DEFAULT_CAMPAIGN.to_owned(),
        description: "The library suite: a spread of shapes, whose winners are timed on many more to fit a selector."
            .into(),
        priority: 0,
        seed: None,
        problems: problems.into_vec(),
        method: Method::default(),
        surveys: true,
    }
}
