//! A Kernel Tuner cache of a GEMM kernel as an import.

use gemmcrowd_core::{
    Invalid, Problem,
    import::{Import, Imported, ImportedDevice, Scope, Statistic, Tool},
    invalid, limits,
};

use super::{Given, Reading, facts::Facts};
use crate::{
    clblast::{self, Kernel, Parameters},
    kernel_tuner::{self, Cache},
};

/// A cache says what its kernel computes only through names.
pub(super) fn is_gemm(kernel_name: &str, has_clblast_parameters: bool) -> bool {
    let name = kernel_name.to_lowercase().replace('_', "");
    let has_any = |words: &[&str]| words.iter().any(|word| name.contains(word));
    (has_clblast_parameters || has_any(&["gemm", "matmul", "matrixmul"])) && !has_any(&["batch", "conv", "spgemm"])
}

pub(super) fn read(text: String, given: &Given) -> Result<Reading, Invalid> {
    let cache = kernel_tuner::parse(text)?;
    let grid = match cache.problem_size[..] {
        [x, y] | [x, y, _] => [x, y].map(|size| size.try_into().unwrap_or(u32::MAX)),
        _ => return Err(invalid!("problem_size must give m and n as numbers, such as [4096, 4096]")),
    };
    let mut facts = Facts::new(given);
    let mut results = Vec::new();
    let mut failures = 0;
    for trial in &cache.trials {
        let Some(time_ms) = trial.time_ms else {
            failures += 1;
            continue;
        };
        let parameters = cache.parameters.iter().cloned().zip(trial.values.iter().copied()).collect();
        let result = result(&cache, grid, parameters, time_ms, &mut facts);
        results.extend(result.map_err(|error| invalid!("cache entry {:?}: {error}", trial.key))?);
    }

    let mut warnings = cache.warnings;
    if failures > 0 {
        warnings.push(format!("configurations that failed are left out: {failures} of {}", cache.trials.len()));
    }
    if let [_, _, depth @ (2..)] = cache.problem_size[..] {
        warnings.push(format!("problem_size is the grid, so its third number, {depth}, is not taken for k"));
    }
    let device = facts.device(ImportedDevice { name: cache.device_name, ..ImportedDevice::default() });
    let import = device.map(|device| Import {
        tool: Tool::KernelTuner,
        statistic: Statistic::Mean,
        scope: Scope::Kernel,
        device,
        results,
    });
    facts.conclude(Vec::from_iter(import), warnings)
}

/// Nothing, if a flag is needed.
fn result(
    cache: &Cache,
    grid: [u32; 2],
    mut parameters: Parameters,
    time_ms: f64,
    facts: &mut Facts,
) -> Result<Option<Imported>, Invalid> {
    let precision = facts.precision(clblast::take_precision(&mut parameters)?);
    let (library, config, computes) = match Kernel::recognise(&parameters) {
        Some((kernel, config)) => {
            // XgemmDirect has an entry point for each pair of transposes, and CLBlast's tuner runs one.
            let is_known = kernel != Kernel::Direct || cache.kernel_name == clblast::DIRECT_ENTRY_POINT;
            (clblast::LIBRARY.into(), config, is_known.then(|| kernel.computes(grid)))
        }
        None => (cache.kernel_name.to_lowercase().chars().take(limits::NAME_CHARS).collect(), parameters, None),
    };
    let [m, n] = computes.map_or(grid, |(size, _)| size);
    let trans = facts.trans(computes.map(|(_, trans)| trans));
    let (Some(precision), Some(k), Some(trans)) = (precision, facts.k(None), trans) else { return Ok(None) };
    let result = Imported { problem: Problem::new(precision, [m, n, k], trans), library, config, time_ms };
    result.validate().map(|()| Some(result))
}
