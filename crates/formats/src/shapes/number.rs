//! Whole numbers as spreadsheets write them.

use gemmcrowd_core::{Invalid, invalid};

/// The cell without marks between thousands, decimals that are zero, or an exponent.
pub(super) fn whole_number(cell: &str) -> Result<String, Invalid> {
    if let Some((mantissa, exponent)) = cell.split_once(['e', 'E'])
        && let Ok(exponent) = exponent.parse::<u8>()
    {
        return without_exponent(cell, mantissa, exponent.into());
    }
    let parts: Vec<_> = cell.split([',', '.', ' ', '\u{a0}', '\u{202f}', '\'', '_']).collect();
    let (digits, decimals) = match &parts[..] {
        [digits @ .., last] if !digits.is_empty() && last.len() != 3 => (digits, *last),
        all => (all, ""),
    };
    match digits {
        [_, "000"] if decimals.is_empty() && cell.contains('.') => {
            Err(invalid!("{cell:?} may be thousands or a decimal: write it without the point"))
        }
        [_, thousands @ ..] if thousands.iter().all(|group| group.len() == 3) && is_zero(decimals) => {
            Ok(digits.concat())
        }
        _ => Err(invalid!("{cell:?} is not a whole number")),
    }
}

fn is_zero(decimals: &str) -> bool {
    decimals.bytes().all(|digit| digit == b'0')
}

fn without_exponent(cell: &str, mantissa: &str, exponent: usize) -> Result<String, Invalid> {
    let (whole, decimals) = mantissa.split_once(['.', ',']).unwrap_or((mantissa, ""));
    match decimals.split_at_checked(exponent) {
        Some((moved, rest)) if is_zero(rest) => Ok([whole, moved].concat()),
        Some(_) => Err(invalid!("{cell:?} is not a whole number")),
        // A person writes 1e6 and means it.
        None if decimals.is_empty() => Ok(whole.to_owned() + &"0".repeat(exponent)),
        None => Err(invalid!("{cell:?} may have lost digits to rounding: write the whole number")),
    }
}
