//! Builds, checks and times candidates on one device.

mod in_turns;
mod limits;
mod prepare;
mod survey;
mod verify;

use std::path::PathBuf;

use gemmcrowd_core::{
    Clock, Config, DeviceRecord, Failure, FailureKind, KernelShare, Outcome, Problem, Stack, observation::Peer,
};
use gemmcrowd_engine::{Cache, Compiled, Dispatcher, Error, cl::Queue};
use gemmcrowd_kernels::{Call, Catalog, Epilogue, Program, Routine};
use serde::{Deserialize, Serialize};

use crate::{
    case::Case,
    clocks,
    copies::Copies,
    devices,
    failures::{does_not_fit, failure},
    fixture::{Fixture, Paced},
    launcher::Launcher,
    pacing::Probed,
    peers::{self, Clblast, Cublaslt, Library},
    programs::Programs,
    sampling::Sampling,
};

const DATA_SEED: u64 = 1;

/// What a runner needs to know before its first candidate.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    pub place: (usize, usize),
    pub record: DeviceRecord,
    pub catalog: Catalog,
    /// A call of our kernels that would take longer is launched in parts.
    pub longest_launch_ms: Option<f64>,
    /// Where built programs are kept.
    pub home: Option<PathBuf>,
}

impl Setup {
    /// PoCL keeps programs itself, and giving out a binary would make it compile each a second time. A library
    /// accepts that for its few programs, as PoCL's own cache still runs the preprocessor at every start.
    pub fn cache(&self) -> Cache {
        Cache::new(self.home.as_deref().filter(|_| self.record.stack() != Stack::Pocl), &self.record)
    }
}

/// A GEMM that can be timed beside others.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Implementation {
    Config(Config),
    /// As shipped. CLBlast is that only in a process that has run no Config of its family.
    Peer(Peer),
    /// The fastest of the algorithms that cuBLASLt suggests.
    Cublaslt,
    /// One of our Configs as a program runs it with no table and no probe.
    Untuned(Config),
}

/// Where [`Runner::sample`]'s calls find their matrices.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Caches {
    /// Every call has the same ones.
    #[default]
    Hot,
    /// Calls cycle through copies that together exceed the device's cache several times.
    Cold,
}

/// An implementation that computed the right result, and can now be sampled.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Ready {
    /// For [`Runner::sample`].
    pub index: usize,
    pub error: f64,
    pub kernels: Vec<KernelShare>,
    /// A peer's version, where it tells.
    pub version: Option<String>,
}

/// An implementation that is set up for the prepared problem.
enum Callable {
    Kernels(Program, Paced),
    Library(Box<dyn Library>),
}

/// One of those that are sampled in turn.
struct Interleaved {
    callable: Callable,
    calls_in_a_sample: u32,
}

pub struct Runner {
    device: DeviceRecord,
    catalog: Catalog,
    longest_launch_ms: Option<f64>,
    /// Events slow launches down on some drivers, so the wall clock gets a queue without them.
    plain: Queue,
    profiled: Queue,
    /// Whether the device's timer can be believed, once that is known.
    clock: Option<Clock>,
    programs: Programs,
    fixture: Option<Fixture>,
    caches: Caches,
    epilogue: Epilogue,
    /// A candidate was abandoned unchecked, and may have written over the inputs.
    doubts_inputs: bool,
    interleaved: Vec<Interleaved>,
    /// The matrices on which any shape is surveyed.
    arena: Option<survey::Arena>,
    home: Option<PathBuf>,
    /// A program's view of the home, with its tables as they were at the first `prepare_library`.
    library: Option<Dispatcher>,
}

impl Runner {
    pub fn open(setup: Setup) -> Result<Self, Failure> {
        let programs = Programs::new(setup.cache());
        let Setup { place: (platform, number), record, catalog, longest_launch_ms, home } = setup;
        let device = devices::of_platform(platform)?.into_iter().nth(number);
        let device = device.ok_or_else(|| Failure::new(FailureKind::LaunchFailed, "the device is gone"))?;
        let plain = Queue::open(device).map_err(failure)?;
        Ok(Self {
            device: record,
            profiled: plain.profiled().map_err(failure)?,
            plain,
            clock: None,
            catalog,
            longest_launch_ms,
            programs,
            arena: None,
            home,
            library: None,
            fixture: None,
            caches: Caches::Hot,
            epilogue: Epilogue::NONE,
            doubts_inputs: false,
            interleaved: Vec::new(),
        })
    }

    /// Builds a candidate into the cache, for another process to time. CLBlast's programs go by the driver's own.
    pub fn compile(&self, config: &Config, problem: &Problem) -> Result<(), Failure> {
        let routine = self.catalog.routine(config, problem, &self.device).map_err(does_not_fit)?;
        match routine.program() {
            Some(program) => {
                let compiled = Compiled::cached(&self.plain, program, &self.programs.cache).map_err(failure)?;
                // Some drivers finish compiling when a kernel is created. What else is wrong, the timing process finds.
                match compiled.check(&routine.launches(problem), &self.device) {
                    Err(error @ Error::Build(_)) => Err(failure(error)),
                    _ => Ok(()),
                }
            }
            None => {
                let mut fixture = self.upload(Case::timed(problem.with_size([1; 3]), DATA_SEED))?;
                Clblast::open(&self.plain, &mut fixture, Some(config))?.compile()
            }
        }
    }

    /// Refuses a device on which CLBlast's parameters have no effect.
    pub fn check_clblast(&self) -> Result<(), Failure> {
        Clblast::check_tunable(&self.plain)
    }

    fn upload(&self, case: Case) -> Result<Fixture, Failure> {
        let copies = Copies::one(&case);
        Fixture::new(&self.plain, case.on(&self.device), copies)
    }

    /// Forgets what was made ready, and prepares for a problem.
    pub fn begin(&mut self, problem: &Problem, caches: Caches, epilogue: Epilogue) -> Result<(), Failure> {
        self.interleaved.clear();
        self.arena = None;
        if (self.caches, self.epilogue) != (caches, epilogue) {
            (self.caches, self.epilogue, self.fixture) = (caches, epilogue, None);
        }
        self.prepare(problem)
    }

    /// Puts the problem's matrices on the device and computes the reference, unless that is done.
    fn prepare(&mut self, problem: &Problem) -> Result<(), Failure> {
        if self.fixture.as_ref().is_none_or(|fixture| fixture.case.problem != *problem) {
            self.device.can_run(problem).map_err(does_not_fit)?;
            self.interleaved.clear();
            self.fixture = None;
            let case = match self.catalog.own[..] {
                [] => Case::fused(*problem, self.epilogue, DATA_SEED),
                _ => Case::plain(*problem, [1.0, 0.0], [0.0; 2], DATA_SEED),
            };
            let copies = match self.caches {
                Caches::Hot => Copies::one(&case),
                Caches::Cold => Copies::cold(&case, &self.device),
            };
            self.fixture = Some(Fixture::new(&self.plain, case.on(&self.device), copies)?);
        }
        Ok(())
    }

    /// The routine, with its program built.
    fn load(&mut self, config: &Config, problem: &Problem) -> Result<Routine, Failure> {
        let routine = self.catalog.routine(config, problem, &self.device).map_err(does_not_fit)?;
        if let Some(program) = routine.program() {
            let in_use = self.interleaved.iter().filter_map(|other| match &other.callable {
                Callable::Kernels(program, _) => Some(program),
                Callable::Library(_) => None,
            });
            self.programs.load(&self.plain, program, &in_use.collect::<Vec<_>>())?;
            self.programs.get(program).check(&routine.launches(problem), &self.device).map_err(failure)?;
        }
        Ok(routine)
    }

    fn fixture(&mut self) -> &mut Fixture {
        self.fixture.as_mut().expect("a problem is prepared before anything runs")
    }

    fn launcher(&mut self, program: &Program) -> Launcher<'_> {
        let fixture = self.fixture.as_mut().expect("a problem is prepared before anything runs");
        let clock = self.clock.unwrap_or(Clock::Wall);
        Launcher { queue: &self.profiled, fixture, program: self.programs.get(program), clock }
    }

    /// Builds a Config and launches it once, as some drivers finish compiling only then. The first time, this also
    /// tests the device's timer. It returns the clock that [`Self::measure`] goes by.
    pub fn warm_up(&mut self, config: &Config, problem: &Problem) -> Result<Clock, Failure> {
        self.prepare(problem)?;
        let (program, short_call) = match self.load(config, problem)? {
            Routine::Ours(recipe) => {
                let call = self.fixture().case.call;
                // The same remainders make the same copies.
                let small = Call { size: call.size.map(|size| size.min(64 + size % 8)), batch: 1, ..call };
                let schedule = recipe.schedule(&small);
                (recipe.program, schedule.into())
            }
            // A researcher's kernel may run no smaller problem.
            Routine::Own(program, schedule) => (program, schedule.into()),
            Routine::Clblast => return Ok(Clock::Wall),
        };
        self.launcher(&program).run(&short_call, 1)?;
        match self.clock {
            Some(clock) => Ok(clock),
            None => self.launcher(&program).calibrate(&short_call).inspect(|&clock| self.clock = Some(clock)),
        }
    }

    /// Sets a Config up for calls of the whole problem, unless it is far beyond `limit_ms`.
    fn set_up(&mut self, config: &Config, problem: &Problem, limit_ms: f64) -> Result<Probed<Callable>, Failure> {
        self.prepare(problem)?;
        let (longest_ms, queue) = (self.longest_launch_ms, self.plain.clone());
        let callable = match self.load(config, problem)? {
            Routine::Ours(recipe) => match self.launcher(&recipe.program).pace(&recipe, limit_ms, longest_ms)? {
                Probed::Worthwhile(paced) => Callable::Kernels(recipe.program, paced),
                Probed::TooSlow { estimate_ms } => return Ok(Probed::TooSlow { estimate_ms }),
            },
            Routine::Own(..) if self.caches == Caches::Cold => {
                return Err(does_not_fit("a researcher's kernel takes no offsets, so it cannot be timed cold"));
            }
            Routine::Own(..) | Routine::Clblast if self.epilogue != Epilogue::NONE => {
                return Err(does_not_fit("only our own kernels take a bias or an activation"));
            }
            Routine::Own(program, schedule) => Callable::Kernels(program, schedule.into()),
            Routine::Clblast => Callable::Library(Box::new(Clblast::open(&queue, self.fixture(), Some(config))?)),
        };
        Ok(Probed::Worthwhile(callable))
    }

    /// Makes `attempt` a second time if an earlier candidate may be to blame for its wrong result.
    fn with_sound_inputs<T>(&mut self, attempt: impl Fn(&mut Self) -> Result<T, Failure>) -> Result<T, Failure> {
        let mut result = attempt(self);
        let is_wrong = matches!(result, Err(Failure { kind: FailureKind::WrongResult, .. }));
        if is_wrong && self.doubts_inputs {
            // The check that failed has restored the inputs.
            self.doubts_inputs = false;
            result = attempt(self);
        }
        if result.is_ok() {
            self.doubts_inputs = false;
        }
        result
    }

    /// Checks and times one candidate of a search, after [`Self::warm_up`].
    pub fn measure(&mut self, config: &Config, problem: &Problem, sampling: Sampling) -> Result<Outcome, Failure> {
        let outcome =
            self.with_sound_inputs(|runner| match runner.set_up(config, problem, sampling.limit_ms())? {
                Probed::Worthwhile(Callable::Kernels(program, paced)) => {
                    runner.launcher(&program).measure(&paced, sampling)
                }
                Probed::Worthwhile(Callable::Library(mut library)) => library.measure(runner.fixture(), sampling),
                Probed::TooSlow { estimate_ms } => Ok(Outcome::Abandoned { estimate_ms }),
            })?;
        self.doubts_inputs = outcome.timed().is_none();
        Ok(outcome)
    }

    /// Checks an implementation on the timed problem, and keeps it for [`Self::sample`].
    pub fn make_ready(&mut self, implementation: &Implementation, problem: &Problem) -> Result<Ready, Failure> {
        self.with_sound_inputs(|runner| runner.check_and_keep(implementation, problem))
    }

    fn warm_up_and_set_up(&mut self, config: &Config, problem: &Problem) -> Result<Callable, Failure> {
        self.warm_up(config, problem)?;
        match self.set_up(config, problem, f64::INFINITY)? {
            Probed::Worthwhile(callable) => Ok(callable),
            Probed::TooSlow { .. } => unreachable!("there was no limit"),
        }
    }

    fn check_and_keep(&mut self, implementation: &Implementation, problem: &Problem) -> Result<Ready, Failure> {
        self.prepare(problem)?;
        let (device, queue) = (self.device.clone(), self.plain.clone());
        let mut callable = match implementation {
            Implementation::Config(config) => self.warm_up_and_set_up(config, problem)?,
            Implementation::Untuned(config) => {
                self.device.probed = None;
                let callable = self.warm_up_and_set_up(config, problem);
                self.device = device;
                callable?
            }
            Implementation::Peer(peer) => Callable::Library(peers::open(*peer, &device, &queue, self.fixture())?),
            Implementation::Cublaslt => Callable::Library(Box::new(Cublaslt::open(&device, &queue, self.fixture())?)),
        };
        let index = self.interleaved.len();
        let ready = match &mut callable {
            Callable::Kernels(program, paced) => {
                let mut launcher = self.launcher(program);
                let (_, error) = launcher.run_checked(paced)?;
                Ready { index, error, kernels: launcher.sample(paced, 1)?.kernels, version: None }
            }
            Callable::Library(library) => {
                library.run(self.fixture(), 1)?;
                Ready { index, error: library.check(self.fixture())?, kernels: Vec::new(), version: library.version() }
            }
        };
        self.interleaved.push(Interleaved { callable, calls_in_a_sample: 1 });
        Ok(ready)
    }

    /// One call's time by the wall clock, which is the same for every family and library.
    pub fn sample(&mut self, index: usize) -> Result<f64, Failure> {
        if let Callable::Library(library) = &mut self.interleaved[index].callable {
            library.resume()?;
        }
        let mut calls = self.interleaved[index].calls_in_a_sample;
        let time_ms = clocks::wall_sample(&mut calls, |calls| self.run(index, calls));
        self.interleaved[index].calls_in_a_sample = calls;
        time_ms
    }

    /// Makes back-to-back calls of one that is ready, and waits for them.
    fn run(&mut self, index: usize, calls: u32) -> Result<(), Failure> {
        let fixture = self.fixture.as_mut().expect("what is ready has a prepared problem");
        match &mut self.interleaved[index].callable {
            Callable::Kernels(program, paced) => {
                let program = self.programs.get(program);
                Launcher { queue: &self.plain, fixture, program, clock: Clock::Wall }.run_on_copies(paced, calls)
            }
            Callable::Library(library) => library.run(fixture, calls),
        }
    }
}
