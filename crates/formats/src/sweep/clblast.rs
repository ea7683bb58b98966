//! The semicolon table of CLBlast's benchmark client.

use gemmcrowd_core::{Precision, Transpose};

use super::{Case, OURS, Report, TUNED_CLBLAST};
use crate::clblast::precision_code;

/// CLBlast numbers its columns up to 4, so ours are the next.
const COLUMNS: [(&str, u8); 5] = [("clblast", 1), ("openblas", 3), ("cublas", 4), (OURS, 5), (TUNED_CLBLAST, 6)];
const ARGUMENTS: [&str; 14] =
    ["m", "n", "k", "layout", "transA", "transB", "lda", "ldb", "ldc", "offa", "offb", "offc", "alpha", "beta"];
const COLUMN_MAJOR: u32 = 102;

fn line(cells: impl Iterator<Item = String>) -> String {
    cells.map(|cell| format!("{cell:>9}")).collect::<Vec<_>>().join(";") + "\n"
}

impl Report {
    /// A table for each precision, below the options that name it. Times are medians, where CLBlast's are minima.
    pub fn to_clblast(&self) -> String {
        let columns: Vec<_> = COLUMNS
            .into_iter()
            .filter(|(library, _)| self.results.iter().any(|case| case.library == *library))
            .collect();
        let points: Vec<_> = self.points().collect();
        let table = |points: &[&[Case]]| {
            let measured =
                columns.iter().flat_map(|(_, number)| ["ms", "GFLOPS", "GBs"].map(|name| format!("{name}_{number}")));
            let rows: String = points.iter().map(|cases| row(cases, &columns)).collect();
            format!(
                "{}\n{}{rows}",
                self.options(points[0][0].problem.precision),
                line(ARGUMENTS.map(str::to_owned).into_iter().chain(measured))
            )
        };
        points
            .chunk_by(|one, other| one[0].problem.precision == other[0].problem.precision)
            .map(table)
            .collect::<Vec<_>>()
            .join("\n")
    }

    fn options(&self, precision: Precision) -> String {
        let code = precision_code(precision);
        let options = [
            ("date", self.date.to_rfc3339()),
            ("version", format!("{OURS} {}", self.version)),
            ("device_name", self.device.model().title()),
            ("command", self.command.clone()),
            ("precision", format!("{code} ({})", precision.description().replace(' ', "-"))),
        ];
        // A semicolon or a line break would make text into cells.
        options
            .map(|(name, value)| format!("    -{name} {}\n", value.replace(|c: char| c == ';' || c.is_control(), " ")))
            .concat()
    }
}

fn row(cases: &[Case], columns: &[(&str, u8)]) -> String {
    let problem = &cases[0].problem;
    let code = |transpose: Transpose| 111 + transpose as u32;
    let numbers = [
        &problem.size()[..],
        &[COLUMN_MAJOR, code(problem.trans.a), code(problem.trans.b)],
        &problem.shapes().map(|shape| shape.rows),
        &[0; 3],
    ]
    .concat();
    let scalars =
        ["1.00", "0.00"].map(|real| format!("{real}{}", if problem.precision.is_complex() { "+0.00i" } else { "" }));
    let figures = |(library, _): &(&str, u8)| {
        let timing = cases.iter().find(|case| case.library == *library).map(|case| case.timing);
        timing.map_or_else(Default::default, |timing| {
            [
                format!("{:.6}", timing.time_ms.median),
                format!("{:.3}", timing.gflops.median),
                format!("{:.3}", timing.gbs.median),
            ]
        })
    };
    line(numbers.iter().map(u32::to_string).chain(scalars).chain(columns.iter().flat_map(figures)))
}
