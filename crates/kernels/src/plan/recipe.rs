//! A Config's launches for any sizes, leading dimensions and offsets.

use gemmcrowd_core::{Operand, Problem, Transpose, Transposes};

use crate::plan::{
    call::Call,
    expr::Expr,
    program::{Build, Program},
    schedule::{Argument, BufferName, Launch, Scalar, Schedule},
};

#[derive(Debug, Clone)]
pub struct Recipe {
    pub program: Program,
    /// A buffer of no bytes is not needed by that call.
    pub(crate) scratch: Vec<(BufferName, Expr)>,
    pub(crate) steps: Vec<Step>,
    /// Named formulas, each after those that it uses.
    pub(crate) named: Vec<(&'static str, Expr)>,
}

#[derive(Debug, Clone)]
pub(crate) struct Step {
    pub kernel: &'static str,
    /// The step is left out where this is zero.
    pub when: Option<Expr>,
    /// For each dimension, the number of work-groups and their size.
    pub groups: Vec<(Expr, u32)>,
    pub args: Vec<Slot>,
}

/// An argument whose value may depend on the call.
#[derive(Debug, Clone)]
pub(crate) enum Slot {
    Int(Expr),
    Scalar(Scalar),
    Buffer(BufferName),
    /// The first buffer where the condition is not zero, else the second.
    Either(Expr, BufferName, BufferName),
    /// The list of offsets. Not every host can pass null, so a call without a list passes A, which is then ignored.
    List,
    /// Likewise, a call without a bias passes C.
    Bias,
}

pub(crate) const ALPHA: Slot = Slot::Scalar(Scalar::Alpha);
const BETA: Slot = Slot::Scalar(Scalar::Beta);
pub(crate) const M: Slot = Slot::Int(Expr::M);
pub(crate) const N: Slot = Slot::Int(Expr::N);
pub(crate) const K: Slot = Slot::Int(Expr::K);
pub(crate) const BATCH: Slot = Slot::Int(Expr::Batch);

/// A matrix of each product, as kernels take it: buffer, offset, leading dimension and stride.
pub(crate) type Matrix = [Slot; 4];

/// The caller's A, B or C.
pub(crate) fn callers(operand: Operand) -> Matrix {
    let [offset, leading, stride] = [Expr::Offset, Expr::Leading, Expr::Stride].map(|value| Slot::Int(value(operand)));
    [Slot::Buffer(operand.into()), offset, leading, stride]
}

/// The arguments of every kernel that writes C: beta, C, and what is fused.
pub(crate) fn output_arguments() -> Vec<Slot> {
    let fused = [Slot::Bias, Slot::Int(Expr::BiasOffset), Slot::Int(Expr::BiasKind), Slot::Int(Expr::Activation)];
    [&[BETA][..], &callers(Operand::C), &fused].concat()
}

/// The arguments of a `gemm` kernel that reads matrices.
pub(crate) fn gemm_arguments(a: &Matrix, b: &Matrix) -> Vec<Slot> {
    [&[M, N, K, BATCH, Slot::List, ALPHA][..], a, b, &output_arguments()].concat()
}

impl Step {
    pub(crate) fn new(kernel: &'static str, groups: Vec<(Expr, u32)>, args: Vec<Slot>) -> Self {
        Self { kernel, when: None, groups, args }
    }

    /// The epilogue without a product.
    pub(crate) fn scale() -> Self {
        /// Any device can launch this many.
        const GROUP: u32 = 32;
        Self::new(
            "scale",
            vec![((Expr::M * Expr::N * Expr::Batch).div_ceil(GROUP), GROUP)],
            [&[M, N, BATCH, Slot::List][..], &output_arguments()].concat(),
        )
    }

    fn launch(&self, call: &Call) -> Launch {
        let argument = |slot: &Slot| match slot {
            Slot::Int(value) => Argument::Int(value.evaluate(call) as u32),
            Slot::Scalar(scalar) => Argument::Scalar(*scalar),
            Slot::Buffer(name) => Argument::Buffer(*name),
            Slot::List => Argument::Buffer(if call.has_list() { BufferName::List } else { BufferName::A }),
            Slot::Bias => Argument::Buffer(if call.epilogue.bias.is_some() { BufferName::Bias } else { BufferName::C }),
            Slot::Either(when, then, otherwise) => {
                Argument::Buffer(if when.evaluate(call) != 0 { *then } else { *otherwise })
            }
        };
        Launch {
            kernel: self.kernel.into(),
            global: self.groups.iter().map(|(count, size)| count.evaluate(call) * u64::from(*size)).collect(),
            local: self.groups.iter().map(|(_, size)| u64::from(*size)).collect(),
            args: self.args.iter().map(argument).collect(),
        }
    }
}

impl Recipe {
    /// Starts a recipe whose vectors hold `vector` elements.
    pub(crate) fn new(problem: &Problem, vector: u32) -> Self {
        Self::with_vectors(problem, vector, false)
    }

    /// The same for a CPU, whose vectors are registers, and need no alignment.
    pub(crate) fn for_simd(problem: &Problem, vector: u32) -> Self {
        Self::with_vectors(problem, vector, true)
    }

    fn with_vectors(&Problem { precision, trans, .. }: &Problem, vector: u32, is_simd: bool) -> Self {
        let program = Program { source: String::new(), options: String::new(), build: Build::Source };
        let mut recipe = Self { program, scratch: Vec::new(), steps: Vec::new(), named: Vec::new() };
        let weights = precision.element(Operand::A);
        recipe.include(include_str!("../../cl/element_types.cl"));
        if weights.is_quantized() {
            recipe.include(include_str!("../../cl/quantized.cl"));
        }
        recipe.include(include_str!("../../cl/elements.cl"));
        let type_name = |operand: Operand| match precision.element(operand) {
            own if own == precision.accumulator().element(operand) => "native",
            other => other.name,
        };
        recipe.program.options = format!("-DTYPE={} -DA_TYPE={}", type_name(Operand::C), type_name(Operand::A));
        recipe.define([
            ("A_BLOCK", weights.block_elements),
            ("A_BLOCK_UNITS", weights.units(1)),
            ("A_BITS", 8 * weights.unit_bytes()),
            ("NARROW", precision.is_narrow().into()),
            ("DOUBLE", precision.is_double().into()),
            ("COMPLEX", precision.is_complex().into()),
            ("SIMD", is_simd.into()),
            ("VECTOR", vector),
            ("VECTOR_REALS", vector * precision.parts()),
            ("ELEMENT_REALS", precision.parts()),
            ("CONJUGATE_A", (trans.a == Transpose::C).into()),
            ("CONJUGATE_B", (trans.b == Transpose::C).into()),
        ]);
        recipe
    }

    /// Names a formula, so that `gemm.h` computes it once, in a variable.
    pub(crate) fn name(&mut self, name: &'static str, value: Expr) -> Expr {
        if let Expr::Constant(_) = value {
            return value;
        }
        self.named.push((name, value.clone()));
        Expr::Named(name, value.into())
    }

    pub(crate) fn include(&mut self, source: &str) {
        self.program.source.push_str(source);
    }

    pub(crate) fn define(&mut self, macros: impl IntoIterator<Item = (&'static str, u32)>) {
        for (name, value) in macros {
            self.program.options += &format!(" -D{name}={value}");
        }
    }

    /// Tells the kernel which operands are K-major.
    pub(crate) fn define_layout(&mut self, [a_k_major, b_k_major]: [bool; 2]) {
        self.define([("A_K_MAJOR", a_k_major.into()), ("B_K_MAJOR", b_k_major.into())]);
    }

    /// The launches for a call in which no size is zero.
    pub fn schedule(&self, call: &Call) -> Schedule {
        let scratch = self.scratch.iter().map(|(name, bytes)| (*name, bytes.evaluate(call)));
        let steps = self.steps.iter().filter(|step| step.when.as_ref().is_none_or(|when| when.evaluate(call) != 0));
        Schedule {
            scratch: scratch.filter(|(_, bytes)| *bytes > 0).collect(),
            launches: steps.map(|step| step.launch(call)).collect(),
        }
    }

    /// Launches that each take about a `count`th of the time. The call's buffers hold fewer than 2³² elements.
    pub fn schedule_in_slabs(&self, call: &Call, trans: Transposes, count: u32) -> Schedule {
        let mut whole = Schedule { scratch: Default::default(), launches: Vec::new() };
        for part in call.parts(trans, count).map(|slab| self.schedule(&slab)) {
            for (name, bytes) in part.scratch {
                let needed = whole.scratch.entry(name).or_default();
                *needed = bytes.max(*needed);
            }
            whole.launches.extend(part.launches);
        }
        whole
    }
}

impl Schedule {
    /// The launch for a call whose alpha or k is zero. It reads neither A nor B, and every program has it.
    pub fn without_product(call: &Call) -> Self {
        Self { scratch: Default::default(), launches: vec![Step::scale().launch(call)] }
    }
}

/// For A and B, whether it is K-major: elements with consecutive k are adjacent in memory.
pub(crate) fn k_major(trans: Transposes) -> [bool; 2] {
    Operand::INPUTS.map(|input| trans.is_k_major(input))
}
