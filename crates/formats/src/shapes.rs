//! A table of shapes, as a program logs it or as someone types it or saves it from a spreadsheet.

use gemmcrowd_core::{Invalid, ProblemFields, Sizes, invalid, limits};

/// A space stands for any run of blanks.
const SEPARATORS: [u8; 5] = [b'\t', b',', b';', b'|', b' '];

/// Where each field stands in a row.
struct Header {
    separator: u8,
    names: Vec<String>,
}

/// Each row's fields. Those that the table lacks are left open.
pub fn read(text: &str) -> Result<Vec<ProblemFields>, Invalid> {
    let (mut header, mut rows) = (None::<Header>, Vec::new());
    for (number, line) in (1..).zip(text.lines().flat_map(|line| line.split('\r'))) {
        if let Some(found) = Header::of(line) {
            header = Some(found);
        } else if let Some(header) = header.as_ref().filter(|_| is_a_row(line)) {
            rows.push(header.fields(line).map_err(|cause| invalid!("line {number}: {cause}"))?);
        }
        if rows.len() > 100 * limits::PROBLEMS {
            return Err(invalid!("it has more than {} rows", 100 * limits::PROBLEMS));
        }
    }
    match header {
        None => Err(invalid!("no line names the columns m, n and k")),
        Some(_) if rows.is_empty() => Err(invalid!("it has no rows below its header")),
        Some(_) => Ok(rows),
    }
}

/// Not an empty row, a comment, or a rule below the header.
fn is_a_row(line: &str) -> bool {
    line.contains(char::is_alphanumeric) && !line.trim_start_matches([' ', '\t', '"']).starts_with('#')
}

fn cells(line: &str, separator: u8) -> Vec<String> {
    if separator == b' ' {
        return line.split_whitespace().map(str::to_owned).collect();
    }
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .delimiter(separator)
        .buffer_capacity(256)
        .from_reader(line.as_bytes());
    let record = reader.records().next().and_then(Result::ok).unwrap_or_default();
    record.iter().map(|cell| cell.trim().trim_matches('"').trim().to_owned()).collect()
}

impl Header {
    fn of(line: &str) -> Option<Self> {
        let line = Some(line.trim_start_matches(['#', ' ']).to_lowercase()).filter(|line| line.contains('k'))?;
        SEPARATORS.into_iter().find_map(|separator| {
            let names: Vec<_> =
                cells(&line, separator).iter().map(|name| name.replace(|c: char| !c.is_alphanumeric(), "")).collect();
            ["m", "n", "k"]
                .iter()
                .all(|needed| names.iter().any(|name| name == needed))
                .then_some(Self { separator, names })
        })
    }

    fn fields(&self, line: &str) -> Result<ProblemFields, Invalid> {
        let cells = cells(line, self.separator);
        if self.separator == b',' && cells.iter().skip(self.names.len()).any(|cell| !cell.is_empty()) {
            return Err(invalid!("it has more cells than the header: put quotes around a cell that holds a comma"));
        }
        let cell = |names: &[&str]| -> Result<Option<&str>, Invalid> {
            let mut found =
                self.names.iter().zip(&cells).filter(|(name, cell)| names.contains(&name.as_str()) && !cell.is_empty());
            match (found.next(), found.next()) {
                (Some((name, one)), Some((_, other))) if one != other => Err(invalid!("two columns give {name}")),
                (first, _) => Ok(first.map(|(_, cell)| cell.as_str())),
            }
        };
        let size = |name: &str| cell(&[name])?.ok_or_else(|| invalid!("{name} is missing")).and_then(whole_number);
        let trans = match (cell(&["trans", "transposes"])?, cell(&["transa"])?, cell(&["transb"])?) {
            (None, None, None) => None,
            (None, a, b) => Some([a, b].map(|letter| letter.unwrap_or("n")).concat()),
            (Some(both), ..) => Some(both.replace([' ', ',', '/'], "")),
        };
        Ok(ProblemFields {
            size: vec![Sizes::of_lists([&[size("m")?], &[size("n")?], &[size("k")?]])?],
            trans: Vec::from_iter(trans.map(|text| text.parse()).transpose()?),
            batch: Vec::from_iter(
                cell(&["batch", "batchcount", "batchsize"])?.map(|text| whole_number(text)?.parse()).transpose()?,
            ),
            precision: Vec::from_iter(cell(&["precision"])?.map(str::parse).transpose()?),
        })
    }
}

/// Without what spreadsheets add: marks between thousands, and decimals that are zero.
fn whole_number(cell: &str) -> Result<String, Invalid> {
    let parts: Vec<_> = cell.split([',', '.', ' ', '\u{a0}', '\u{202f}', '\'', '_']).collect();
    let (digits, decimals) = match &parts[..] {
        [digits @ .., last] if !digits.is_empty() && last.len() != 3 => (digits, *last),
        all => (all, ""),
    };
    match digits {
        [_, "000"] if decimals.is_empty() && cell.contains('.') => {
            Err(invalid!("{cell:?} may be thousands or a decimal: write it without the point"))
        }
        [_, thousands @ ..]
            if thousands.iter().all(|group| group.len() == 3) && decimals.bytes().all(|digit| digit == b'0') =>
        {
            Ok(digits.concat())
        }
        _ => Err(invalid!("{cell:?} is not a whole number")),
    }
}

#[cfg(test)]
mod tests {
    use gemmcrowd_core::Problem;

    use super::*;

    fn problems(text: &str) -> Result<Vec<String>, Invalid> {
        Ok(read(text)?
            .iter()
            .flat_map(|fields| fields.combinations(&Problem::COMMON))
            .map(|it| it.to_string())
            .collect())
    }

    #[test]
    fn a_table_gives_the_same_problems_however_it_is_saved() {
        for text in [
            "m\tn\tk\ttrans\tbatch\tfrom\n2048\t16\t512\ttn\t1\ta, b\n8\t8\t8\tnn\t36\tc",
            "My shapes\r\n\r\nK;N;M;Trans;Batch\r\n512;16;2.048;TN;\r\n;;;;\r\n8,0;8;8;NN;36\r\n",
            "\"m\", \"n\", k, transA, transB, batch\n\"2,048\", 16, 512.0, T, N, 1\n# small\n8, 8, 8, , , 36",
            "| m | n | k | trans | batch |\n|--:|---|---|---|---|\n| 2K | 16 | 512 | tn | 1 |\n| 8 | 8 | 8 | nn | 36 |",
            "   m   n    k trans batch\n2048  16  512    tn     1\nm n k batch\n8 8 8 36",
        ] {
            assert_eq!(problems(text).unwrap(), ["SGEMM 2048x16x512 tn", "SGEMM 8x8x8 nn, batch 36"], "{text}");
        }
    }

    #[test]
    fn what_is_wrong_or_ambiguous_is_named_with_its_line() {
        for (text, message) in [
            ("1,2,3", "no line names"),
            ("m,n,k\n", "no rows"),
            ("m,n,k\n1,2,3\n1,2", "line 3: k is missing"),
            ("m,n,k\n1,024,2,3", "more cells"),
            ("m;n;k\n1.5;2;3", "not a whole number"),
            ("m;n;k\n64.000;2;3", "thousands or a decimal"),
            ("m;n;k\n0;2;3", "not a size"),
        ] {
            assert!(problems(text).unwrap_err().0.contains(message), "{text}");
        }
    }
}
