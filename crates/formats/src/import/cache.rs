//! A Kernel Tuner cache of a GEMM kernel as an import. Other tuners' T4 results come here as a cache too.

use std::collections::BTreeSet;

use gemmcrowd_core::{
    Invalid, Problem,
    import::{Import, Imported, ImportedDevice, Scope, Statistic, Tool},
    invalid, limits,
};

use super::{Given, Reading, facts::Facts, quotable, rates::Rates};
use crate::{
    clblast::{self, Kernel, Parameters},
    kernel_tuner::{Cache, Trial},
};

/// The library of a kernel that its file does not name.
const UNNAMED: &str = "unnamed kernel";

/// A cache says what its kernel computes only through names.
pub(super) fn is_gemm(kernel_name: &str, has_clblast_parameters: bool) -> bool {
    let name = kernel_name.to_lowercase().replace('_', "");
    let has_any = |words: &[&str]| words.iter().any(|word| name.contains(word));
    (has_clblast_parameters || has_any(&["gemm", "matmul", "matrixmul"])) && !has_any(&["batch", "conv", "spgemm"])
}

struct Reader<'a> {
    cache: &'a Cache,
    given: &'a Given,
    facts: Facts<'a>,
    /// What was tuned beside the parameters of a kernel of CLBlast's.
    strangers: BTreeSet<String>,
}

pub(super) fn read(cache: Cache, given: &Given) -> Result<Reading, Invalid> {
    let mut reader = Reader { cache: &cache, given, facts: Facts::new(given), strangers: BTreeSet::new() };
    let mut results = Vec::new();
    let mut rates = Rates::default();
    for trial in &cache.trials {
        let result = reader.result(trial).map_err(|error| invalid!("the entry {:?}: {error}", trial.key))?;
        if let Some(result) = result {
            rates.add(&result.problem, trial.operations);
            results.push(result);
        }
    }
    let mut warnings = reader.warnings(&results);
    let mut facts = reader.facts;
    let device = facts.device(ImportedDevice { name: cache.device_name.clone(), ..ImportedDevice::default() });
    facts.check_complete()?;
    match rates.contradiction() {
        // A rate is the script's own formula, so whoever gives the size has the last word.
        Some(contradiction) if given.size.is_some() => warnings.push(format!("{contradiction}: is --size right?")),
        Some(contradiction) => {
            return Err(invalid!("{contradiction}. problem_size is only the grid: pass the true size with --size"));
        }
        None => {}
    }
    let import = device.map(|device| Import {
        tool: Tool::KernelTuner,
        statistic: Statistic::Mean,
        scope: Scope::Kernel,
        device,
        results,
    });
    facts.conclude(Vec::from_iter(import), warnings)
}

impl Reader<'_> {
    /// Nothing, if the trial failed or a flag is needed.
    fn result(&mut self, trial: &Trial) -> Result<Option<Imported>, Invalid> {
        let Some(time_ms) = trial.time_ms else { return Ok(None) };
        let mut parameters: Parameters =
            self.cache.parameters.iter().cloned().zip(trial.values.iter().copied()).collect();
        let precision = self.facts.precision(clblast::take_precision(&mut parameters)?);
        let name = &self.cache.kernel_name;
        let (library, config, kernel) = match Kernel::recognise(&parameters) {
            Some((kernel, config)) => {
                self.strangers.extend(parameters.into_keys().filter(|name| !kernel.takes(name)));
                // XgemmDirect has an entry point for each pair of transposes, and CLBlast's tuner runs one.
                let is_known = kernel != Kernel::Direct || name == clblast::DIRECT_ENTRY_POINT;
                (clblast::LIBRARY.into(), config, is_known.then_some(kernel))
            }
            None if name.is_empty() => (UNNAMED.into(), parameters, None),
            None => (name.to_lowercase().chars().take(limits::NAME_CHARS).collect(), parameters, None),
        };
        let trans = self.facts.trans(kernel.map(Kernel::transposes));
        let (Some(precision), Some(size), Some(trans)) = (precision, self.size(kernel), trans) else { return Ok(None) };
        let result = Imported { problem: Problem::new(precision, size, trans), library, config, time_ms };
        result.validate().map(|()| Some(result))
    }

    /// A grid is often m and n, but it need not be, so it gives way to `--size`.
    fn size(&mut self, kernel: Option<Kernel>) -> Option<[u32; 3]> {
        let grid = match self.cache.problem_size[..] {
            [x, y] | [x, y, _] if self.given.size.is_none() => [x, y].map(|size| size.try_into().unwrap_or(u32::MAX)),
            _ => return self.facts.size(None),
        };
        let [m, n] = kernel.map_or(grid, |kernel| kernel.column_major(grid));
        Some([m, n, self.facts.k(None)?])
    }

    fn warnings(&self, results: &[Imported]) -> Vec<String> {
        let Cache { trials, problem_size, warnings, .. } = self.cache;
        let mut warnings = warnings.clone();
        let failures = trials.iter().filter(|trial| trial.time_ms.is_none()).count();
        if failures > 0 {
            warnings.push(format!("configurations that failed are left out: {failures} of {}", trials.len()));
        }
        if let ([_, _, depth @ (2..)], None) = (&problem_size[..], self.given.size) {
            warnings.push(format!("problem_size is the grid, so its third number, {depth}, is not taken for k"));
        }
        if !self.strangers.is_empty() {
            let names = Vec::from_iter(self.strangers.iter().map(String::as_str)).join(", ");
            warnings.push(quotable(&format!(
                "what is no parameter of CLBlast's is left out, though the times may depend on it: {names}"
            )));
        }
        if results.iter().any(|result| result.library == UNNAMED) {
            warnings.push("the file does not name its kernel, which is taken for the GEMM that the flags give".into());
        }
        warnings
    }
}
