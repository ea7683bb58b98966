//! CLBlast, as shipped or with a Config's parameters, on our own queue and buffers.

mod call;

use std::ffi::{CString, c_char};

use call::{Call, Handle, check};
use gemmcrowd_core::{Config, Failure, Precision};
use gemmcrowd_formats::clblast_tuner;
use ocl::Queue;

use super::{library::Library, shared::Shared};
use crate::{
    case::Case,
    fixture::{Fixture, finish},
};

type Override = unsafe extern "C" fn(Handle, *const c_char, i32, usize, *const *const c_char, *const usize) -> i32;

const INVALID_DIMENSION: i32 = -1017;

/// CLBlast builds both kernels in one program. With the unused one fixed, and small, a Config's program is the same in
/// every process, whatever ran there before. So a driver's cache can serve it.
#[rustfmt::skip]
const IDLE: [(&str, &[(&str, u32)]); 2] = [
    ("Xgemm", &[
        ("GEMMK", 0), ("KREG", 1), ("KWG", 8), ("KWI", 1), ("MDIMA", 4), ("MDIMC", 4), ("MWG", 4), ("NDIMB", 4),
        ("NDIMC", 4), ("NWG", 4), ("SA", 0), ("SB", 0), ("STRM", 0), ("STRN", 0), ("VWM", 1), ("VWN", 1),
    ]),
    ("XgemmDirect", &[
        ("KWID", 1), ("MDIMAD", 8), ("MDIMCD", 8), ("NDIMBD", 8), ("NDIMCD", 8), ("PADA", 0), ("PADB", 0),
        ("VWMD", 1), ("VWND", 1), ("WGD", 8),
    ]),
];

pub(crate) struct Clblast {
    settings: Settings,
    call: Call,
}

struct Settings {
    library: Shared,
    queue: Queue,
    precision: Precision,
    /// `None` for the library as shipped.
    config: Option<Config>,
}

fn load() -> Result<Shared, Failure> {
    Shared::open("CLBlast", &["libclblast.so.1", "libclblast.so", "libclblast.dylib", "clblast.dll"])
}

impl Clblast {
    pub(crate) fn is_installed() -> bool {
        load().is_ok()
    }

    pub(crate) fn open(queue: &Queue, fixture: &mut Fixture, config: Option<&Config>) -> Result<Self, Failure> {
        let precision = fixture.case.problem.precision;
        let settings = Settings { library: load()?, queue: queue.clone(), precision, config: config.cloned() };
        settings.apply()?;
        fixture.reset(queue, None)?;
        Ok(Self { call: call::bind(settings.library, queue, fixture)?, settings })
    }

    /// Builds its program and launches nothing: CLBlast compiles first, and only then refuses a size of zero.
    pub(crate) fn compile(&self) -> Result<(), Failure> {
        let status = (self.call)([0; 3]);
        if status == INVALID_DIMENSION { Ok(()) } else { check(status) }
    }
}

impl Settings {
    /// They hold for the process. CLBlast keeps a program for each set, but takes milliseconds to change over.
    fn apply(&self) -> Result<(), Failure> {
        let Some(config) = &self.config else { return Ok(()) };
        // SAFETY: that is the signature in clblast_c.h.
        let set: Override = unsafe { self.library.function("CLBlastOverrideParameters") }?;
        let text = |text: &str| CString::new(text).expect("these names are our own");
        let idle = IDLE.map(|(kernel, parameters)| {
            (kernel, parameters.iter().map(|&(name, value)| (name.to_owned(), value)).collect())
        });
        for (kernel, parameters) in idle.into_iter().chain(clblast_tuner::overrides(config)) {
            let (names, values): (Vec<_>, Vec<_>) =
                parameters.iter().map(|(name, value)| (text(name), *value as usize)).unzip();
            let pointers: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
            let (device, kernel, code) =
                (self.queue.device().as_core().as_raw(), text(kernel), clblast_tuner::precision_code(self.precision));
            // SAFETY: both lists have this length, and outlive the call.
            check(unsafe {
                set(device, kernel.as_ptr(), code as i32, values.len(), pointers.as_ptr(), values.as_ptr())
            })?;
        }
        Ok(())
    }
}

impl Library for Clblast {
    fn resume(&mut self) -> Result<(), Failure> {
        self.settings.apply()
    }

    fn run(&mut self, fixture: &Fixture, calls: u32) -> Result<(), Failure> {
        (0..calls).try_for_each(|_| check((self.call)(fixture.case.call.size)))?;
        finish(&self.settings.queue)
    }

    fn check(&mut self, fixture: &mut Fixture) -> Result<f64, Failure> {
        fixture.check_with(&self.settings.queue, None, Case::check_narrow_sums)
    }
}
