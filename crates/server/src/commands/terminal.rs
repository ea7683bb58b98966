//! Reading what an admin typed, and writing tables for them.

use comfy_table::{Table, presets};

/// What stands last in a page's address, or the text itself.
pub(super) fn last_segment(text: &str) -> &str {
    text.trim().trim_end_matches('/').rsplit('/').next().unwrap_or(text)
}

pub(super) fn table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).set_header(header).add_rows(rows);
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    table.trim_fmt()
}
