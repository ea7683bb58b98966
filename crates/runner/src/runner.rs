//! Builds, checks and times candidates on one device.

use std::collections::HashMap;

use gemmcrowd_core::{Config, DeviceRecord, Failure, FailureKind, KernelShare, Outcome, Problem};
use gemmcrowd_gemm::internal::{Compiled, describe};
use gemmcrowd_kernels::{Call, Program, Recipe, Schedule};
use ocl::{Context, Platform, Queue, core::CommandQueueProperties};
use serde::{Deserialize, Serialize};

use crate::{Case, Peer, clocks, devices, failed_call, failure, fixture::Fixture, launcher::Launcher, peers::Library};

/// Built programs that are kept, as candidates often share one.
const KEPT_PROGRAMS: usize = 32;
const DATA_SEED: u64 = 1;

/// A program as the driver built it, perhaps in another process.
pub type Binary = Vec<u8>;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Sampling {
    /// A candidate whose first launch takes longer is abandoned.
    pub abandon_above_ms: Option<f64>,
    /// Without it, slow candidates get fewer than fast ones.
    pub repetitions: Option<u32>,
    pub check_every_repetition: bool,
}

/// Something that takes part in an interleaved timing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Entrant {
    Ours(Config),
    Peer(Peer),
}

/// An entrant that computed the right result, and is ready for laps.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub lane: usize,
    pub error: f64,
    pub kernels: Vec<KernelShare>,
    /// A peer's version, where it tells.
    pub version: Option<String>,
}

enum Routine {
    Ours(Program, Schedule),
    Peer(Box<dyn Library>),
}

pub struct Runner {
    device: DeviceRecord,
    /// Events slow launches down on some drivers, so the wall clock gets a queue without them.
    plain: Queue,
    profiled: Queue,
    programs: HashMap<Program, Compiled>,
    fixture: Option<Fixture>,
    /// Each with the number of calls in its lap.
    lanes: Vec<(Routine, u32)>,
}

fn does_not_fit(reason: impl ToString) -> Failure {
    Failure::new(FailureKind::DoesNotFit, reason)
}

impl Runner {
    pub fn open(place: (usize, usize)) -> Result<Self, Failure> {
        let device = devices::at(place).ok_or_else(|| Failure::new(FailureKind::LaunchFailed, "the device is gone"))?;
        let context = Context::builder()
            .platform(Platform::list()[place.0])
            .devices(device)
            .build()
            .map_err(failed_call("clCreateContext"))?;
        let queue = |properties| Queue::new(&context, device, properties).map_err(failed_call("clCreateCommandQueue"));
        Ok(Self {
            device: describe(device).map_err(failure)?,
            plain: queue(None)?,
            profiled: queue(Some(CommandQueueProperties::PROFILING_ENABLE))?,
            programs: HashMap::new(),
            fixture: None,
            lanes: Vec::new(),
        })
    }

    /// Builds a candidate for another process to time.
    pub fn compile(&self, config: &Config, problem: &Problem) -> Result<Binary, Failure> {
        let recipe = Recipe::for_device(config, problem, &self.device).map_err(does_not_fit)?;
        Compiled::build(&self.plain, &recipe.program).and_then(|built| built.binary(&self.plain)).map_err(failure)
    }

    /// Puts the problem's matrices on the device and computes the reference, unless that is done.
    pub fn prepare(&mut self, problem: &Problem) -> Result<(), Failure> {
        if self.fixture.as_ref().is_none_or(|fixture| fixture.case.problem != *problem) {
            self.device.can_run(problem).map_err(does_not_fit)?;
            self.lanes.clear();
            self.fixture = None;
            self.fixture = Some(Fixture::new(&self.plain, Case::timed(*problem, DATA_SEED))?);
        }
        Ok(())
    }

    /// The recipe, with its program built. A binary that the driver refuses only costs a build from source.
    fn load(&mut self, config: &Config, problem: &Problem, binary: Option<&[u8]>) -> Result<Recipe, Failure> {
        let recipe = Recipe::for_device(config, problem, &self.device).map_err(does_not_fit)?;
        if !self.programs.contains_key(&recipe.program) {
            if self.programs.len() >= KEPT_PROGRAMS + self.lanes.len() {
                let is_racing = |program: &Program| {
                    self.lanes
                        .iter()
                        .any(|(routine, _)| matches!(routine, Routine::Ours(racing, _) if racing == program))
                };
                self.programs.retain(|program, _| is_racing(program));
            }
            let loaded = binary.and_then(|binary| Compiled::load(&self.plain, binary).ok());
            let built = loaded.map_or_else(|| Compiled::build(&self.plain, &recipe.program), Ok).map_err(failure)?;
            self.programs.insert(recipe.program.clone(), built);
        }
        Ok(recipe)
    }

    fn launcher(&mut self, program: &Program) -> Launcher<'_> {
        Launcher {
            queue: &self.profiled,
            fixture: self.fixture.as_mut().expect("a problem is prepared before anything runs"),
            program: self.programs.get_mut(program).expect("a program is loaded before it runs"),
        }
    }

    /// Checks and times one candidate of a search.
    pub fn measure(
        &mut self,
        config: &Config,
        problem: &Problem,
        binary: Option<&[u8]>,
        sampling: Sampling,
    ) -> Result<Outcome, Failure> {
        self.prepare(problem)?;
        let recipe = self.load(config, problem, binary)?;
        self.launcher(&recipe.program).measure(&recipe, sampling)
    }

    /// Checks a Config on ragged shapes, with offsets, wide leading dimensions and general alpha and beta.
    pub fn verify(&mut self, config: &Config, problem: &Problem, binary: Option<&[u8]>) -> Result<(), Failure> {
        /// Size, the elements between columns and before the first, and beta. They are smaller than any
        /// tile, larger than all and odd, and aligned with short last tiles.
        const SHAPES: [([u32; 3], u32, [f64; 2]); 3] =
            [([3, 2, 1], 1, [0.0; 2]), ([261, 267, 275], 3, [-0.5, 0.25]), ([136, 72, 1064], 8, [2.0, -1.0])];
        let recipe = self.load(config, problem, binary)?;
        for (size, gap, beta) in SHAPES {
            let problem = problem.with_size(size);
            let call = Call { size, offsets: [gap; 3], leading: problem.shapes().map(|shape| shape.rows + gap) };
            let mut fixture = Fixture::new(&self.profiled, Case::new(problem, call, [0.75, -1.5], beta, DATA_SEED))?;
            let program = self.programs.get_mut(&recipe.program).expect("it was just loaded");
            let checked =
                Launcher { queue: &self.profiled, fixture: &mut fixture, program }.run_checked(&recipe.schedule(&call));
            checked.map_err(|failure| {
                Failure::new(failure.kind, format!("at {}, {}", problem.size_label(), failure.detail))
            })?;
        }
        Ok(())
    }

    /// Checks an entrant on the timed problem, and gives it a lane.
    pub fn enter(&mut self, entrant: &Entrant, problem: &Problem) -> Result<Entry, Failure> {
        self.prepare(problem)?;
        let lane = self.lanes.len();
        let (routine, entry) = match entrant {
            Entrant::Ours(config) => {
                let recipe = self.load(config, problem, None)?;
                let mut launcher = self.launcher(&recipe.program);
                let schedule = recipe.schedule(&launcher.fixture.case.call);
                let (_, error) = launcher.run_checked(&schedule)?;
                let kernels = launcher.sample(&schedule, 1)?.kernels;
                (Routine::Ours(recipe.program, schedule), Entry { lane, error, kernels, version: None })
            }
            Entrant::Peer(peer) => {
                let fixture = self.fixture.as_mut().expect("it was just prepared");
                let mut library = peer.open(&self.device, &self.plain, fixture)?;
                library.run(fixture, 1)?;
                let entry =
                    Entry { lane, error: library.check(fixture)?, kernels: Vec::new(), version: library.version() };
                (Routine::Peer(library), entry)
            }
        };
        self.lanes.push((routine, 1));
        Ok(entry)
    }

    /// One sample of a lane by the wall clock, which is the same for every family and library.
    pub fn lap(&mut self, lane: usize) -> Result<f64, Failure> {
        let fixture = self.fixture.as_mut().expect("a lane has a prepared problem");
        match &mut self.lanes[lane] {
            (Routine::Ours(program, schedule), calls) => {
                let program = self.programs.get_mut(program).expect("a lane's program is kept");
                let mut launcher = Launcher { queue: &self.plain, fixture, program };
                clocks::lap(calls, |calls| launcher.run(schedule, calls))
            }
            (Routine::Peer(library), calls) => clocks::lap(calls, |calls| library.run(fixture, calls)),
        }
    }
}
