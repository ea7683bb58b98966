use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use gemmcrowd_core::{
    Precision, Sizes, Transposes,
    import::{Import, Imported, ImportedDevice, Scope, Statistic, Tool},
    limits,
    statistics::format_rate,
};
use gemmcrowd_formats::import::{Given, Reading, read_path};
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use super::Context;
use crate::{
    journal::{has_import, keep_import},
    terminal::{note, print, print_json},
    usage::Usage,
};

#[derive(Args)]
pub(super) struct Options {
    /// CLBlast's client tables, tuner JSON and database, Kernel Tuner's caches, T4 results, and zips or folders of them
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The device, for files that do not name it
    #[arg(long, value_name = "D")]
    device_name: Option<String>,
    /// h, s, d, c or z, for files that do not say
    #[arg(long, value_name = "P")]
    precision: Option<Precision>,
    /// 4096 or 4096x64x4096 (m, n, k), for T4 results, and for a cache whose grid is not the size
    #[arg(long, value_parser = one_size)]
    size: Option<[u32; 3]>,
    /// The length of the sums, which Kernel Tuner's caches lack
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..=i64::from(limits::DIMENSION)))]
    k: Option<u32>,
    /// The transposes, for results of a kernel other than CLBlast's
    #[arg(long, value_name = "T")]
    trans: Option<Transposes>,
    /// Show what the files hold, and keep nothing
    #[arg(long)]
    dry_run: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

fn one_size(text: &str) -> Result<[u32; 3]> {
    let Sizes(sizes) = text.parse()?;
    ensure!(sizes.len() == 1, "a file has one size, so write no range");
    Ok(sizes[0])
}

#[derive(Serialize, Default)]
struct Report {
    file: String,
    status: &'static str,
    reason: Option<String>,
    warnings: Vec<String>,
    /// How many of its measurements the journal did not hold before.
    added: usize,
    /// Each a [`Row`], kept as text because that takes far less memory.
    measurements: Vec<Box<RawValue>>,
}

#[derive(Serialize)]
struct Row {
    #[serde(flatten)]
    result: Imported,
    gflops: f64,
    gbs: f64,
    device: ImportedDevice,
    tool: Tool,
    statistic: Statistic,
    scope: Scope,
}

impl Options {
    pub(super) fn run(self, context: &Context) -> Result<()> {
        let given = self.given()?;
        let (mut reports, mut outcome) = (Vec::new(), Ok(()));
        for path in &self.files {
            read_path(path, &given, &mut |file, reading| {
                if outcome.is_ok() {
                    outcome = self.take(context, file, reading).map(|report| reports.push(report));
                }
            });
        }
        if self.json {
            #[derive(Serialize)]
            struct Files<'a> {
                files: &'a [Report],
            }
            print_json(&Files { files: &reports })?;
        }
        outcome?;
        let count = |status| reports.iter().filter(|report| report.status == status).count();
        let (read, refused) = (count("read"), count("refused"));
        let added: usize = reports.iter().map(|report| report.added).sum();
        note(format!(
            "Files: {read} read, {} skipped, {refused} refused. Results {}: {added}.{}",
            count("skipped"),
            if self.dry_run { "that would be new" } else { "that are new" },
            if added > 0 && !self.dry_run { " `gemmcrowd upload --include imports` shares them." } else { "" }
        ));
        ensure!(refused == 0, "some files were refused, for the reasons given; the others are not affected");
        Ok(())
    }

    fn given(&self) -> Result<Given> {
        if let (Some([_, _, depth]), Some(k)) = (self.size, self.k) {
            ensure!(depth == k, Usage(format!("--size gives k as {depth}, and --k as {k}: leave out --k")));
        }
        Ok(Given {
            device_name: self.device_name.clone(),
            precision: self.precision,
            size: self.size,
            k: self.k,
            trans: self.trans,
        })
    }

    fn take(&self, context: &Context, file: &str, reading: Reading) -> Result<Report> {
        let mut report = Report { file: file.to_owned(), ..Report::default() };
        let mut lines = Vec::new();
        match reading {
            Reading::Skipped(reason) => (report.status, report.reason) = ("skipped", Some(reason)),
            Reading::Refused(reason) => (report.status, report.reason) = ("refused", Some(reason)),
            Reading::Read { imports, warnings } => {
                (report.status, report.warnings) = ("read", warnings);
                for import in imports {
                    let is_new = !has_import(&context.home, &import);
                    if is_new && !self.dry_run {
                        keep_import(&context.home, &import)?;
                    }
                    report.added += if is_new { import.results.len() } else { 0 };
                    lines.push(format!("{}{}", summary(&import), if is_new { "" } else { "; imported before" }));
                    if self.json {
                        for row in rows(import) {
                            report.measurements.push(to_raw_value(&row)?);
                        }
                    }
                }
            }
        }
        if !self.json {
            print(format!(
                "{file}: {}: {}",
                report.status,
                report.reason.clone().unwrap_or_else(|| lines.join("\n  "))
            ))?;
        }
        report.warnings.iter().for_each(|warning| note(format!("  {file}: {warning}")));
        Ok(report)
    }
}

fn summary(import: &Import) -> String {
    let rate = |result: &Imported| result.problem.gflops(result.time_ms);
    let best = import.results.iter().max_by(|one, other| rate(one).total_cmp(&rate(other)));
    let best =
        best.map(|best| format!(", the best {} GFLOP/s ({}, {})", format_rate(rate(best)), best.library, best.problem));
    format!("{} on {}{}", import.results.len(), import.device.model().title(), best.unwrap_or_default())
}

fn rows(Import { tool, statistic, scope, device, results }: Import) -> impl Iterator<Item = Row> {
    results.into_iter().map(move |result| Row {
        gflops: result.problem.gflops(result.time_ms),
        gbs: result.problem.gbs(result.time_ms),
        result,
        device: device.clone(),
        tool,
        statistic,
        scope,
    })
}
