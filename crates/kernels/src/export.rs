//! The folder that lets any OpenCL host run a Config.

mod header;

use std::{fmt, str::FromStr};

use askama::Template;
use gemmcrowd_core::{Config, DeviceRecord, Invalid, Problem, invalid, limits};
use serde::Serialize;

use crate::{
    families::{family::Family, validation::Rejection},
    plan::{call::Call, program::Build, recipe::Recipe, schedule::Schedule},
};

/// Of `plan.json`. Format 1 had no batches, and its hosts would take a batch for one product.
const FORMAT: u32 = 2;
const SOURCE_FILE: &str = "kernel.cl";

pub struct Export<'a> {
    pub config: &'a Config,
    pub problem: &'a Problem,
    /// What it is meant for.
    pub device: &'a DeviceRecord,
    pub pedigree: Pedigree,
    pub prefix: Prefix,
}

/// Where a kernel comes from.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Pedigree {
    pub device: String,
    pub driver: Option<String>,
    /// How it was chosen, such as "tuned for this problem".
    pub chosen: String,
    /// On this problem, if it was timed on it.
    pub gflops: Option<f64>,
    /// Whether it has computed right results on that device.
    pub checked: bool,
}

/// What the names in `gemm.h` begin with.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Prefix(String);

pub struct ExportedFile {
    pub name: &'static str,
    pub text: String,
}

#[derive(Serialize)]
struct Plan<'a> {
    format: u32,
    problem: &'a Problem,
    #[serde(flatten)]
    config: &'a Config,
    pedigree: &'a Pedigree,
    source: &'static str,
    build: Build,
    options: &'a str,
    #[serde(flatten)]
    schedule: Schedule,
}

#[derive(Template)]
#[template(path = "README.md", escape = "none")]
struct Readme<'a> {
    problem: &'a Problem,
    config: &'a Config,
    pedigree: &'a str,
}

impl Export<'_> {
    pub fn files(&self) -> Result<Vec<ExportedFile>, Rejection> {
        let problem = self.problem;
        problem.validate().map_err(Rejection::Invalid)?;
        let config = &Family::current(self.config, problem.precision)?;
        let recipe = Recipe::of(config, problem, self.device)?;
        let plan = Plan {
            format: FORMAT,
            problem,
            config,
            pedigree: &self.pedigree,
            source: SOURCE_FILE,
            build: recipe.program.build,
            options: &recipe.program.options,
            schedule: recipe.schedule(&Call::tightly_packed(problem)),
        };
        let pedigree = self.pedigree.to_string();
        let source = format!(
            "// SPDX-License-Identifier: MIT OR Apache-2.0\n// {problem}. {pedigree}\n\n{}",
            recipe.program.source
        );
        let files = [
            ("README.md", format!("{}\n", Readme { problem, config, pedigree: &pedigree })),
            (SOURCE_FILE, source),
            ("plan.json", serde_json::to_string_pretty(&plan).expect("a plan has only string keys") + "\n"),
            ("example.py", include_str!("../templates/example.py").to_owned()),
            ("gemm.h", header::generate(&recipe, problem, &self.prefix.0, &pedigree)),
        ];
        Ok(files.map(|(name, text)| ExportedFile { name, text }).into())
    }
}

/// One line that is safe in a comment or in Markdown. Device names are untrusted, so other characters become spaces.
impl fmt::Display for Pedigree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tame = |text: &str| -> String {
            text.chars().map(|c| if c.is_ascii_alphanumeric() || " .,:+-()".contains(c) { c } else { ' ' }).collect()
        };
        write!(f, "For {}", tame(&self.device))?;
        self.driver.iter().try_for_each(|driver| write!(f, " under {}", tame(driver)))?;
        write!(f, ": {}", tame(&self.chosen))?;
        self.gflops.iter().try_for_each(|gflops| write!(f, ", at {gflops:.1} GFLOP/s"))?;
        write!(
            f,
            "{}",
            if self.checked { "." } else { ". Unchecked: run example.py on that device before you ship it." }
        )
    }
}

impl Default for Prefix {
    fn default() -> Self {
        Self("gemm".to_owned())
    }
}

impl FromStr for Prefix {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let name = text.trim().trim_end_matches('_');
        let is_identifier = name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
            && name.len() <= limits::NAME_CHARS;
        if is_identifier {
            Ok(Self(name.to_owned()))
        } else {
            Err(invalid!("{text:?} is no name in C: use letters, digits and _"))
        }
    }
}
