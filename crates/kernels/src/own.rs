//! A researcher's own kernel, as a family that exists only where its files were passed.

mod argument;
mod descriptor;
mod formula;

use std::sync::Arc;

use argument::{Named, Taken};
pub use descriptor::Descriptor;
use formula::{Formula, ResultType, Scope};
use gemmcrowd_core::{
    Config, DeviceRecord, HASH_DIGITS, Invalid, Method, OWN_PREFIX, Parameter, PerOperand, Problem, Region, Space,
    Transposes, check_parameters, import::content_id, invalid,
};
use serde::{Deserialize, Serialize};

use crate::{
    plan::{
        program::{Build, Program},
        routine::Routine,
        schedule::{Argument, BufferName, Launch, Scalar, Schedule},
    },
    target::local_memory::usable_local_memory,
};

const SIZES: [&str; 3] = ["m", "n", "k"];
const LOCAL_SIZES: [&str; 3] = ["local_x", "local_y", "local_z"];
const LARGEST_LOCAL_SIZE: u32 = 1024;

/// The two files, which is how the kernel travels to a worker.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct OwnFiles {
    pub descriptor: String,
    pub source: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "OwnFiles", into = "OwnFiles")]
pub struct OwnKernel(Arc<Parsed>);

impl PartialEq for OwnKernel {
    fn eq(&self, other: &Self) -> bool {
        self.0.files == other.0.files
    }
}

#[derive(Debug)]
struct Parsed {
    files: OwnFiles,
    descriptor: Descriptor,
    space: Space,
    constraints: Vec<Formula>,
    global: Vec<Formula>,
    local: Vec<Formula>,
    /// For each local buffer among the arguments, unless it has no size.
    buffer_bytes: Vec<Option<Formula>>,
}

/// The sizes of a launch in work-items, and of its local buffers in bytes.
#[derive(Default)]
struct Sizes {
    global: Vec<u64>,
    local: Vec<u64>,
    buffer_bytes: Vec<u32>,
}

/// What a device allows one work-group.
#[derive(Clone, Copy)]
struct GroupLimits {
    items: u32,
    local_bytes: u64,
}

impl GroupLimits {
    fn of(device: &DeviceRecord) -> Self {
        Self { items: device.max_work_group_size, local_bytes: usable_local_memory(device) }
    }
}

impl From<OwnKernel> for OwnFiles {
    fn from(kernel: OwnKernel) -> Self {
        kernel.0.files.clone()
    }
}

impl TryFrom<OwnFiles> for OwnKernel {
    type Error = Invalid;

    fn try_from(files: OwnFiles) -> Result<Self, Invalid> {
        let descriptor: Descriptor = files.descriptor.parse()?;
        let (mut values, mut local) = (descriptor.macros.clone(), descriptor.local.clone());
        if let Some(name) = SIZES.iter().chain(&LOCAL_SIZES).find(|name| values.contains_key(**name)) {
            return Err(invalid!("macros.{name} has the name of a size: choose another"));
        }
        if local.is_empty() {
            local = LOCAL_SIZES[..descriptor.global.len()].iter().map(|&name| name.to_owned()).collect();
            values.extend(local.iter().map(|name| (name.clone(), (1..=LARGEST_LOCAL_SIZE).collect())));
        }
        check_parameters(&values)?;
        let parameters = values.into_iter().map(|(name, values)| Parameter { name, values }).collect();
        let space = Space::new(family_name(&descriptor, &files.source), parameters);

        let firsts = space.parameters.iter().map(|parameter| (parameter.name.as_str(), parameter.values[0]));
        let example: Scope = SIZES.into_iter().zip(Problem::COMMON.size()).chain(firsts).collect();
        let parse = |key: &str, result: ResultType, texts: &[String]| {
            let parsed = texts.iter().map(|text| Formula::parse(text, result, &example));
            parsed.collect::<Result<Vec<_>, _>>().map_err(|error| invalid!("{key}: {error}"))
        };
        let constraints = parse("constraints", ResultType::Condition, &descriptor.constraints)?;
        let global = parse("global", ResultType::Size, &descriptor.global)?;
        let local = parse("local", ResultType::Size, &local)?;
        let mut buffer_bytes = Vec::new();
        for taken in &descriptor.arguments {
            if let Taken::Local { local_bytes } = taken {
                buffer_bytes.push(parse("local_bytes", ResultType::Size, local_bytes.as_slice())?.pop());
            }
        }
        Ok(Self(Arc::new(Parsed { files, descriptor, space, constraints, global, local, buffer_bytes })))
    }
}

/// Campaigns and journals store this name, so the hashed fields must never change. File names and line endings are not
/// hashed.
fn family_name(descriptor: &Descriptor, source: &str) -> String {
    let Descriptor {
        precision,
        trans,
        is_row_major,
        entry,
        options,
        arguments,
        macros,
        constraints,
        global,
        local,
        ..
    } = descriptor;
    let source: Vec<_> = source.trim_end().lines().collect();
    let content =
        (precision, trans, is_row_major, entry, options, arguments, macros, constraints, global, local, source);
    let id = content_id(&serde_json::to_vec(&content).expect("its only map has string keys"));
    format!("{OWN_PREFIX}{}", &id.simple().to_string()[..HASH_DIGITS])
}

impl OwnKernel {
    pub fn family(&self) -> &str {
        &self.0.space.family
    }

    pub fn name(&self) -> &str {
        &self.0.descriptor.name
    }

    /// What it computes at a size, in column-major terms: a row-major product is ours with the operands swapped.
    pub fn problem(&self, size: [u32; 3]) -> Problem {
        let [a, b] = self.swapped(self.0.descriptor.trans);
        Problem::new(self.0.descriptor.precision, size, Transposes { a, b })
    }

    /// Whether it takes m, n and k as arguments. If not, it is only run on square problems.
    pub fn takes_any_shape(&self) -> bool {
        self.0.descriptor.takes(&[Named::M, Named::N, Named::K])
    }

    /// Whether it takes alpha and beta.
    pub fn takes_scalars(&self) -> bool {
        self.0.descriptor.takes(&[Named::Alpha, Named::Beta])
    }

    fn swapped<T>(&self, [one, other]: [T; 2]) -> [T; 2] {
        if self.0.descriptor.is_row_major { [other, one] } else { [one, other] }
    }

    pub fn check_problem(&self, problem: &Problem) -> Result<(), Invalid> {
        let (name, computed) = (self.name(), self.problem(problem.size()));
        if problem.batch > 1 {
            return Err(invalid!("{name} computes one product at a time, and no batch"));
        }
        if computed != *problem {
            let layout = if self.0.descriptor.is_row_major {
                ", which is its row-major product in column-major terms"
            } else {
                ""
            };
            return Err(invalid!("{name} computes {} {}{layout}", computed.precision.routine(), computed.trans));
        }
        let is_square = problem.m == problem.n && problem.n == problem.k;
        if is_square || self.takes_any_shape() { Ok(()) } else { Err(invalid!("{name} takes square matrices only")) }
    }

    fn sizes(&self, point: &[u32], problem: &Problem, limits: GroupLimits) -> Result<Sizes, Invalid> {
        let [m, n] = self.swapped([problem.m, problem.n]);
        let names = self.0.space.parameters.iter().map(|parameter| parameter.name.as_str());
        let scope: Scope = SIZES.into_iter().zip([m, n, problem.k]).chain(names.zip(point.iter().copied())).collect();
        if let Some(broken) = self.0.constraints.iter().find(|constraint| !constraint.holds(&scope)) {
            return Err(invalid!("it needs {}", broken.text));
        }
        let evaluate = |formulas: &[Formula]| -> Result<Vec<u64>, Invalid> {
            formulas.iter().map(|formula| formula.size(&scope).map(u64::from)).collect()
        };
        let (global, local) = (evaluate(&self.0.global)?, evaluate(&self.0.local)?);
        if local.iter().map(|&size| u128::from(size)).product::<u128>() > limits.items.into() {
            return Err(invalid!("the work-group is too large"));
        }
        if !global.iter().zip(&local).all(|(global, local)| global.is_multiple_of(*local)) {
            return Err(invalid!("the local size must divide the global size"));
        }
        Ok(Sizes { global, local, buffer_bytes: self.buffer_bytes(&scope, limits)? })
    }

    fn buffer_bytes(&self, scope: &Scope, limits: GroupLimits) -> Result<Vec<u32>, Invalid> {
        // Buffers without a size share half of the memory, which leaves room for the kernel's own arrays.
        let share = limits.local_bytes / 2 / self.0.descriptor.unsized_buffers().max(1) as u64;
        let share = u32::try_from(share).unwrap_or(u32::MAX);
        let size = |formula: &Option<Formula>| formula.as_ref().map_or(Ok(share), |formula| formula.size(scope));
        let sizes = self.0.buffer_bytes.iter().map(size).collect::<Result<Vec<_>, _>>()?;
        let total: u64 = sizes.iter().copied().map(u64::from).sum();
        if total > limits.local_bytes {
            return Err(invalid!("its local buffers take {total} bytes, and the device has {}", limits.local_bytes));
        }
        Ok(sizes)
    }

    pub(crate) fn region(
        &self,
        device: &DeviceRecord,
        problem: &Problem,
        method: &Method,
    ) -> Result<Option<Region>, Invalid> {
        if self.check_problem(problem).is_err() {
            return Ok(None);
        }
        let mut space = self.0.space.clone();
        let narrowed = method.parameters.get(self.family()).cloned().unwrap_or_default();
        narrowed.iter().try_for_each(|(name, values)| space.narrow(name, values))?;
        for parameter in &mut space.parameters {
            if LOCAL_SIZES.contains(&parameter.name.as_str()) && !narrowed.contains_key(&parameter.name) {
                let divides = |size: u32| [problem.m, problem.n].iter().any(|length| length.is_multiple_of(size));
                parameter
                    .values
                    .retain(|&size| size <= device.max_work_group_size && (size.is_power_of_two() || divides(size)));
            }
        }
        let (kernel, problem, limits) = (self.clone(), *problem, GroupLimits::of(device));
        let sizes = move |point: &[u32]| kernel.sizes(point, &problem, limits).ok();
        let admits = sizes.clone();
        let items = move |point: &[u32]| {
            let Sizes { global, local, .. } = sizes(point).unwrap_or_default();
            [global, local].map(|size| size.iter().product::<u64>() as f64).to_vec()
        };
        Ok(Some(Region {
            space,
            admits: Box::new(move |point| admits(point).is_some()),
            traits: Box::new(items),
            starts: Vec::new(),
        }))
    }

    pub(crate) fn routine(
        &self,
        config: &Config,
        problem: &Problem,
        device: &DeviceRecord,
    ) -> Result<Routine, Invalid> {
        self.check_problem(problem)?;
        let Sizes { global, local, buffer_bytes } =
            self.sizes(&self.0.space.point(config)?, problem, GroupLimits::of(device))?;
        let descriptor = &self.0.descriptor;
        let PerOperand { a: lda, b: ldb, c: ldc } = problem.extents().map(|extent| extent.rows);
        let [(a, m, lda), (b, n, ldb)] =
            self.swapped([(BufferName::A, problem.m, lda), (BufferName::B, problem.n, ldb)]);
        let part_of_call = |named| match named {
            Named::A => Argument::Buffer(a),
            Named::B => Argument::Buffer(b),
            Named::C => Argument::Buffer(BufferName::C),
            Named::Alpha => Argument::Scalar(Scalar::Alpha),
            Named::Beta => Argument::Scalar(Scalar::Beta),
            Named::M => Argument::Int(m),
            Named::N => Argument::Int(n),
            Named::K => Argument::Int(problem.k),
            Named::Lda => Argument::Int(lda),
            Named::Ldb => Argument::Int(ldb),
            Named::Ldc => Argument::Int(ldc),
        };
        let mut buffer_bytes = buffer_bytes.into_iter();
        let argument = |taken: &Taken| match taken {
            Taken::Named(named) => part_of_call(*named),
            Taken::Constant(bits) => Argument::Int(*bits),
            Taken::Local { .. } => Argument::Local(buffer_bytes.next().expect("each local buffer has a size")),
        };
        let args = descriptor.arguments.iter().map(argument).collect();
        let launch = Launch { kernel: descriptor.entry.clone().into(), global, local, args };
        let macros = descriptor.macros.keys().map(|name| format!(" -D{name}={}", config.parameters[name]));
        let program = Program {
            source: self.0.files.source.clone(),
            options: descriptor.options.clone() + &macros.collect::<String>(),
            build: Build::Source,
        };
        Ok(Routine::Own(program, Schedule { scratch: Default::default(), launches: vec![launch] }))
    }
}
