//! What a worker runs for a Config, whoever wrote the kernel.

use crate::{Program, Recipe, Schedule};

/// How a Config computes one problem.
pub enum Routine {
    Ours(Recipe),
    /// For tightly packed matrices at the start of their buffers, and for this problem's sizes alone.
    Own(Program, Schedule),
    /// A call of the library, after its parameters are set to the Config's.
    Clblast,
}

impl Routine {
    pub fn program(&self) -> Option<&Program> {
        match self {
            Self::Ours(Recipe { program, .. }) | Self::Own(program, _) => Some(program),
            Self::Clblast => None,
        }
    }
}
