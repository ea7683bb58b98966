//! T4 results as an import.

use gemmcrowd_core::{
    CLBLAST, Invalid,
    import::{Import, Imported, Scope, Statistic, Tool},
};

use super::{Given, Reading, cache, facts::Facts};
use crate::{
    clblast,
    sweep::OURS,
    t4::{self, Ours, Results},
};

pub(super) fn read(text: String, given: &Given) -> Result<Reading, Invalid> {
    match t4::read(text)? {
        Results::Ours(ours) => read_ours(*ours, given),
        Results::Others(cache) => cache::read(cache, given),
    }
}

fn read_ours(Ours { device, problem, timed, untimed }: Ours, given: &Given) -> Result<Reading, Invalid> {
    let mut facts = Facts::new(given);
    facts.compare(&problem);
    let mut warnings = Vec::new();
    if untimed > 0 {
        let all = untimed + timed.len();
        warnings.push(format!("configurations that failed or were abandoned are left out: {untimed} of {all}"));
    }
    let mut results = Vec::new();
    for timed in timed {
        // Under CLBlast's own name, its parameters serve as hints.
        let library =
            if timed.family == CLBLAST { clblast::LIBRARY.into() } else { format!("{OURS} {}", timed.family) };
        let result = Imported { problem, library, config: timed.parameters, time_ms: timed.median_ms };
        result.validate()?;
        results.push(result);
    }
    let import = facts.device((&device).into()).map(|device| Import {
        tool: Tool::Gemmcrowd,
        statistic: Statistic::Median,
        scope: Scope::Routine,
        device,
        results,
    });
    facts.conclude(Vec::from_iter(import), warnings)
}
