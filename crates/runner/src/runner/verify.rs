//! Checking a winner beyond the problem that it was timed on.

use gemmcrowd_core::{Clock, Config, Failure, Origin, Problem};
use gemmcrowd_kernels::{Call, Routine};

use super::{DATA_SEED, Runner};
use crate::{
    case::Case,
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

/// Smaller than any tile, larger than all and odd, aligned with short last tiles, and a batch.
const SHAPES: [Ragged; 4] = [
    Ragged { size: [3, 2, 1], batch: 1, gap: 1, beta: [0.0; 2] },
    Ragged { size: [261, 267, 275], batch: 1, gap: 3, beta: [-0.5, 0.25] },
    Ragged { size: [136, 72, 1064], batch: 1, gap: 8, beta: [2.0, -1.0] },
    Ragged { size: [40, 19, 150], batch: 3, gap: 8, beta: [0.0; 2] },
];
const ALPHA: [f64; 2] = [0.75, -1.5];

impl Runner {
    /// Checks a Config on ragged shapes, with offsets, wide leading dimensions and general alpha and beta.
    /// A researcher's kernel gets only what it declares.
    pub fn verify(&mut self, config: &Config, problem: &Problem) -> Result<(), Failure> {
        self.load(config, problem)?;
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
            let is_due = |shape: &&Ragged| shape.batch == 1 || problem.batch > 1 || config.origin() == Origin::BuiltIn;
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
        let (routine, call) = (self.load(config, &case.problem)?, case.call);
        let mut fixture = self.upload(case)?;
        let (program, schedule) = match routine {
            Routine::Ours(recipe) => (recipe.program.clone(), recipe.schedule(&call)),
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
