//! Makes JSON of what Kernel Tuner leaves on disk.

/// Python's numbers that JSON lacks, with stand-ins of equal length so that errors name the right column.
const NON_NUMBERS: [(&[u8], &[u8]); 3] = [(b"NaN", b"0  "), (b"-Infinity", b"0        "), (b"Infinity", b"0       ")];
/// Braces open between trials: the file's and its `cache`'s.
const CACHE_DEPTH: usize = 2;

/// Turns `NaN` and the infinities into 0, which is no valid time either, and closes an interrupted file.
///
/// Warns if that drops half a trial. Whatever else is wrong is left for the parser to name.
pub(crate) fn repair(text: &mut Vec<u8>) -> Option<String> {
    let mut at = 0;
    let mut depth = 0usize;
    let mut last_string = 0..0;
    let mut in_cache = false;
    // Where the last whole trial ends, while `cache` is unclosed.
    let mut whole_until = None;
    while let Some(&byte) = text.get(at) {
        match byte {
            b'"' => {
                last_string = at..string_end(text, at);
                at = last_string.end - 1;
            }
            b'{' | b'[' => {
                depth += 1;
                if depth == CACHE_DEPTH {
                    in_cache = byte == b'{' && text[last_string.clone()] == *b"\"cache\"";
                    whole_until = in_cache.then_some(at + 1);
                }
            }
            b'}' | b']' => {
                depth = depth.saturating_sub(1);
                if depth <= CACHE_DEPTH {
                    whole_until = (in_cache && depth == CACHE_DEPTH).then_some(at + 1);
                }
            }
            b'N' | b'I' | b'-' => {
                if let Some((word, stand_in)) = NON_NUMBERS.iter().find(|(word, _)| text[at..].starts_with(word)) {
                    text[at..at + word.len()].copy_from_slice(stand_in);
                }
            }
            _ => {}
        }
        at += 1;
    }
    if in_cache && depth == 1 {
        text.push(b'}');
    }
    let end = whole_until?;
    let lost_trial = text[end..].iter().any(|byte| !byte.is_ascii_whitespace() && *byte != b',');
    let last_line = 1 + text.trim_ascii_end().iter().filter(|&&byte| byte == b'\n').count();
    text.truncate(end);
    text.extend(b"}}");
    lost_trial.then(|| format!("the file breaks off in line {last_line}, within an entry, which is left out"))
}

/// Just past the quote that closes the string at `start`, or the end of the text.
fn string_end(text: &[u8], start: usize) -> usize {
    let mut at = start + 1;
    while at < text.len() && text[at] != b'"' {
        at += if text[at] == b'\\' { 2 } else { 1 };
    }
    text.len().min(at + 1)
}
