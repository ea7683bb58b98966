//! What drivers say, made fit to publish.

use gemmcrowd_core::limits;

/// A compiler gives its reason first and a stack trace after it. Other drivers give theirs last.
pub(super) fn last_words(lines: &[String]) -> String {
    const FIRST: usize = 6;
    const LAST: usize = 4;
    let is_telling = |line: &&str| !line.is_empty() && !line.starts_with("note: run with `RUST_BACKTRACE");
    let mut lines: Vec<_> = lines.iter().map(|line| line.trim()).filter(is_telling).collect();
    if lines.len() > FIRST + LAST {
        lines.splice(FIRST..lines.len() - LAST, ["..."]);
    }
    lines.join("\n")
}

/// Cuts a driver's message to the limit, and takes out its paths, which can hold a user's name.
pub(super) fn publishable(message: &str) -> String {
    let is_path = |word: &str| word.contains(['/', '\\']) && word.contains(char::is_alphabetic);
    let without_paths = |line: &str| {
        // A path can hold spaces, so everything from its first word to its last goes.
        let words: Vec<_> = line.split(' ').collect();
        let (Some(first), Some(last)) =
            (words.iter().position(|word| is_path(word)), words.iter().rposition(|word| is_path(word)))
        else {
            return line.to_owned();
        };
        let file = words[last].rsplit(['/', '\\']).next().unwrap_or_default();
        let place = file.find(':').map_or("", |colon| &file[colon..]);
        // Drivers compile a copy of the source, whose lines are the original's.
        let stand_in = if file.contains(".cl:") { "<source>" } else { "<path>" };
        [&words[..first], &[format!("{stand_in}{place}").as_str()], &words[last + 1..]].concat().join(" ")
    };
    let mut text = message.replace('\0', "").lines().map(without_paths).collect::<Vec<_>>().join("\n");
    text.truncate(text.floor_char_boundary(limits::STRING_BYTES));
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_build_log_loses_its_paths_and_keeps_its_lines() {
        let log = "error: /home/ada/.cache/x.cl:3:9: no m / 2\nC:\\Users\\Ada L\\Temp\\k.cl:4:1: warning\ncannot open /home/ada";
        assert_eq!(publishable(log), "error: <source>:3:9: no m / 2\n<source>:4:1: warning\ncannot open <path>");
        assert_eq!(publishable(&"€".repeat(2000)).len(), 4095);
    }
}
