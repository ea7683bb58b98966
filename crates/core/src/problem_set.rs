//! Lists and ranges of problems, as typed on a command line or in a campaign.

use std::{collections::HashSet, str::FromStr};

use crate::{Invalid, Precision, Problem, Transposes, invalid, limits};

/// What one `--size` item stands for: `1024`, `4K`, `4096x64x4096` or `128:1024:128`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Sizes(pub Vec<[u32; 3]>);

impl FromStr for Sizes {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let dimensions = |separators: &[char]| text.split(separators).map(dimension).collect::<Result<Vec<_>, _>>();
        if text.contains(':') {
            let [from, to, step] = dimensions(&[':'])?[..] else {
                return Err(invalid!("{text:?} is not a range: write from:to:step, such as 128:1024:128"));
            };
            if from > to {
                return Err(invalid!("the range {text:?} is empty: put the smaller size first"));
            }
            if ((to - from) / step) as usize >= limits::PROBLEMS {
                return Err(too_many());
            }
            return Ok(Self((from..=to).step_by(step as usize).map(|size| [size; 3]).collect()));
        }
        match dimensions(&['x', 'X', '×'])?[..] {
            [size] => Ok(Self(vec![[size; 3]])),
            [m, n, k] => Ok(Self(vec![[m, n, k]])),
            _ => Err(invalid!("{text:?} is not a size: write one number, or three as MxNxK")),
        }
    }
}

fn dimension(text: &str) -> Result<u32, Invalid> {
    let text = text.trim();
    let (digits, unit) = match (text.strip_suffix(['k', 'K']), text.strip_suffix(['m', 'M'])) {
        (Some(digits), _) => (digits, 1 << 10),
        (_, Some(digits)) => (digits, 1 << 20),
        _ => (text, 1),
    };
    digits
        .parse::<u32>()
        .ok()
        .and_then(|count| count.checked_mul(unit))
        .filter(|size| (1..=limits::DIMENSION).contains(size))
        .ok_or_else(|| {
            invalid!("{text:?} is not a size: use a whole number from 1 to {}, such as 1000 or 4K", limits::DIMENSION)
        })
}

fn too_many() -> Invalid {
    invalid!("that makes more than {} problems: ask for fewer at a time", limits::PROBLEMS)
}

/// Problems in the order given, each once.
#[derive(Debug, Default)]
pub struct ProblemSet {
    problems: Vec<Problem>,
    seen: HashSet<Problem>,
}

impl ProblemSet {
    /// Adds every combination.
    pub fn add(&mut self, precisions: &[Precision], sizes: &[Sizes], transposes: &[Transposes]) -> Result<(), Invalid> {
        for &precision in precisions {
            for &trans in transposes {
                for &size in sizes.iter().flat_map(|sizes| &sizes.0) {
                    let problem = Problem::new(precision, size, trans);
                    if self.seen.insert(problem) {
                        self.problems.push(problem);
                    }
                    if self.problems.len() > limits::PROBLEMS {
                        return Err(too_many());
                    }
                }
            }
        }
        Ok(())
    }

    pub fn into_vec(self) -> Vec<Problem> {
        self.problems
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sizes(text: &str) -> Vec<[u32; 3]> {
        text.parse::<Sizes>().unwrap().0
    }

    #[test]
    fn every_form_of_size_is_read() {
        assert_eq!(sizes("4K"), [[4096; 3]]);
        assert_eq!(sizes("4096 x 64 X 1k"), [[4096, 64, 1024]]);
        assert_eq!(sizes("128:400:128"), [[128; 3], [256; 3], [384; 3]]);
    }

    #[test]
    fn bad_sizes_are_refused() {
        for text in ["0", "-4", "2M", "1x2", "9:1:1", "1:9:0", "1:1M:1", "", "1.5K", "99999999999"] {
            assert!(text.parse::<Sizes>().is_err(), "{text}");
        }
    }

    #[test]
    fn lists_multiply_out_without_repeats_up_to_the_limit() {
        let trans = ["tn", "cn"].map(|text| text.parse().unwrap());
        let mut set = ProblemSet::default();
        set.add(&[Precision::S, Precision::C], &["8".parse().unwrap()], &trans).unwrap();
        assert_eq!(set.problems.len(), 3);
        assert_eq!(set.add(&Precision::ALL, &["1:9000:1".parse().unwrap()], &trans), Err(too_many()));
    }
}
