//! The semicolon table of CLBlast's benchmark client.

use gemmcrowd_core::{Invalid, Operand, Precision, Problem};

use super::{Case, OURS, Report, TUNED_CLBLAST};
use crate::clblast::{COLUMN_MAJOR, precision_code, transpose_code};

struct Library {
    name: &'static str,
    /// What the names of its columns end in.
    number: u8,
}

/// CLBlast numbers its columns up to 4, so ours are the next.
const LIBRARIES: [Library; 5] = [
    Library { name: "clblast", number: 1 },
    Library { name: "openblas", number: 3 },
    Library { name: "cublas", number: 4 },
    Library { name: OURS, number: 5 },
    Library { name: TUNED_CLBLAST, number: 6 },
];
const ARGUMENTS: [&str; 14] =
    ["m", "n", "k", "layout", "transA", "transB", "lda", "ldb", "ldc", "offa", "offb", "offc", "alpha", "beta"];
const FIGURES: [&str; 3] = ["ms", "GFLOPS", "GBs"];

impl Report {
    /// A table for each precision, below the options that name it. Times are medians, where CLBlast's are minima.
    pub fn to_clblast(&self) -> Result<String, Invalid> {
        let was_timed = |library: &Library| self.results.iter().any(|case| case.library == library.name);
        let libraries: Vec<_> = LIBRARIES.into_iter().filter(was_timed).collect();
        let precision = |cases: &[Case]| cases[0].problem.precision;
        let points: Vec<_> = self.points().collect();
        let mut tables = Vec::new();
        for points in points.chunk_by(|one, other| precision(one) == precision(other)) {
            let rows: String = points.iter().map(|cases| row(cases, &libraries)).collect();
            tables.push(format!("{}\n{}{rows}", self.options(precision(points[0]))?, header(&libraries)));
        }
        Ok(tables.join("\n"))
    }

    fn options(&self, precision: Precision) -> Result<String, Invalid> {
        let (code, _) = precision_code(precision)?;
        let options = [
            ("date", self.date.to_rfc3339()),
            ("version", format!("{OURS} {}", self.version)),
            ("device_name", self.device.model().title()),
            // The driver's own words follow, from which `import` finds the very same model.
            ("device_reported_name", self.device.name.clone()),
            ("device_vendor", self.device.vendor.clone()),
            ("device_type", self.device.kind.to_string()),
            ("device_architecture", self.device.chip().unwrap_or_default()),
            ("device_compute_units", self.device.compute_units.to_string()),
            ("command", self.command.clone()),
            ("precision", format!("{code} ({})", precision.description().replace(' ', "-"))),
        ];
        // A semicolon or a line break would make text into cells.
        let line = |(name, value): &(&str, String)| {
            format!("    -{name} {}\n", value.replace(|c: char| c == ';' || c.is_control(), " "))
        };
        Ok(options.iter().filter(|(_, value)| !value.is_empty()).map(line).collect())
    }
}

fn header(libraries: &[Library]) -> String {
    let mut cells = ARGUMENTS.map(str::to_owned).to_vec();
    for library in libraries {
        cells.extend(FIGURES.map(|figure| format!("{figure}_{}", library.number)));
    }
    line(&cells)
}

/// `cases` are those of one problem.
fn row(cases: &[Case], libraries: &[Library]) -> String {
    let mut cells = arguments(&cases[0].problem);
    for library in libraries {
        match cases.iter().find(|case| case.library == library.name) {
            Some(Case { timing, .. }) => cells.extend([
                format!("{:.6}", timing.time_ms.median),
                format!("{:.3}", timing.gflops.median),
                format!("{:.3}", timing.gbs.median),
            ]),
            None => cells.extend(FIGURES.map(|_| String::new())),
        }
    }
    line(&cells)
}

/// A cell for each of [`ARGUMENTS`].
fn arguments(problem: &Problem) -> Vec<String> {
    let codes = [COLUMN_MAJOR, transpose_code(problem.trans.a), transpose_code(problem.trans.b)];
    let leading = Operand::ALL.map(|operand| problem.extents()[operand].rows);
    let offsets = [0; 3];
    let mut cells: Vec<_> = [problem.size(), codes, leading, offsets].concat().iter().map(u32::to_string).collect();
    let imaginary = if problem.precision.is_complex() { "+0.00i" } else { "" };
    cells.extend([format!("1.00{imaginary}"), format!("0.00{imaginary}")]);
    cells
}

fn line(cells: &[String]) -> String {
    cells.iter().map(|cell| format!("{cell:>9}")).collect::<Vec<_>>().join(";") + "\n"
}
