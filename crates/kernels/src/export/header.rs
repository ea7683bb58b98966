//! `gemm.h`: a recipe's launches as C.

use askama::Template;
use gemmcrowd_core::{Precision, Problem, limits};

use crate::plan::{
    program::Build,
    recipe::{Recipe, Slot, Step, k_major},
    schedule::BufferName,
};

const SCRATCH_BUFFERS: usize = BufferName::List as usize - BufferName::PackedA as usize;

#[derive(Template)]
#[template(path = "gemm.h", escape = "none")]
struct Header<'a> {
    recipe: &'a Recipe,
    problem: &'a Problem,
    scale: Step,
    k_major: [bool; 2],
    /// The prefix of its names.
    gemm: &'a str,
    pedigree: &'a str,
    /// A hash of the code. It lets one header be included twice, and refuses another with the same names.
    fingerprint: u32,
}

pub(super) fn generate(recipe: &Recipe, problem: &Problem, prefix: &str, pedigree: &str) -> String {
    let (scale, k_major) = (Step::scale(), k_major(problem.trans));
    let code = Header { recipe, problem, scale, k_major, gemm: prefix, pedigree: "", fingerprint: 0 };
    let fingerprint =
        code.to_string().bytes().fold(0_u32, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into()));
    format!("{}\n", Header { pedigree, fingerprint, ..code })
}

impl Header<'_> {
    fn element_type(&self) -> &'static str {
        if self.problem.precision == Precision::H { "cl_half" } else { self.scalar_type() }
    }

    fn scalar_type(&self) -> &'static str {
        match self.problem.precision {
            Precision::H | Precision::S => "cl_float",
            Precision::D => "cl_double",
            Precision::C => "cl_float2",
            Precision::Z => "cl_double2",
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
