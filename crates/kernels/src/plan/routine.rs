//! What a worker runs for a Config, whoever wrote the kernel.

use gemmcrowd_core::Problem;

use crate::plan::{
    call::Call,
    program::Program,
    recipe::Recipe,
    schedule::{Launch, Schedule},
};

/// How a Config computes one problem.
pub enum Routine {
    Ours(Recipe),
    /// For tightly packed matrices at the start of their buffers, and for this problem's sizes alone.
    Own(Program, Schedule),
    /// A call of the library, after its parameters are set to the Config's.
    Clblast,
}

impl Routine {
    /// What it launches for tightly packed matrices. CLBlast does not tell.
    pub fn launches(&self, problem: &Problem) -> Vec<Launch> {
        match self {
            Self::Ours(recipe) => recipe.schedule(&Call::tightly_packed(problem)).launches,
            Self::Own(_, schedule) => schedule.launches.clone(),
            Self::Clblast => Vec::new(),
        }
    }

    pub fn program(&self) -> Option<&Program> {
        match self {
            Self::Ours(Recipe { program, .. }) | Self::Own(program, _) => Some(program),
            Self::Clblast => None,
        }
    }
}
