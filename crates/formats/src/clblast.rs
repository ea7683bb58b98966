//! CLBlast's two GEMM kernels and its codes, as all of its files use them.

use std::collections::BTreeMap;

use gemmcrowd_core::Precision;

pub(crate) type Parameters = BTreeMap<String, u32>;

pub(crate) const PRECISION: &str = "PRECISION";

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
        match parameters.get("GEMMK") {
            Some(0) if parameters.keys().eq(XGEMM) => Some(Self::Tiled),
            Some(1) if parameters.keys().eq(XGEMM) => Some(Self::RegisterTiled),
            _ => parameters.keys().eq(DIRECT).then_some(Self::Direct),
        }
    }
}

pub(crate) fn precision_code(precision: Precision) -> u32 {
    match precision {
        Precision::H => 16,
        Precision::S => 32,
        Precision::D => 64,
        Precision::C => 3232,
        Precision::Z => 6464,
    }
}
