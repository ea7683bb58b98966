//! Figures beside their targets.

use std::fmt;

use anyhow::{Result, ensure};
use comfy_table::{CellAlignment, Table, presets};
use serde::Serialize;

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Target {
    AtLeast(f64),
    AtMost(f64),
    Under(f64),
}

#[derive(Serialize)]
struct Figure {
    name: String,
    value: f64,
    target: Option<Target>,
    met: Option<bool>,
}

/// How one kind of request fared under load.
#[derive(Serialize)]
pub(crate) struct Latency {
    pub request: &'static str,
    pub sent: usize,
    pub errors: usize,
    pub p50_ms: f64,
    pub p95_ms: f64,
    pub p99_ms: f64,
}

#[derive(Default, Serialize)]
pub(crate) struct Report {
    figures: Vec<Figure>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub latencies: Vec<Latency>,
}

impl Report {
    pub(crate) fn note(&mut self, name: impl Into<String>, value: f64) {
        self.figures.push(Figure { name: name.into(), value, target: None, met: None });
    }

    pub(crate) fn check(&mut self, name: impl Into<String>, value: f64, target: Target) {
        let met = match target {
            Target::AtLeast(bound) => value >= bound,
            Target::AtMost(bound) => value <= bound,
            Target::Under(bound) => value < bound,
        };
        self.figures.push(Figure { name: name.into(), value, target: Some(target), met: Some(met) });
    }

    pub(crate) fn check_none(&mut self, name: impl Into<String>, count: usize) {
        self.check(name, count as f64, Target::AtMost(0.0));
    }

    pub(crate) fn verdict(&self) -> Result<()> {
        let missed: Vec<_> =
            self.figures.iter().filter(|figure| figure.met == Some(false)).map(|figure| &*figure.name).collect();
        ensure!(missed.is_empty(), "missed: {}", missed.join("; "));
        Ok(())
    }
}

impl Figure {
    fn row(&self) -> [String; 4] {
        let target = self.target.map(|target| match target {
            Target::AtLeast(bound) => format!(">= {}", number(bound)),
            Target::AtMost(bound) => format!("<= {}", number(bound)),
            Target::Under(bound) => format!("< {}", number(bound)),
        });
        let met = self.met.map_or("", |met| if met { "met" } else { "MISSED" });
        [self.name.clone(), number(self.value), target.unwrap_or_default(), met.into()]
    }
}

impl Latency {
    fn row(&self) -> [String; 6] {
        let [p50, p95, p99] = [self.p50_ms, self.p95_ms, self.p99_ms].map(|ms| format!("{ms:.1}"));
        [self.request.into(), self.sent.to_string(), self.errors.to_string(), p50, p95, p99]
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.latencies.is_empty() {
            let header = ["Under load", "Sent", "Errors", "p50 ms", "p95 ms", "p99 ms"];
            writeln!(f, "{}\n", table(header, self.latencies.iter().map(Latency::row)))?;
        }
        table(["Figure", "Measured", "Target", ""], self.figures.iter().map(Figure::row)).fmt(f)
    }
}

fn number(value: f64) -> String {
    let decimals = if value.fract() == 0.0 || value >= 1000.0 { 0 } else { 2 };
    format!("{value:.decimals$}")
}

fn table<const N: usize>(header: [&str; N], rows: impl Iterator<Item = [String; N]>) -> Table {
    let mut table = Table::new();
    table.load_preset(presets::ASCII_MARKDOWN).set_header(header).add_rows(rows);
    table.column_iter_mut().skip(1).for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    table
}
