//! Doing ahead of time what a library does at its first call of a problem.

use std::sync::Arc;

use gemmcrowd_core::{Failure, Problem};
use gemmcrowd_engine::{Cache, Dispatcher, Engine, Error, Layout, Product, Tables};

use super::Runner;
use crate::failures::failure;

impl Runner {
    /// Builds and checks the kernel that a program in this home gets, and leaves both in the libraries' cache.
    pub fn prepare_library(&mut self, problem: &Problem) -> Result<(), Failure> {
        let (size, batch) = (problem.size().map(|size| size as usize), problem.batch as usize);
        let product = Product::without_buffers(problem.precision, Layout::ColumnMajor, size, batch, problem.trans);
        let library = self.library.take().map_or_else(|| self.open_library(), Ok).map_err(failure)?;
        self.library.insert(library).prepare(&product).map_err(failure)
    }

    fn open_library(&self) -> Result<Dispatcher, Error> {
        let (queue, home) = (self.plain.sibling()?, self.home.as_deref());
        let cache = home.map(|home| home.join(Cache::FOLDER));
        let engine = Engine::new(&queue, Arc::new(Tables::usual(home).0), cache.as_deref())?;
        Ok(Dispatcher::new(queue, Arc::new(engine)))
    }
}
