//! Builds, checks and times candidates on one device.

mod verify;

use gemmcrowd_core::{Config, DeviceRecord, Failure, FailureKind, KernelShare, Outcome, Problem};
use gemmcrowd_gemm::internal::{Compiled, describe};
use gemmcrowd_kernels::{Catalog, Program, Routine};
use ocl::{Context, Platform, Queue, core::CommandQueueProperties};
use serde::{Deserialize, Serialize};

use crate::{
    Case, Peer, clocks, devices, failed_call, failure,
    fixture::Fixture,
    launcher::Launcher,
    pacing::Paced,
    peers::{Clblast, Library},
    programs::Programs,
};

const DATA_SEED: u64 = 1;

/// What a runner needs to know before its first candidate.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Setup {
    pub place: (usize, usize),
    pub catalog: Catalog,
    /// A call of our kernels that would take longer is launched in parts.
    pub longest_launch_ms: Option<f64>,
}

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

impl Sampling {
    pub(crate) fn limit_ms(&self) -> f64 {
        self.abandon_above_ms.unwrap_or(f64::INFINITY)
    }
}

/// Something that takes part in an interleaved timing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Entrant {
    Config(Config),
    /// As shipped. CLBlast is that only in a process that has run no Config of its family.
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

enum Lane {
    Kernels(Program, Paced),
    Library(Box<dyn Library>),
}

pub struct Runner {
    device: DeviceRecord,
    catalog: Catalog,
    longest_launch_ms: Option<f64>,
    /// Events slow launches down on some drivers, so the wall clock gets a queue without them.
    plain: Queue,
    profiled: Queue,
    programs: Programs,
    fixture: Option<Fixture>,
    /// A candidate was abandoned unchecked, and may have written over the inputs.
    doubts_inputs: bool,
    /// Each with the number of calls in its lap.
    lanes: Vec<(Lane, u32)>,
}

fn does_not_fit(reason: impl ToString) -> Failure {
    Failure::new(FailureKind::DoesNotFit, reason)
}

impl Runner {
    pub fn open(Setup { place, catalog, longest_launch_ms }: Setup) -> Result<Self, Failure> {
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
            catalog,
            longest_launch_ms,
            programs: Programs::default(),
            fixture: None,
            doubts_inputs: false,
            lanes: Vec::new(),
        })
    }

    /// Builds a candidate for another process to time. CLBlast's programs reach it through the driver's own cache.
    pub fn compile(&self, config: &Config, problem: &Problem) -> Result<Option<Binary>, Failure> {
        match self.catalog.routine(config, problem, &self.device).map_err(does_not_fit)?.program() {
            // A driver need not give out its binaries.
            Some(program) => Ok(Compiled::build(&self.plain, program).map_err(failure)?.binary(&self.plain).ok()),
            None => {
                let mut fixture = Fixture::new(&self.plain, Case::timed(problem.with_size([1; 3]), DATA_SEED))?;
                Clblast::open(&self.plain, &mut fixture, Some(config))?.compile().map(|()| None)
            }
        }
    }

    /// Puts the problem's matrices on the device and computes the reference, unless that is done.
    pub fn prepare(&mut self, problem: &Problem) -> Result<(), Failure> {
        if self.fixture.as_ref().is_none_or(|fixture| fixture.case.problem != *problem) {
            self.device.can_run(problem).map_err(does_not_fit)?;
            self.lanes.clear();
            self.fixture = None;
            let case = match self.catalog.own[..] {
                [] => Case::timed(*problem, DATA_SEED),
                _ => Case::plain(*problem, [1.0, 0.0], [0.0; 2], DATA_SEED),
            };
            self.fixture = Some(Fixture::new(&self.plain, case)?);
        }
        Ok(())
    }

    /// The routine, with its program built.
    fn load(&mut self, config: &Config, problem: &Problem, binary: Option<&[u8]>) -> Result<Routine, Failure> {
        let routine = self.catalog.routine(config, problem, &self.device).map_err(does_not_fit)?;
        if let Some(program) = routine.program() {
            let racing = self
                .lanes
                .iter()
                .filter_map(|(lane, _)| if let Lane::Kernels(racing, _) = lane { Some(racing) } else { None });
            self.programs.load(&self.plain, program, binary, &racing.collect::<Vec<_>>())?;
        }
        Ok(routine)
    }

    fn fixture(&mut self) -> &mut Fixture {
        self.fixture.as_mut().expect("a problem is prepared before anything runs")
    }

    fn launcher(&mut self, program: &Program) -> Launcher<'_> {
        let fixture = self.fixture.as_mut().expect("a problem is prepared before anything runs");
        Launcher { queue: &self.profiled, fixture, program: self.programs.get(program) }
    }

    /// A Config that is ready for calls of the whole problem, or the estimate of one that is far beyond `limit_ms`.
    fn approach(
        &mut self,
        config: &Config,
        problem: &Problem,
        binary: Option<&[u8]>,
        limit_ms: f64,
    ) -> Result<Result<Lane, f64>, Failure> {
        self.prepare(problem)?;
        let (longest_ms, queue) = (self.longest_launch_ms, self.plain.clone());
        Ok(match self.load(config, problem, binary)? {
            Routine::Ours(recipe) => {
                let paced = self.launcher(&recipe.program).pace(&recipe, limit_ms, longest_ms)?;
                paced.map(|paced| Lane::Kernels(recipe.program, paced))
            }
            Routine::Own(program, schedule) => {
                // Some drivers finish compiling at the first launch, and this kernel may run no smaller one.
                let paced = schedule.into();
                self.launcher(&program).run(&paced, 1)?;
                Ok(Lane::Kernels(program, paced))
            }
            Routine::Clblast => Ok(Lane::Library(Box::new(Clblast::open(&queue, self.fixture(), Some(config))?))),
        })
    }

    /// A wrong result restores the inputs. If they were in doubt, it may not have been this candidate's fault.
    fn fairly<T>(&mut self, attempt: impl Fn(&mut Self) -> Result<T, Failure>) -> Result<T, Failure> {
        let was_in_doubt = std::mem::take(&mut self.doubts_inputs);
        match attempt(self) {
            Err(failure) if was_in_doubt && failure.kind == FailureKind::WrongResult => attempt(self),
            result => result.inspect_err(|_| self.doubts_inputs = was_in_doubt),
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
        let outcome = self.fairly(|runner| match runner.approach(config, problem, binary, sampling.limit_ms())? {
            Ok(Lane::Kernels(program, paced)) => runner.launcher(&program).measure(&paced, sampling),
            Ok(Lane::Library(mut library)) => library.measure(runner.fixture(), sampling),
            Err(estimate_ms) => Ok(Outcome::Abandoned { estimate_ms }),
        })?;
        self.doubts_inputs = outcome.timed().is_none();
        Ok(outcome)
    }

    /// Checks an entrant on the timed problem, and gives it a lane.
    pub fn enter(&mut self, entrant: &Entrant, problem: &Problem) -> Result<Entry, Failure> {
        self.fairly(|runner| runner.enter_once(entrant, problem))
    }

    fn enter_once(&mut self, entrant: &Entrant, problem: &Problem) -> Result<Entry, Failure> {
        self.prepare(problem)?;
        let mut lane = match entrant {
            Entrant::Config(config) => {
                self.approach(config, problem, None, f64::INFINITY)?.expect("nothing is beyond no limit")
            }
            Entrant::Peer(peer) => {
                let (device, queue) = (self.device.clone(), self.plain.clone());
                Lane::Library(peer.open(&device, &queue, self.fixture())?)
            }
        };
        let (error, kernels, version) = match &mut lane {
            Lane::Kernels(program, paced) => {
                let mut launcher = self.launcher(program);
                (launcher.run_checked(paced)?.1, launcher.sample(paced, 1)?.kernels, None)
            }
            Lane::Library(library) => {
                library.run(self.fixture(), 1)?;
                (library.check(self.fixture())?, Vec::new(), library.version())
            }
        };
        self.lanes.push((lane, 1));
        Ok(Entry { lane: self.lanes.len() - 1, error, kernels, version })
    }

    /// One sample of a lane by the wall clock, which is the same for every family and library.
    pub fn lap(&mut self, lane: usize) -> Result<f64, Failure> {
        let fixture = self.fixture.as_mut().expect("a lane has a prepared problem");
        match &mut self.lanes[lane] {
            (Lane::Kernels(program, paced), calls) => {
                let mut launcher = Launcher { queue: &self.plain, fixture, program: self.programs.get(program) };
                clocks::lap(calls, |calls| launcher.run(paced, calls))
            }
            (Lane::Library(library), calls) => {
                library.resume().and_then(|()| clocks::lap(calls, |calls| library.run(fixture, calls)))
            }
        }
    }
}
