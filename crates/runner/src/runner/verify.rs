//! Checking a winner beyond the problem that it was timed on.

use gemmcrowd_core::{Clock, Config, Failure, Problem};
use gemmcrowd_kernels::{Call, Routine};

use super::{DATA_SEED, Runner};
use crate::{
    case::Case,
    launcher::Launcher,
    peers::{Clblast, Library},
};

/// Size, the elements between columns and before the first, and beta. They are smaller than any
/// tile, larger than all and odd, and aligned with short last tiles.
const SHAPES: [([u32; 3], u32, [f64; 2]); 3] =
    [([3, 2, 1], 1, [0.0; 2]), ([261, 267, 275], 3, [-0.5, 0.25]), ([136, 72, 1064], 8, [2.0, -1.0])];
const ALPHA: [f64; 2] = [0.75, -1.5];

impl Runner {
    /// Checks a Config on ragged shapes, with offsets, wide leading dimensions and general alpha and beta.
    /// A researcher's kernel gets only what it declares.
    pub fn verify(&mut self, config: &Config, problem: &Problem, binary: Option<&[u8]>) -> Result<(), Failure> {
        self.load(config, problem, binary)?;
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
            let ragged = |(size, gap, beta)| {
                let problem = problem.with_size(size);
                let call = Call { size, offsets: [gap; 3], leading: problem.shapes().map(|shape| shape.rows + gap) };
                Case::new(problem, call, ALPHA, beta, DATA_SEED)
            };
            return SHAPES.map(ragged).into();
        };
        let mut declared: Vec<_> = SHAPES.iter().map(|(size, ..)| problem.with_size(*size)).collect();
        declared.retain(|ragged| self.catalog.routine(config, ragged, &self.device).is_ok());
        if declared.is_empty() {
            declared.push(*problem);
        }
        let (alpha, beta) = if kernel.takes_scalars() { (ALPHA, SHAPES[1].2) } else { ([1.0, 0.0], [0.0; 2]) };
        declared.into_iter().map(|problem| Case::plain(problem, alpha, beta, DATA_SEED)).collect()
    }

    fn check_case(&mut self, config: &Config, case: Case) -> Result<(), Failure> {
        let (routine, call) = (self.load(config, &case.problem, None)?, case.call);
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
