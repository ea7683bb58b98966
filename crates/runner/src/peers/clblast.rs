//! CLBlast, as shipped or with a Config's parameters, on our own queue and buffers.

mod call;

use std::{
    collections::BTreeMap,
    ffi::{CString, c_char},
};

use call::{Call, Handle, check};
use gemmcrowd_core::{Config, Failure, Precision};
use gemmcrowd_engine::cl::Queue;
use gemmcrowd_formats::clblast_tuner;

use super::{library::Library, shared::Shared};
use crate::{
    case::Case,
    copies::Copies,
    failures::does_not_fit,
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
    copies: Copies,
}

struct Settings {
    library: Shared,
    queue: Queue,
    precision: Precision,
    /// `None` for the library as shipped.
    config: Option<Config>,
}

/// Refuses a CLBlast whose GEMM another library answers, as our own stand-in does. Its times would not be CLBlast's.
fn load() -> Result<Shared, Failure> {
    let library = Shared::open("CLBlast", &["libclblast.so.1", "libclblast.so", "libclblast.dylib", "clblast.dll"])?;
    // A stand-in has only GEMM, so the file that holds AXPY is the real library.
    let (gemm, axpy) = ("CLBlastSgemm", "CLBlastSaxpy");
    let real = library.file_of(axpy);
    // CLBlast's C functions call its C++ ones through the dynamic linker, so a preloaded GEMM answers those too.
    match [library.file_of(gemm), Shared::global_file_of(gemm)]
        .into_iter()
        .flatten()
        .find(|it| Some(it) != real.as_ref())
    {
        Some(stand_in) => Err(does_not_fit(format!(
            "{} stands in for CLBlast's GEMM: take it out of LD_PRELOAD or off the library path to time CLBlast",
            stand_in.file_name().unwrap_or_default().display()
        ))),
        None => Ok(library),
    }
}

impl Clblast {
    pub(crate) fn is_installed() -> bool {
        load().is_ok()
    }

    /// Whether Configs of its family can be timed here. This changes its parameters for the whole process.
    pub(crate) fn check_tunable(queue: &Queue) -> Result<(), Failure> {
        Settings { library: load()?, queue: queue.clone(), precision: Precision::S, config: None }.check_obedience()
    }

    pub(crate) fn open(queue: &Queue, fixture: &mut Fixture, config: Option<&Config>) -> Result<Self, Failure> {
        let precision = fixture.case.problem.precision;
        let settings = Settings { library: load()?, queue: queue.clone(), precision, config: config.cloned() };
        settings.apply()?;
        fixture.reset(queue, None)?;
        let mut copies = fixture.copies.clone();
        copies.rewind();
        Ok(Self { call: call::bind(settings.library, queue, fixture)?, settings, copies })
    }

    /// Builds its program and launches nothing: CLBlast compiles first, and only then refuses a size of zero.
    pub(crate) fn compile(&self) -> Result<(), Failure> {
        let status = (self.call)([0; 3], 0);
        if status == INVALID_DIMENSION { Ok(()) } else { check(status) }
    }
}

impl Settings {
    /// They hold for the process. CLBlast keeps a program for each set, but takes milliseconds to change over.
    fn apply(&self) -> Result<(), Failure> {
        let Some(config) = &self.config else { return Ok(()) };
        let idle = IDLE.map(|(kernel, parameters)| (kernel, named(parameters)));
        let mut kernels = idle.into_iter().chain(clblast_tuner::overrides(config));
        kernels.try_for_each(|(kernel, parameters)| self.set(kernel, &parameters))
    }

    /// On some devices, such as Apple's CPUs, CLBlast accepts parameters and then uses its own. The scratch that it asks
    /// for shows whether they took hold.
    fn check_obedience(&self) -> Result<(), Failure> {
        self.set("GemmRoutine", &named(&[("XGEMM_MIN_INDIRECT_SIZE", 0)]))?;
        let [(kernel, idle), _] = IDLE;
        let scratch_with = |rows| {
            let mut parameters = named(idle);
            parameters.insert("MWG".to_owned(), rows);
            self.set(kernel, &parameters).and_then(|()| call::scratch_for_one_element(self.library, &self.queue))
        };
        if scratch_with(4)? == scratch_with(64)? {
            return Err(does_not_fit("CLBlast ignores the parameters that it is given on this device"));
        }
        Ok(())
    }

    fn set(&self, kernel: &str, parameters: &BTreeMap<String, u32>) -> Result<(), Failure> {
        // SAFETY: that is the signature in clblast_c.h.
        let set: Override = unsafe { self.library.function("CLBlastOverrideParameters") }?;
        let text = |text: &str| CString::new(text).expect("these names are our own");
        let (names, values): (Vec<_>, Vec<_>) =
            parameters.iter().map(|(name, value)| (text(name), *value as usize)).unzip();
        let pointers: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
        let (device, kernel, code) = (
            self.queue.device.raw(),
            text(kernel),
            clblast_tuner::precision_code(self.precision).map_err(does_not_fit)?.0,
        );
        // SAFETY: both lists have this length, and outlive the call.
        check(unsafe { set(device, kernel.as_ptr(), code as i32, values.len(), pointers.as_ptr(), values.as_ptr()) })
    }
}

fn named(parameters: &[(&str, u32)]) -> BTreeMap<String, u32> {
    parameters.iter().map(|&(name, value)| (name.to_owned(), value)).collect()
}

impl Library for Clblast {
    fn resume(&mut self) -> Result<(), Failure> {
        self.settings.apply()
    }

    fn run(&mut self, fixture: &Fixture, calls: u32) -> Result<(), Failure> {
        (0..calls).try_for_each(|_| check((self.call)(fixture.case.call.size, self.copies.take())))?;
        finish(&self.settings.queue)
    }

    fn check(&mut self, fixture: &mut Fixture) -> Result<f64, Failure> {
        fixture.check_with(&self.settings.queue, None, Case::check_narrow_sums)
    }

    /// It has no function that tells.
    fn version(&self) -> Option<String> {
        Some(format!("CLBlast {}", self.settings.library.version_by_file("CLBlastSgemm")?))
    }
}
