//! Everything that one client can run: our families, CLBlast where it is installed, and kernels from files.

use gemmcrowd_core::{Config, DeviceRecord, Invalid, Method, Origin, Problem, Region, Revisions, invalid};
use serde::{Deserialize, Serialize};

use crate::{
    families::family::Family,
    own::OwnKernel,
    plan::{recipe::Recipe, routine::Routine},
    select::regions::regions,
};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Catalog {
    pub has_clblast: bool,
    pub own: Vec<OwnKernel>,
}

impl Catalog {
    /// Every family that can run here, with its revision.
    pub fn revisions(&self) -> Revisions {
        let known = Family::spaces()
            .filter(|family| self.check_has(family.name).is_ok())
            .map(|family| (family.name, family.revision));
        let all = known.chain(self.own.iter().map(|kernel| (kernel.family(), 1)));
        Revisions(all.map(|(name, revision)| (name.to_owned(), revision)).collect())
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
