//! Sizes and ranges of them, as people type them.

use std::str::FromStr;

use itertools::{Itertools, iproduct};

use crate::{Invalid, invalid, limits};

/// What one `--size` item stands for: `1024`, `4K`, `4096x64x4096`, `128:1024:128` or `4096x1:32:1x4096`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Sizes(pub Vec<[u32; 3]>);

impl FromStr for Sizes {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        match &text.split(['x', 'X', '×']).collect::<Vec<_>>()[..] {
            [sides] => Ok(Self(lengths(sides)?.into_iter().map(|side| [side; 3]).collect())),
            [m, n, k] => Self::of_lists([&[m], &[n], &[k]]),
            _ => Err(invalid!("{text:?} is not a size: write one number, or three as MxNxK")),
        }
    }
}

impl Sizes {
    /// Every combination of numbers or ranges for m, n and k.
    pub fn of_lists(lists: [&[impl AsRef<str>]; 3]) -> Result<Self, Invalid> {
        let [m, n, k] = lists.map(|list| {
            let all = list.iter().map(|text| lengths(text.as_ref())).flatten_ok();
            all.take(limits::PROBLEMS + 1).collect::<Result<Vec<_>, _>>()
        });
        let sizes: Vec<_> = iproduct!(m?, n?, k?).map(<[u32; 3]>::from).take(limits::PROBLEMS + 1).collect();
        if sizes.len() > limits::PROBLEMS { Err(too_many()) } else { Ok(Self(sizes)) }
    }
}

/// A number, or a range as `from:to:step`.
fn lengths(text: &str) -> Result<Vec<u32>, Invalid> {
    match text.split(':').map(dimension).collect::<Result<Vec<_>, _>>()?[..] {
        [length] => Ok(vec![length]),
        [from, to, _] if from > to => Err(invalid!("the range {text:?} is empty: put the smaller size first")),
        [from, to, step] if ((to - from) / step) as usize >= limits::PROBLEMS => Err(too_many()),
        [from, to, step] => Ok((from..=to).step_by(step as usize).collect()),
        _ => Err(invalid!("{text:?} is not a range: write from:to:step, such as 128:1024:128")),
    }
}

/// The products in one call, as people type that.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct BatchSize(pub u32);

impl FromStr for BatchSize {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let count = dimension(text).ok().filter(|&count| count <= limits::BATCH);
        count
            .map(Self)
            .ok_or_else(|| invalid!("{text:?} is not a batch: use a whole number from 1 to {}", limits::BATCH))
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

pub(super) fn too_many() -> Invalid {
    invalid!("that makes more than {} problems: ask for fewer at a time", limits::PROBLEMS)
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
        assert_eq!(sizes("8x1:2:1x16M"), [[8, 1, 1 << 24], [8, 2, 1 << 24]]);
    }

    #[test]
    fn bad_sizes_are_refused() {
        for text in
            ["0", "-4", "17M", "1:200:1x1:200:1x4", "1x2", "9:1:1", "1:9:0", "1:1M:1", "", "1.5K", "99999999999"]
        {
            assert!(text.parse::<Sizes>().is_err(), "{text}");
        }
    }
}
