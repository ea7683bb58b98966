//! Fitting text into its room.

use crate::canvas::FONT_SIZE;

/// The width of a digit, and a little more than that of the average letter.
pub(crate) const LETTER: f64 = 0.64 * FONT_SIZE;
pub(crate) const LINE: f64 = 18.0;

/// Cuts the middle, because names that are alike tend to differ at their ends.
pub(crate) fn shortened(text: &str, room: f64) -> String {
    let (letters, most) = (text.chars().collect::<Vec<_>>(), (room / LETTER) as usize);
    if letters.len() <= most {
        return text.to_owned();
    }
    let half = most.saturating_sub(1) / 2;
    letters[..half].iter().chain(&['…']).chain(&letters[letters.len() - half..]).collect()
}

/// XML cannot hold control characters even if they are escaped, and no font draws them.
pub(crate) fn printable(letter: char) -> char {
    if letter.is_control() || matches!(letter, '\u{fffe}' | '\u{ffff}') { char::REPLACEMENT_CHARACTER } else { letter }
}
