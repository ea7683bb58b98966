//! Text from strangers: what of it can be shown, and when two pieces look the same.

use unicode_general_category::{GeneralCategory, get_general_category};
use unicode_normalization::UnicodeNormalization;

/// Text from a stranger, a server or a driver, as it can be printed without steering the terminal.
pub fn plain(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', "\u{fffd}")
}

/// One line without the characters that draw nothing, and with single spaces.
pub fn visible(text: &str) -> String {
    let words = text.split_whitespace().map(|word| word.chars().filter(|&c| !is_invisible(c)).collect::<String>());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

fn is_invisible(c: char) -> bool {
    /// Hangul's fillers and Braille's blank count as letters and symbols.
    const BLANKS: [char; 5] = ['\u{115f}', '\u{1160}', '\u{3164}', '\u{ffa0}', '\u{2800}'];
    /// The grapheme joiner and the variation selectors count as marks.
    const SELECTORS: [std::ops::RangeInclusive<char>; 3] =
        ['\u{34f}'..='\u{34f}', '\u{fe00}'..='\u{fe0f}', '\u{e0100}'..='\u{e01ef}'];
    use GeneralCategory::{Control, Format, PrivateUse, Unassigned};
    matches!(get_general_category(c), Control | Format | PrivateUse | Unassigned)
        || BLANKS.contains(&c)
        || SELECTORS.iter().any(|range| range.contains(&c))
}

/// Its letters and digits, in a form that is the same for all that look alike in any case. It is not for showing.
pub fn likeness(text: &str) -> String {
    let skeleton = |text: String| unicode_security::skeleton(&text).collect::<String>().to_lowercase();
    // Other scripts resemble Latin most in their capitals, so those are mapped before they are lowered.
    let mapped = skeleton(visible(text).nfkc().collect::<String>().to_ascii_lowercase());
    // A capital I looks like an l, and case does not count.
    skeleton(mapped).replace('i', "l").chars().filter(|c| c.is_alphanumeric()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_looks_alike_is_alike() {
        for other in ["h200", "\u{41d}200", "H\u{200b}2\u{202e}00", "Ｈ２００", "H2OO", "H-200\u{3164}"] {
            assert_eq!(likeness(other), likeness("H200"), "{other:?}");
        }
        assert_ne!(likeness("H100"), likeness("H200"));
        assert_eq!(likeness("\u{410}d\u{430}"), likeness("Ada"));
        assert_eq!(likeness("AIice"), likeness("Alice"));
    }

    #[test]
    fn what_draws_nothing_is_dropped() {
        assert_eq!(visible(" Ada\u{200d}\t\u{2800} L\u{7}. "), "Ada L.");
        assert_eq!(visible("\u{3164}\u{200b}\u{fe0f}"), "");
    }
}
