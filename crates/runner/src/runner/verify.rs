//! Checking a winner beyond the problem that it was timed on.
#![expect(unsafe_code, reason = "it runs the engine's check")]

use gemmcrowd_core::{Clock, Config, Failure, Problem};
use gemmcrowd_engine::Check;
use gemmcrowd_kernels::{Call, Routine};

use super::{DATA_SEED, Runner};
use crate::{
    case::Case,
    failures::failure,
    launcher::Launcher,
    peers::{Clblast, Library},
};

struct Ragged {
    size: [u32; 3],
    batch: u32,
    /// The elements in front of each matrix, and between its columns.
    gap: u32,
    beta: [f64; 2],
}

/// For CLBlast and researchers' kernels: smaller than any tile, larger than all and odd, aligned with short last tiles, and a batch.
const SHAPES: [Ragged; 4] = [
    Ragged { size: [3, 2, 1], batch: 1, gap: 1, beta: [0.0; 2] },
    Ragged { size: [261, 267, 275], batch: 1, gap: 3, beta: [-0.5, 0.25] },
    Ragged { size: [136, 72, 1064], batch: 1, gap: 8, beta: [2.0, -1.0] },
    Ragged { size: [40, 19, 150], batch: 3, gap: 8, beta: [0.0; 2] },
];
const ALPHA: [f64; 2] = [0.75, -1.5];

impl Runner {
    /// Checks a Config on ragged shapes, with offsets, wide leading dimensions and general alpha and beta.
    /// Our own kernels get the libraries' check, and a researcher's kernel only what it declares.
    pub fn verify(&mut self, config: &Config, problem: &Problem) -> Result<(), Failure> {
        let routine = self.load(config, problem)?;
        if let Routine::Ours(recipe) = &routine {
            let program = self.programs.get(&recipe.program);
            // SAFETY: the program and the check come from the same recipe.
            let verdict = unsafe { Check::new(recipe, problem, &self.device).run(&self.plain, program, &self.device) };
            let explained =
                |error| routine.launches(problem).iter().fold(error, |error, it| program.explain(it, error));
            return verdict.map_err(|error| failure(explained(error)));
        }
        for case in self.cases(config, problem) {
            let problem = case.problem;
            self.check_case(config, case).map_err(|failure| {
                Failure::new(failure.kind, format!("at {}, {}", problem.size_label(), failure.detail))
            })?;
        }
        Ok(())
    }

    fn cases(&self, config: &Config, problem: &Problem) -> Vec<Case> {
        let Some(kernel) = self.catalog.own.iter().find(|kernel| kernel.family() == config.family) else {
            let ragged = |&Ragged { size, batch, gap, beta }: &Ragged| {
                let problem = problem.with_size(size).with_batch(batch);
                Case::new(problem, Call::with_gaps(&problem, gap), ALPHA, beta, DATA_SEED)
            };
            // CLBlast's batches are another routine, which its winner for single products need not pass.
            let is_due = |shape: &&Ragged| shape.batch == 1 || problem.batch > 1;
            return SHAPES.iter().filter(is_due).map(ragged).collect();
        };
        let mut declared: Vec<_> = SHAPES.iter().map(|shape| problem.with_size(shape.size)).collect();
        declared.retain(|ragged| self.catalog.routine(config, ragged, &self.device).is_ok());
        if declared.is_empty() {
            declared.push(*problem);
        }
        let (alpha, beta) = if kernel.takes_scalars() { (ALPHA, SHAPES[1].beta) } else { ([1.0, 0.0], [0.0; 2]) };
        declared.into_iter().map(|problem| Case::plain(problem, alpha, beta, DATA_SEED)).collect()
    }

    fn check_case(&mut self, config: &Config, case: Case) -> Result<(), Failure> {
        let routine = self.load(config, &case.problem)?;
        let mut fixture = self.upload(case)?;
        let (program, schedule) = match routine {
            Routine::Ours(_) => unreachable!("the engine checks our own kernels"),
            Routine::Own(program, schedule) => (program, schedule),
            Routine::Clblast => {
                let mut library = Clblast::open(&self.plain, &mut fixture, Some(config))?;
                return library.run(&fixture, 1).and_then(|()| library.check(&mut fixture)).map(drop);
            }
        };
        let program = self.programs.get(&program);
        let mut launcher = Launcher { queue: &self.plain, fixture: &mut fixture, program, clock: Clock::Wall };
        launcher.run_checked(&schedule.into()).map(drop)
    }
}
