//! Built programs, which candidates often share.

use std::collections::HashMap;

use gemmcrowd_core::Failure;
use gemmcrowd_gemm::internal::Compiled;
use gemmcrowd_gemm::internal::cl::Queue;
use gemmcrowd_kernels::Program;

use crate::failures::failure;

const KEPT: usize = 32;

#[derive(Default)]
pub(crate) struct Programs(HashMap<Program, Compiled>);

impl Programs {
    /// Builds a program unless that is done. A binary that the driver refuses only costs a build from source.
    /// To make room, all that are not `in_use` may go.
    pub(crate) fn load(
        &mut self,
        queue: &Queue,
        program: &Program,
        binary: Option<&[u8]>,
        in_use: &[&Program],
    ) -> Result<(), Failure> {
        if !self.0.contains_key(program) {
            if self.0.len() >= KEPT + in_use.len() {
                self.0.retain(|program, _| in_use.contains(&program));
            }
            let loaded = binary.and_then(|binary| Compiled::load(queue, binary).ok());
            self.0
                .insert(program.clone(), loaded.map_or_else(|| Compiled::build(queue, program), Ok).map_err(failure)?);
        }
        Ok(())
    }

    pub(crate) fn get(&mut self, program: &Program) -> &mut Compiled {
        self.0.get_mut(program).expect("a program is loaded before it runs")
    }
}
