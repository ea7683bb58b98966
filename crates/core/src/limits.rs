//! The stated limits. Past one comes a quick refusal.

pub const BODY_BYTES: usize = 8 << 20;
pub const BATCH_MEASUREMENTS: usize = 1_000;
pub const SAMPLES: usize = 256;
pub const NAME_CHARS: usize = 64;
pub const STRING_BYTES: usize = 4 << 10;
pub const DIMENSION: u32 = 1 << 24;
/// Products in one call.
pub const BATCH: u32 = 1 << 20;
/// Elements of one matrix of a batch.
pub const BATCHED_ELEMENTS: u64 = 1 << 30;
/// A device's compute units, or the work-items of one of its groups.
pub const DEVICE_COUNT: u32 = 1 << 20;
pub const PROBLEMS: usize = 10_000;
pub const IMPORT_BYTES: u64 = 256 << 20;
pub const IMPORT_ENTRIES: usize = 10_000;
/// Of an imported result, or of a researcher's own kernel.
pub const PARAMETERS: usize = 32;
pub const EXTENSIONS: usize = 512;
pub const EXTENSION_BYTES: usize = 128;
/// Hints in one assignment, over all groups.
pub const HINTS: usize = 1_024;
/// Shapes in one Config's survey.
pub const SURVEY_SHAPES: usize = 300;
/// The latest surveys and timings that a site fits a selector to, for one volunteer and pair of transposes. They bound a
/// fit's memory, and leave room for a large GPU's whole suite.
pub const FITTED_SURVEYS: usize = 1_500;
pub const FITTED_TIMINGS: usize = 36_000;
/// Of another library's version.
pub const VERSION_BYTES: usize = 200;
/// Other models' winners in one assignment.
pub const TRANSFERS: usize = 3;
/// Kernels that one assignment asks to have surveyed.
pub const RIVALS: usize = 24;
/// Receipts in one answer.
pub const RECEIPTS: usize = 10_000;
/// Unconfirmed claims in one assignment.
pub const CLAIMS: usize = 3;
/// The three matrices of a problem that a server hands out.
pub const ASSIGNED_BYTES: u64 = 1 << 30;
/// 20 PFLOP/s: several times any device's dense half-precision peak.
pub const GFLOPS: f64 = 2e7;

/// Checks a string that will be stored. Postgres cannot hold a NUL.
pub fn check_text(field: &str, text: &str) -> Result<(), crate::Invalid> {
    if text.len() > STRING_BYTES {
        return Err(crate::invalid!("{field} is longer than {STRING_BYTES} bytes"));
    }
    if text.contains('\0') {
        return Err(crate::invalid!("{field} holds a NUL character"));
    }
    Ok(())
}
