//! The folder that lets any OpenCL host run a Config.

mod header;

use gemmcrowd_core::{Config, Problem};
use serde::Serialize;

use crate::{Build, Call, Family, Recipe, Rejection, Schedule};

const PLAN_FORMAT: u32 = 1;
const SOURCE_FILE: &str = "kernel.cl";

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
    source: &'static str,
    build: Build,
    options: &'a str,
    #[serde(flatten)]
    schedule: Schedule,
}

/// No text from outside enters these files: a valid Config holds only our own names, and numbers.
pub fn export(config: &Config, problem: &Problem) -> Result<Vec<ExportedFile>, Rejection> {
    problem.validate().map_err(Rejection::Invalid)?;
    // The code is today's, whichever revision found the parameters.
    let config = &Family::current(config, problem.precision)?;
    let recipe = Recipe::of(config, problem)?;
    let plan = Plan {
        format: PLAN_FORMAT,
        problem,
        config,
        source: SOURCE_FILE,
        build: recipe.program.build,
        options: &recipe.program.options,
        schedule: recipe.schedule(&Call::tightly_packed(problem)),
    };
    let readme = include_str!("../export/README.md")
        .replace("@PROBLEM@", &problem.to_string())
        .replace("@CONFIG@", &config.to_string());
    let files = [
        ("README.md", readme),
        (SOURCE_FILE, format!("// SPDX-License-Identifier: MIT OR Apache-2.0\n\n{}", recipe.program.source)),
        ("plan.json", serde_json::to_string_pretty(&plan).expect("a plan has only string keys") + "\n"),
        ("example.py", include_str!("../export/example.py").to_owned()),
        ("gemm.h", header::generate(&recipe, problem)),
    ];
    Ok(files.map(|(name, text)| ExportedFile { name, text }).into())
}
