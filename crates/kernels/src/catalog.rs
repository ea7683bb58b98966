//! Everything that one client can run: our families, CLBlast where it is installed, and kernels from files.

use std::collections::BTreeSet;

use gemmcrowd_core::{CLBLAST, Config, DeviceRecord, Invalid, Method, Origin, Problem, Region, invalid};
use serde::{Deserialize, Serialize};

use crate::{
    families::family::Family,
    own::OwnKernel,
    plan::{recipe::Recipe, routine::Routine},
    select::regions::regions,
};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Catalog {
    pub has_clblast: bool,
    pub own: Vec<OwnKernel>,
}

impl Catalog {
    /// The families that can run here besides the built-in ones.
    pub fn extra_families(&self) -> BTreeSet<String> {
        self.own.iter().map(OwnKernel::family).chain(self.has_clblast.then_some(CLBLAST)).map(str::to_owned).collect()
    }

    /// Says what is missing for a family, if anything is.
    pub fn check_has(&self, family: &str) -> Result<(), Invalid> {
        match Origin::of(family) {
            Origin::Clblast if !self.has_clblast => Err(invalid!(
                "CLBlast is not installed: install it (apt install libclblast1), or put it on the library path. \
                 It does not count while libgemmcrowd_clblast.so is preloaded or stands in its place"
            )),
            Origin::Own => self.own_kernel(family).map(drop),
            _ => Ok(()),
        }
    }

    fn own_kernel(&self, family: &str) -> Result<&OwnKernel, Invalid> {
        let found = self.own.iter().find(|kernel| kernel.family() == family);
        found.ok_or_else(|| invalid!("{family} is a researcher's own kernel: pass its descriptor with --kernel"))
    }

    /// What a search by `method` may visit here.
    pub fn regions(&self, device: &DeviceRecord, problem: &Problem, method: &Method) -> Result<Vec<Region>, Invalid> {
        let mut all = regions(device, problem, method)?;
        all.retain(|region| self.check_has(&region.space.family).is_ok());
        for kernel in self.own.iter().filter(|kernel| method.families.iter().any(|name| name == kernel.family())) {
            all.extend(kernel.region(device, problem, method)?);
        }
        Ok(all)
    }

    /// The routine, if `config` is sound and within the device's limits. Some drivers abort on one that is not.
    pub fn routine(&self, config: &Config, problem: &Problem, device: &DeviceRecord) -> Result<Routine, Invalid> {
        self.check_has(&config.family)?;
        match config.origin() {
            Origin::BuiltIn => Recipe::for_device(config, problem, device).map(Routine::Ours),
            Origin::Clblast => Family::check_fits(config, problem, device).map(|()| Routine::Clblast),
            Origin::Own => self.own_kernel(&config.family)?.routine(config, problem, device),
        }
    }
}
