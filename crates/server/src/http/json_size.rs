//! Refuses JSON that would take far more memory than its bytes, before it is parsed.
//!
//! Serde buffers whatever lies within a tagged or flattened struct, unknown keys too, at up to 70 times its size.

use gemmcrowd_core::{Invalid, invalid, limits};

/// An item is whatever lies this deep or deeper, such as a measurement in a batch's list.
const ITEM_DEPTH: usize = 3;
/// The fullest measurement has about 650.
const VALUES_IN_AN_ITEM: usize = 2_000;
const VALUES_OUTSIDE_ITEMS: usize = 2 * limits::PROBLEMS;
/// A key is a string of its own, so it costs more than a sample does.
const KEYS: usize = 150 * limits::BATCH_MEASUREMENTS;

pub(super) fn check(json: &[u8]) -> Result<(), Invalid> {
    let (mut depth, mut in_item, mut outside, mut keys) = (0_usize, 0, 0, 0);
    let mut bytes = json.iter();
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => skip_string(&mut bytes),
            b':' => keys += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            b'[' | b'{' | b',' => {
                depth += usize::from(*byte != b',');
                if depth >= ITEM_DEPTH {
                    in_item += 1;
                } else {
                    (in_item, outside) = (0, outside + 1);
                }
            }
            _ => {}
        }
        if in_item > VALUES_IN_AN_ITEM || outside > VALUES_OUTSIDE_ITEMS || keys > KEYS {
            return Err(invalid!(
                "the body holds more values than any request has: send it in parts, without unknown keys"
            ));
        }
    }
    Ok(())
}

fn skip_string(bytes: &mut std::slice::Iter<u8>) {
    while let Some(byte) = bytes.next().filter(|&&byte| byte != b'"') {
        if *byte == b'\\' {
            bytes.next();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_structure_counts_and_each_item_has_its_own_allowance() {
        let item = format!(r#"{{"text": "\"{}", "samples": [{}1]}}"#, "[,:".repeat(9_000), "1,".repeat(900));
        assert_eq!(check(format!(r#"{{"items": [{}]}}"#, vec![item; 100].join(",")).as_bytes()), Ok(()));
        let nested = format!(r#"{{"items": [{{"unknown": [{}[]]}}]}}"#, "[[[]]],".repeat(1_000));
        assert!(check(nested.as_bytes()).is_err());
    }
}
