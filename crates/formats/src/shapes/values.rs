//! Other tools' spellings of types, transposes and layouts.

use gemmcrowd_core::{Precision, Transpose, Transposes};

use crate::clblast::{COLUMN_MAJOR, ROW_MAJOR, transpose_code};

/// In lower case, and without a prefix such as PyTorch's `torch.` or `c10::`.
fn unqualified(cell: &str) -> String {
    cell.rsplit(['.', ':']).next().unwrap_or(cell).trim().to_lowercase()
}

pub(super) fn precision(cell: &str) -> Option<Precision> {
    let name = unqualified(cell);
    let name = ["cuda_", "hip_", "rocblas_"].iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(&name);
    match name {
        "r_16f" => Some(Precision::H),
        "r_16bf" | "r_16b" => Some(Precision::B),
        "r_32f" => Some(Precision::S),
        "r_64f" => Some(Precision::D),
        "c_32f" | "f32_c" | "cf32" | "cfloat" => Some(Precision::C),
        "c_64f" | "f64_c" | "cf64" | "cdouble" => Some(Precision::Z),
        // A routine, such as `sgemm_strided_batched`.
        _ if let Some((letter, _)) = name.split_once("gemm") => letter.parse().ok(),
        _ => name.strip_suffix("_r").unwrap_or(name).parse().ok(),
    }
}

/// Whether or not we have that type.
pub(super) fn looks_like_a_type(cell: &str) -> bool {
    let name = unqualified(cell);
    let (letters, rest) = name.split_at(name.find(|c: char| c.is_ascii_digit()).unwrap_or(name.len()));
    let bits = rest.split(|c: char| !c.is_ascii_digit()).next().unwrap_or(rest);
    let has_bits = ["4", "8", "16", "32", "64", "128"].contains(&bits);
    (has_bits && ["f", "fp", "bf", "tf", "xf", "float", "bfloat", "complex", "i", "int", "uint"].contains(&letters))
        || ["half", "single", "float", "double", "e4m3", "e5m2"].contains(&name.as_str())
}

/// Of one matrix. A column may say whether it is transposed, in place of how.
pub(super) fn transpose(cell: &str) -> Option<Transpose> {
    let name = cell.to_lowercase();
    let prefixes = ["cublas_op_", "hipblas_op_", "rocblas_operation_", "cblas"];
    match prefixes.iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(&name) {
        "n" | "0" | "false" | "no" | "none" | "notrans" => Some(Transpose::N),
        "t" | "1" | "true" | "yes" | "transpose" | "trans" => Some(Transpose::T),
        "c" | "conjugate_transpose" | "conjtrans" => Some(Transpose::C),
        code => {
            [Transpose::N, Transpose::T, Transpose::C].into_iter().find(|&it| code.parse() == Ok(transpose_code(it)))
        }
    }
}

pub(super) fn transposes(cell: &str) -> Option<Transposes> {
    cell.replace([' ', ',', '/'], "").parse().ok()
}

pub(super) fn is_row_major(cell: &str) -> Option<bool> {
    let name = cell.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    match name.trim_start_matches("cblas").trim_end_matches("major") {
        "row" => Some(true),
        "col" | "column" => Some(false),
        code => code.parse().ok().filter(|code| [ROW_MAJOR, COLUMN_MAJOR].contains(code)).map(|code| code == ROW_MAJOR),
    }
}
