//! Sizes and ranges of them, as people type them.

use std::str::FromStr;

use crate::{Invalid, invalid, limits};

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
    }

    #[test]
    fn bad_sizes_are_refused() {
        for text in ["0", "-4", "2M", "1x2", "9:1:1", "1:9:0", "1:1M:1", "", "1.5K", "99999999999"] {
            assert!(text.parse::<Sizes>().is_err(), "{text}");
        }
    }
}
