//! CLBlast's two GEMM kernels and its codes, as all of its files use them.

use std::collections::BTreeMap;

use gemmcrowd_core::{Invalid, Precision, Transpose, Transposes, invalid};

pub(crate) type Parameters = BTreeMap<String, u32>;

pub(crate) const LIBRARY: &str = "clblast";
pub(crate) const PRECISION: &str = "PRECISION";
pub(crate) const DIRECT_ENTRY_POINT: &str = "XgemmDirectTN";
pub(crate) const ROW_MAJOR: u32 = 101;
pub(crate) const COLUMN_MAJOR: u32 = 102;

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

    /// The kernel whose parameters are all among these.
    fn among(parameters: &Parameters) -> Option<Self> {
        let xgemm = match parameters.get("GEMMK") {
            Some(0) => Some(Self::Tiled),
            Some(1) => Some(Self::RegisterTiled),
            _ => None,
        };
        let is_whole = |kernel: &Self| kernel.names().iter().all(|name| parameters.contains_key(*name));
        xgemm.into_iter().chain([Self::Direct]).find(is_whole)
    }

    /// The same for names in any case and from any release, with the parameters as today's CLBlast has them.
    /// Whatever else was tuned beside them, such as a clock rate, is left out.
    pub(crate) fn recognise(parameters: &Parameters) -> Option<(Self, Parameters)> {
        // Xgemm has had these two only since 2018.
        let mut completed = Parameters::from([("GEMMK".into(), 0), ("KREG".into(), 1)]);
        completed.extend(parameters.iter().map(|(name, value)| (name.to_ascii_uppercase(), *value)));
        let kernel = Self::among(&completed)?;
        completed.retain(|name, _| kernel.takes(name));
        Some((kernel, completed))
    }

    pub(crate) fn takes(self, name: &str) -> bool {
        self.names().iter().any(|known| known.eq_ignore_ascii_case(name))
    }

    fn names(self) -> &'static [&'static str] {
        if self == Self::Direct { &DIRECT } else { &XGEMM }
    }

    /// The column-major m and n of the bare kernel, run on this m and n as CLBlast's tuner runs it.
    pub(crate) fn column_major(self, [m, n]: [u32; 2]) -> [u32; 2] {
        if self == Self::Tiled { [m, n] } else { [n, m] }
    }

    /// Those of that column-major problem.
    pub(crate) fn transposes(self) -> Transposes {
        if self == Self::Tiled { Transposes { a: Transpose::N, b: Transpose::T } } else { Transposes::NN }
    }
}

/// CLBlast's number for a precision, and the name of that number.
pub fn precision_code(precision: Precision) -> Result<(u32, &'static str), Invalid> {
    match precision {
        Precision::H => Ok((16, "Half")),
        Precision::S => Ok((32, "Single")),
        Precision::D => Ok((64, "Double")),
        Precision::C => Ok((3232, "ComplexSingle")),
        Precision::Z => Ok((6464, "ComplexDouble")),
        _ => Err(invalid!("CLBlast has only h, s, d, c and z, and not {precision}")),
    }
}

pub(crate) fn transpose_code(transpose: Transpose) -> u32 {
    match transpose {
        Transpose::N => 111,
        Transpose::T => 112,
        Transpose::C => 113,
    }
}

/// Removes PRECISION, which belongs to the problem.
pub(crate) fn take_precision(parameters: &mut Parameters) -> Result<Option<Precision>, Invalid> {
    let removed = parameters.extract_if(.., |name, _| name.eq_ignore_ascii_case(PRECISION));
    let Some((name, code)) = removed.last() else { return Ok(None) };
    let precision = code.to_string().parse().map_err(|_| invalid!("{name} is {code}, not 16, 32, 64, 3232 or 6464"))?;
    Ok(Some(precision))
}

/// What CLBlast makes of the name that a driver reports.
pub(crate) fn device_name(reported: &str) -> String {
    reported.replace("pthread-", "")
}
