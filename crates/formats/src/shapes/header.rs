//! The columns of a table of shapes, and the fields that they give in a row.

use gemmcrowd_core::{Invalid, ProblemFields, Sizes, invalid};

use super::{is_a_comment, number::whole_number};

/// A space stands for any run of blanks.
const SEPARATORS: [u8; 5] = [b'\t', b',', b';', b'|', b' '];

#[derive(Clone, Copy, PartialEq)]
enum Column {
    M,
    N,
    K,
    Trans,
    TransA,
    TransB,
    Batch,
    Precision,
    Ignored,
}

impl Column {
    fn named(name: &str) -> Self {
        match name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "").as_str() {
            "m" => Self::M,
            "n" => Self::N,
            "k" => Self::K,
            "trans" | "transpose" | "transposes" => Self::Trans,
            "transa" | "transposea" | "atranspose" => Self::TransA,
            "transb" | "transposeb" | "btranspose" => Self::TransB,
            "batch" | "batchcount" | "batchsize" => Self::Batch,
            "precision" => Self::Precision,
            _ => Self::Ignored,
        }
    }
}

pub(super) struct Header {
    separator: u8,
    columns: Vec<Column>,
    pub(super) is_commented: bool,
}

fn cells(row: &str, separator: u8) -> Vec<String> {
    if separator == b' ' {
        return row.split_whitespace().map(str::to_owned).collect();
    }
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .delimiter(separator)
        .buffer_capacity(256)
        .from_reader(row.as_bytes());
    let record = reader.records().next().and_then(Result::ok).unwrap_or_default();
    record.iter().map(|cell| cell.trim().trim_matches('"').trim().to_owned()).collect()
}

impl Header {
    pub(super) fn of(line: &str) -> Option<Self> {
        let names = Some(line.trim_start_matches(['#', ' '])).filter(|names| names.contains(['k', 'K']))?;
        SEPARATORS.into_iter().find_map(|separator| {
            let columns: Vec<_> = cells(names, separator).iter().map(|name| Column::named(name)).collect();
            let has_sizes = [Column::M, Column::N, Column::K].iter().all(|size| columns.contains(size));
            has_sizes.then(|| Self { separator, columns, is_commented: is_a_comment(line) })
        })
    }

    /// The line, and those after it that a cell in quotes runs over.
    pub(super) fn whole_row<'a>(&self, line: &str, later: impl Iterator<Item = &'a str>) -> Result<String, Invalid> {
        let has_odd_quotes = |line: &str| line.matches('"').count() % 2 == 1;
        // A quote within a cell, as for inches, opens nothing.
        let starts_a_cell = line.split(char::from(self.separator)).any(|cell| cell.starts_with('"'));
        let mut row = line.to_owned();
        if !(has_odd_quotes(line) && starts_a_cell) {
            return Ok(row);
        }
        for line in later {
            row.extend(["\n", line]);
            if has_odd_quotes(line) {
                return Ok(row);
            }
        }
        Err(invalid!("a quote opens and is never closed"))
    }

    pub(super) fn fields(&self, row: &str) -> Result<ProblemFields, Invalid> {
        let cells = cells(row, self.separator);
        self.check_width(&cells)?;
        let cell = |wanted: Column| -> Result<Option<&str>, Invalid> {
            let mut found =
                self.columns.iter().zip(&cells).filter(|(column, cell)| **column == wanted && !cell.is_empty());
            match (found.next(), found.next()) {
                (Some((_, one)), Some((_, other))) if one != other => {
                    Err(invalid!("two columns of one name give {one:?} and {other:?}"))
                }
                (first, _) => Ok(first.map(|(_, cell)| cell.as_str())),
            }
        };
        let size =
            |column, name: &str| cell(column)?.ok_or_else(|| invalid!("{name} is missing")).and_then(whole_number);
        let size = Sizes::of_lists([&[size(Column::M, "m")?], &[size(Column::N, "n")?], &[size(Column::K, "k")?]])?;
        let trans = match (cell(Column::Trans)?, cell(Column::TransA)?, cell(Column::TransB)?) {
            (None, None, None) => None,
            (None, a, b) => Some([a, b].map(transpose_letter).concat()),
            (Some(both), ..) => Some(both.replace([' ', ',', '/'], "")),
        };
        Ok(ProblemFields {
            size: vec![size],
            trans: Vec::from_iter(trans.map(|text| text.parse()).transpose()?),
            batch: Vec::from_iter(cell(Column::Batch)?.map(|text| whole_number(text)?.parse()).transpose()?),
            precision: Vec::from_iter(cell(Column::Precision)?.map(str::parse).transpose()?),
        })
    }

    /// A comma or a space within a cell would move those after it into other columns.
    fn check_width(&self, cells: &[String]) -> Result<(), Invalid> {
        let is_too_wide = cells.iter().skip(self.columns.len()).any(|cell| !cell.is_empty());
        let first_ignored = self.columns.iter().position(|column| *column == Column::Ignored);
        let only_ends_in_text = first_ignored == Some(self.columns.len() - 1);
        match self.separator {
            b',' if is_too_wide => {
                Err(invalid!("it has more cells than the header: put quotes around a cell that holds a comma"))
            }
            b' ' if is_too_wide && !only_ends_in_text => {
                Err(invalid!("it has more words than the header: part the cells by tabs or commas"))
            }
            _ => Ok(()),
        }
    }
}

/// A column for one matrix may say whether it is transposed, in place of how.
fn transpose_letter(cell: Option<&str>) -> String {
    match cell.unwrap_or("n").to_lowercase().as_str() {
        "false" | "no" | "0" => "n".into(),
        "true" | "yes" | "1" => "t".into(),
        letter => letter.into(),
    }
}
