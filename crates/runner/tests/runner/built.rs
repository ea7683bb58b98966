//! Runs a sample's launches directly, as the runner itself makes neither lists of offsets nor buffers without guards.
#![expect(unsafe_code, reason = "it launches kernels")]

use gemmcrowd_core::{Config, DeviceRecord, PerOperand, Problem};
use gemmcrowd_engine::{
    Compiled, Operands, Scratch,
    cl::{Platform, Queue},
    describe,
};
use gemmcrowd_kernels::{Activation, BiasAxis, BufferName, Epilogue, Family, Recipe, Schedule};
use gemmcrowd_runner::Case;

use crate::{
    sample::Sample,
    trial::{Arrangement, Trial},
};

/// The device of the one runtime that this process sees.
pub(crate) fn open_only_device() -> (Queue, DeviceRecord) {
    let [platform] = Platform::all().unwrap()[..] else { panic!("this test must choose its runtime") };
    let device = platform.devices().unwrap()[0];
    (Queue::open(device).unwrap(), describe(device).unwrap())
}

pub(crate) struct Built<'a> {
    queue: &'a Queue,
    sample: &'a Sample,
    recipe: Recipe,
    program: Compiled,
}

impl<'a> Built<'a> {
    pub(crate) fn new(queue: &'a Queue, sample: &'a Sample) -> Self {
        Self::from_recipe(queue, sample, sample.recipe())
    }

    pub(crate) fn from_recipe(queue: &'a Queue, sample: &'a Sample, recipe: Recipe) -> Self {
        let program = Compiled::build(queue, &recipe.program).unwrap_or_else(|error| panic!("{sample}: {error}"));
        Self { queue, sample, recipe, program }
    }

    /// Runs a case in buffers that end with their last element, and returns C as [`Case::check`] takes it.
    pub(crate) fn run(&mut self, schedule: &Schedule, case: &Case, list: &[u32]) -> Vec<u8> {
        let (queue, call, precision) = (self.queue, case.call, case.problem.precision);
        let mut c = case.initial_c();
        let buffers = PerOperand::from_fn(|operand| {
            let extent = case.problem.extents()[operand];
            let last_start = call.offsets[operand] + (call.batch - 1) * call.stride(operand);
            let elements = last_start + (extent.columns - 1) * call.leading[operand] + extent.rows;
            queue.upload(&case.initial(operand)[..(elements * precision.unit_bytes(operand)) as usize]).unwrap()
        });
        let bias = (!case.bias.is_empty()).then(|| queue.upload(&case.bias).unwrap());
        let list = (!list.is_empty()).then(|| queue.upload_offsets(list).unwrap());
        let mut scratch = Scratch::default();
        scratch.reserve(queue, schedule).unwrap();
        // A NaN spreads to C from any scratch memory that is used before it is written.
        for (name, bytes) in &schedule.scratch {
            queue.fill(scratch.buffer(*name), *bytes as usize, 0xff).unwrap();
        }
        let operands = Operands {
            precision,
            buffers: buffers.each_ref(),
            bias: bias.as_ref(),
            list: list.as_ref(),
            scratch: &scratch,
            alpha: case.alpha,
            beta: case.beta,
        };
        for launch in &schedule.launches {
            // SAFETY: the buffers were made for this call. The tests that spoil a call run under Oclgrind, which interprets it.
            unsafe { self.program.enqueue(queue, launch, &operands, &[], false) }.unwrap();
        }
        queue.read(&buffers.c, 0, &mut c[..buffers.c.bytes().unwrap()]).unwrap();
        c
    }

    /// Returns C, which is right.
    pub(crate) fn check(&mut self, trial: &Trial) -> Vec<u8> {
        self.check_by(&self.recipe.clone(), trial)
    }

    /// The same with another recipe for this program.
    pub(crate) fn check_by(&mut self, recipe: &Recipe, trial: &Trial) -> Vec<u8> {
        let (case, (call, list)) = (trial.case(&self.sample.problem), trial.call(&self.sample.problem));
        let schedule = if trial.alpha == [0.0; 2] { Schedule::without_product(&call) } else { recipe.schedule(&call) };
        let c = self.run(&schedule, &case, &list);
        if let Err(failure) = case.check(&c) {
            panic!("{}: {failure}\n{trial:?}\n{schedule:?}", self.sample);
        }
        c
    }

    /// The trials, a batch with nothing to add, and each way in which the family splits k. Each runs plain, and then with
    /// the next bias and activation.
    pub(crate) fn check_all(&mut self, trials: &[Trial]) {
        let nothing_to_add = Trial { alpha: [0.0; 2], ..Trial::batch([5, 7, 1], 2, 1, Arrangement::Listed) };
        let unsplit: Vec<_> = trials.iter().chain([&nothing_to_add]).map(|it| (self.recipe.clone(), *it)).collect();
        for (turn, (recipe, trial)) in unsplit.into_iter().chain(splits(self.sample)).enumerate() {
            self.check_by(&recipe, &trial);
            if !self.sample.problem.precision.is_complex() {
                let (bias, activation) = (BiasAxis::ALL.get(turn % 3).copied(), Activation::ALL.get(turn % 4).copied());
                self.check_by(&recipe, &Trial { epilogue: Epilogue { bias, activation }, ..trial });
            }
        }
    }

    pub(crate) fn check_repeats(&mut self, trial: &Trial) {
        let unsplit = (self.recipe.clone(), *trial);
        for (recipe, trial) in [unsplit].into_iter().chain(splits(self.sample)) {
            let first = self.check_by(&recipe, &trial);
            assert!(first == self.check_by(&recipe, &trial), "{} differs from run to run: {trial:?}", self.sample);
        }
    }
}

/// The sample with `split_k` and with `fill`, where its family has them, each with a trial that it does split.
fn splits(sample: &Sample) -> Vec<(Recipe, Trial)> {
    let recipe = |config: &Config| {
        let recipe = Recipe::of(config, &sample.problem, &sample.device).unwrap();
        assert!(recipe.program == sample.recipe().program, "{config} needs a program of its own");
        recipe
    };
    let mut splits = Vec::new();
    if let Some(config) = splitting_only_by("split_k", 3, sample) {
        // Where the steps are long, the last slice is empty.
        splits.push((recipe(&config), Trial::batch([9, 5, 37], 2, 1, Arrangement::Listed)));
    }
    if let Some(config) = splitting_only_by("fill", 1, sample) {
        let recipe = recipe(&config);
        let trial = trial_with_a_last_round(&recipe, &sample.problem);
        splits.push((recipe, trial.unwrap_or_else(|| panic!("{config} never splits"))));
    }
    splits
}

fn splitting_only_by(name: &str, value: u32, sample: &Sample) -> Option<Config> {
    let space = Family::named(&sample.config.family).unwrap().space(sample.problem.precision);
    let mut point = space.point(&sample.config).unwrap();
    for (parameter, coordinate) in space.parameters.iter().zip(&mut point) {
        match parameter.name.as_str() {
            other if other == name => *coordinate = value,
            "split_k" => *coordinate = 1,
            "fill" => *coordinate = 0,
            _ => {}
        }
    }
    space.has(name).then(|| space.config(&point))
}

/// The smallest batch in which some tiles are whole and the rest are cut. Fuller rounds are cut less, so one that is
/// cut when the batch before it was not has begun a new round.
fn trial_with_a_last_round(recipe: &Recipe, like: &Problem) -> Option<Trial> {
    let trial = |size, batch| Trial::batch(size, batch, 1, Arrangement::Listed);
    let is_cut =
        |trial: Trial| recipe.schedule(&trial.strided_call(like)).scratch.contains_key(&BufferName::PartialSums);
    let sizes = [131, 259, 515, 1027, 2051, 4099].into_iter().flat_map(|k| [[7, 3, k], [1, 1, k]]);
    let mut candidates = sizes.flat_map(|size| (2..200).map(move |batch| (size, batch)));
    let (size, batch) =
        candidates.find(|&(size, batch)| is_cut(trial(size, batch)) && !is_cut(trial(size, batch - 1)))?;
    Some(trial(size, batch))
}
