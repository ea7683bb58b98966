//! What a column gives, by the names that people, rocBLAS, hipBLASLt, DeepBench and CUTLASS's profiler use.

use std::rc::Rc;

use gemmcrowd_core::text::visible;

use super::values;
use crate::numbers;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    M,
    N,
    K,
    Batch,
    /// How often a program calls the problem.
    Calls,
    /// The transposes of both A and B.
    Trans,
    TransA,
    TransB,
    Layout,
    /// The element type of C, or of several matrices.
    Type,
    TypeA,
    TypeB,
    /// CUTLASS's type and layout of a matrix, such as `f16:row`. Its D is stored as C is.
    MatrixA,
    MatrixB,
    MatrixC,
    /// A timing, a label, or an argument that is no part of a problem.
    Irrelevant,
    Unknown,
}

impl Role {
    pub(super) fn gives_a_field(self) -> bool {
        !matches!(self, Self::Irrelevant | Self::Unknown)
    }
}

/// In lower case, and without punctuation.
const NAMES: &[(Role, &str)] = &[
    (Role::M, "m sizem"),
    (Role::N, "n sizen"),
    (Role::K, "k sizek"),
    (Role::Batch, "batch b batches batchcount batchsize batchnum numbatches"),
    (Role::Calls, "calls callcount"),
    (Role::Trans, "trans transpose transposes"),
    (Role::TransA, "transa transposea atranspose atransposed atrans at ta opa"),
    (Role::TransB, "transb transposeb btranspose btransposed btrans bt tb opb"),
    (Role::Layout, "layout"),
    (Role::Type, "precision prec datatype dtype ctype typec cdtype dtypec"),
    (Role::Type, "inputtype outputtype indtype outdtype inputdtype outputdtype"),
    (Role::TypeA, "atype typea adtype dtypea"),
    (Role::TypeB, "btype typeb bdtype dtypeb"),
    // The accumulator's type follows from a precision, so the compute type is not read.
    (
        Role::Irrelevant,
        "alpha beta lda ldb ldc ldd lde offa offb offc computetype computedtype accum groupedgemm amaxd flush",
    ),
    (Role::Irrelevant, "provider operation operationkind disposition status gemmkind opclass stages rasterorder"),
    (Role::Irrelevant, "gcnarchname cus count flags usepdl"),
];

/// A name with one of these words is [`Role::Irrelevant`].
const IRRELEVANT_WORDS: &[&str] = &[
    // Timings.
    "s sec secs seconds ms msec us µs μs usec ns latency duration elapsed speedup throughput bandwidth gb gbs gbps \
     bytes cycles perf mean median avg min max std stddev error atol rtol freq mclk",
    // Labels.
    "name label layer note notes comment comments description from source model network application app problem \
     id index idx no nr unnamed date device gpu library kernel",
    // How a library ran the product.
    "stride scale swizzle bias aux activation rotating iters algo solution split splitk cta cluster warps inst pad",
];

/// Whether these give a field depends on the cell: a `type` may be `fp16` or `attention`.
const VAGUE_NAMES: [&str; 6] = ["type", "op", "mode", "function", "routine", "rocblasfunction"];

pub(super) struct Column {
    /// As the file has it.
    pub(super) name: String,
    /// Unless the name is vague.
    role: Option<Role>,
}

impl Column {
    pub(super) fn all(names: &[String]) -> Vec<Rc<Self>> {
        // Beside a column A, B is a matrix. Otherwise it is the batch.
        let has_matrices = names.iter().any(|name| name.eq_ignore_ascii_case("a"));
        let role = |name: &str| match name.to_lowercase().as_str() {
            "a" => Some(Role::MatrixA),
            "b" if has_matrices => Some(Role::MatrixB),
            "c" | "d" if has_matrices => Some(Role::MatrixC),
            name => role_of(name),
        };
        names.iter().map(|name| Rc::new(Self { name: visible(name), role: role(name) })).collect()
    }

    /// An argument of a logged call. The library has no others that change the problem than those that we know.
    pub(super) fn of_argument(name: &str) -> Rc<Self> {
        let role =
            role_of(&name.to_lowercase()).map(|role| if role == Role::Unknown { Role::Irrelevant } else { role });
        Rc::new(Self { name: visible(name), role })
    }

    pub(super) fn role(&self, cell: &str) -> Role {
        match self.role {
            // No field is a fraction, so this is a measurement, under a name such as a library's.
            Some(Role::Unknown) if numbers::is_fraction(cell) => Role::Irrelevant,
            Some(Role::Layout) | None if values::transposes(cell).is_some() => Role::Trans,
            Some(role) => role,
            None if values::precision(cell).is_some() || values::looks_like_a_type(cell) => Role::Type,
            None => Role::Irrelevant,
        }
    }
}

/// `name` is in lower case.
fn role_of(name: &str) -> Option<Role> {
    let has = |list: &str, word: &str| list.split(' ').any(|listed| listed == word);
    let words = || name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let key: String = words().collect();
    // A remark in brackets, as in `m (rows)`, does not count.
    let bare = name.split(['(', '[']).next().unwrap_or(name).replace(|c: char| !c.is_alphanumeric(), "");
    if let Some((role, _)) = NAMES.iter().find(|(_, names)| has(names, &key) || has(names, &bare)) {
        return Some(*role);
    }
    if VAGUE_NAMES.contains(&key.as_str()) {
        return None;
    }
    // A word such as `model` must not hide `model_dtype`.
    if suspected(name, "").is_some() && !["compute", "acc", "bias", "scale"].iter().any(|part| key.contains(part)) {
        return Some(Role::Unknown);
    }
    let is_irrelevant = key.is_empty()
        || ["time", "flop"].iter().any(|part| key.contains(part))
        || key.starts_with("scale")
        || words().any(|word| IRRELEVANT_WORDS.iter().any(|list| has(list, word)));
    Some(if is_irrelevant { Role::Irrelevant } else { Role::Unknown })
}

/// What an unknown column seems to give, by its name or its cell, and the names under which we would read that.
pub(super) fn suspected(name: &str, cell: &str) -> Option<(&'static str, &'static str)> {
    let name = name.to_lowercase();
    let has_word = |wanted| name.split(|c: char| !c.is_alphabetic()).any(|word| word == wanted);
    if ["dtype", "precision"].iter().any(|part| name.contains(part)) || values::looks_like_a_type(cell) {
        Some(("a type", "precision"))
    } else if name.contains("transpos") || has_word("trans") || cell == "T" || values::transposes(cell).is_some() {
        Some(("a transpose", "trans, transA or transB"))
    } else if has_word("layout")
        || (cell.len() > 3 || cell.eq_ignore_ascii_case("row")) && values::is_row_major(cell).is_some()
    {
        Some(("a layout", "layout"))
    } else {
        None
    }
}
