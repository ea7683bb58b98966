//! CLBlast's two GEMM kernels and its codes, as all of its files use them.

use std::collections::BTreeMap;

use gemmcrowd_core::{Invalid, Precision, Transpose, Transposes, invalid};

pub(crate) type Parameters = BTreeMap<String, u32>;

pub(crate) const LIBRARY: &str = "clblast";
pub(crate) const PRECISION: &str = "PRECISION";
pub(crate) const DIRECT_ENTRY_POINT: &str = "XgemmDirectTN";

const XGEMM: [&str; 16] = [
    "GEMMK", "KREG", "KWG", "KWI", "MDIMA", "MDIMC", "MWG", "NDIMB", "NDIMC", "NWG", "SA", "SB", "STRM", "STRN", "VWM",
    "VWN",
];
const DIRECT: [&str; 10] = ["KWID", "MDIMAD", "MDIMCD", "NDIMBD", "NDIMCD", "PADA", "PADB", "VWMD", "VWND", "WGD"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kernel {
    /// Xgemm with GEMMK=0.
    Tiled,
    /// Xgemm with GEMMK=1.
    RegisterTiled,
    Direct,
}

impl Kernel {
    /// The kernel that takes exactly these parameters.
    pub(crate) fn of(parameters: &Parameters) -> Option<Self> {
        Self::among(parameters).filter(|kernel| kernel.names().len() == parameters.len())
    }

    fn among(parameters: &Parameters) -> Option<Self> {
        let kernel = match parameters.get("GEMMK") {
            Some(0) => Self::Tiled,
            Some(1) => Self::RegisterTiled,
            _ => Self::Direct,
        };
        kernel.names().iter().all(|name| parameters.contains_key(*name)).then_some(kernel)
    }

    /// The kernel whose parameters are all among these, and the parameters as today's CLBlast has them.
    pub(crate) fn recognise(parameters: &Parameters) -> Option<(Self, Parameters)> {
        let named = || parameters.iter().map(|(name, value)| (name.to_ascii_uppercase(), *value));
        // Xgemm gained these two in 2018.
        let completed = [("GEMMK".into(), 0), ("KREG".into(), 1)].into_iter().chain(named()).collect();
        [completed, named().collect()].into_iter().find_map(|parameters| Some((Self::among(&parameters)?, parameters)))
    }

    fn names(self) -> &'static [&'static str] {
        if self == Self::Direct { &DIRECT } else { &XGEMM }
    }

    /// The column-major m, n and transposes of the bare kernel, run on this m and n as CLBlast's tuner runs it.
    pub(crate) fn computes(self, [m, n]: [u32; 2]) -> ([u32; 2], Transposes) {
        match self {
            Self::Tiled => ([m, n], Transposes { a: Transpose::N, b: Transpose::T }),
            Self::RegisterTiled | Self::Direct => ([n, m], Transposes::NN),
        }
    }
}

pub fn precision_code(precision: Precision) -> u32 {
    match precision {
        Precision::H => 16,
        Precision::S => 32,
        Precision::D => 64,
        Precision::C => 3232,
        Precision::Z => 6464,
    }
}

/// Removes PRECISION, which belongs to the problem.
pub(crate) fn take_precision(parameters: &mut Parameters) -> Result<Option<Precision>, Invalid> {
    let code = parameters.extract_if(.., |name, _| name.eq_ignore_ascii_case(PRECISION)).last();
    code.map(|(name, code)| {
        code.to_string().parse().map_err(|_| invalid!("{name} is {code}, not 16, 32, 64, 3232 or 6464"))
    })
    .transpose()
}

/// What CLBlast makes of the name that a driver reports.
pub(crate) fn device_name(reported: &str) -> String {
    reported.replace("pthread-", "")
}
