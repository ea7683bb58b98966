//! `gemm.h`: a recipe's launches as C.

use askama::Template;
use gemmcrowd_core::{ElementType, Operand, Precision, Problem, limits};

use crate::plan::{
    program::Build,
    recipe::{Recipe, Slot, Step},
    schedule::BufferName,
};

const SCRATCH_BUFFERS: usize = BufferName::List as usize - BufferName::PackedA as usize;

#[derive(Template)]
#[template(path = "gemm.h", escape = "none")]
struct Header<'a> {
    recipe: &'a Recipe,
    problem: &'a Problem,
    scale: Step,
    weights: ElementType,
    /// The prefix of its names.
    gemm: &'a str,
    pedigree: &'a str,
    /// A hash of the code. It lets one header be included twice, and refuses another with the same names.
    fingerprint: u32,
}

pub(super) fn generate(recipe: &Recipe, problem: &Problem, prefix: &str, pedigree: &str) -> String {
    let (scale, weights) = (Step::scale(), problem.precision.element(Operand::A));
    let code = Header { recipe, problem, scale, weights, gemm: prefix, pedigree: "", fingerprint: 0 };
    let fingerprint =
        code.to_string().bytes().fold(0_u32, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into()));
    format!("{}\n", Header { pedigree, fingerprint, ..code })
}

impl Header<'_> {
    /// What the operand's offsets and leading dimension count.
    fn unit_type(&self, operand: Operand) -> &'static str {
        match self.problem.precision.element(operand) {
            ElementType::F16 => "cl_half",
            ElementType::BF16 => "cl_ushort",
            quantized if quantized.is_quantized() => "cl_uchar",
            _ => self.scalar_type(),
        }
    }

    fn scalar_type(&self) -> &'static str {
        match self.problem.precision.accumulator() {
            Precision::D => "cl_double",
            Precision::C => "cl_float2",
            Precision::Z => "cl_double2",
            _ => "cl_float",
        }
    }

    /// The condition that a scalar has this real value.
    fn equals(&self, name: &str, value: u32) -> String {
        match self.problem.precision.is_complex() {
            true => format!("({name}.s[0] == {value} && {name}.s[1] == 0)"),
            false => format!("{name} == {value}"),
        }
    }
}

fn scratch_index(name: &BufferName) -> usize {
    *name as usize - BufferName::PackedA as usize
}

fn buffer(name: &BufferName) -> String {
    if *name < BufferName::PackedA { name.to_string() } else { format!("state->scratch[{}]", scratch_index(name)) }
}
