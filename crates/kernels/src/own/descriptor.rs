//! The JSON that describes a researcher's kernel: GEMMbench's keys, and ours.

use std::{collections::BTreeMap, str::FromStr};

use gemmcrowd_core::{
    Invalid, Precision, Transpose, check_parameters, invalid,
    lenient::{check_start, list, single},
    named_enum,
};
use serde::Deserialize;
use serde_json::Value;

use super::{
    argument::{Named, Taken},
    formula::text_of,
};

const FORMAT: u32 = 1;
const MOST_VALUES: usize = 256;
const MOST_CONSTRAINTS: usize = 64;

named_enum! {
    enum Layout {
        Row = "row",
        Column = "column",
    }
}

#[derive(Deserialize)]
struct File {
    name: Option<String>,
    file: String,
    #[serde(rename = "type")]
    precision: Value,
    #[serde(rename = "transA", alias = "transa")]
    trans_a: String,
    #[serde(rename = "transB", alias = "transb")]
    trans_b: String,
    #[serde(default)]
    di: Value,
    #[serde(default)]
    dj: Value,
    opts: Option<String>,
    /// GEMMbench passes over keys that it does not know, so only a file with one of ours is held to them.
    #[serde(flatten)]
    rest: serde_json::Map<String, Value>,
}

#[derive(Deserialize, Default)]
#[serde(deny_unknown_fields, default)]
struct Extension {
    format: Value,
    #[serde(rename = "description", alias = "comment")]
    _description: Value,
    entry: Option<String>,
    layout: Option<String>,
    arguments: Value,
    macros: BTreeMap<String, Value>,
    constraints: Vec<String>,
    global: Vec<Value>,
    local: Vec<Value>,
}

const OUR_KEYS: [&str; 8] = ["format", "entry", "layout", "arguments", "macros", "constraints", "global", "local"];

/// What a descriptor says, with everything that it may leave out filled in.
#[derive(Debug, Clone)]
pub struct Descriptor {
    pub name: String,
    /// The source's path, from the descriptor's folder.
    pub file: String,
    pub(super) precision: Precision,
    /// In the kernel's own layout, as all that follows is.
    pub(super) trans: [Transpose; 2],
    pub(super) is_row_major: bool,
    pub(super) entry: String,
    pub(super) options: String,
    pub(super) arguments: Vec<Taken>,
    pub(super) macros: BTreeMap<String, Vec<u32>>,
    pub(super) constraints: Vec<String>,
    pub(super) global: Vec<String>,
    /// Empty where the local size is tuned.
    pub(super) local: Vec<String>,
}

impl FromStr for Descriptor {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        check_start(text)?;
        let file: File = serde_json::from_str(text).map_err(|error| invalid!("{error}"))?;
        let ours: Extension = match OUR_KEYS.iter().any(|key| file.rest.contains_key(*key)) {
            true => serde_path_to_error::deserialize(Value::Object(file.rest)).map_err(|error| invalid!("{error}"))?,
            false => Extension::default(),
        };
        if let Some(format) = single("format", &ours.format)?.filter(|&format: &u32| format != FORMAT) {
            return Err(invalid!("this release reads descriptor format {FORMAT}, not {format}: upgrade gemmcrowd"));
        }
        let precision = single::<Precision>("type", &file.precision)?
            .filter(|precision| precision.is_blas())
            .ok_or_else(|| invalid!("type must be one of H, S, D, C and Z"))?;
        let per_item = |key, value| single(key, value).map(|count| count.map_or(1, std::num::NonZeroU32::get));
        let (rows, columns) = (per_item("di", &file.di)?, per_item("dj", &file.dj)?);
        let is_row_major = ours.layout.map_or(Ok(Layout::Row), |layout| one("layout", &layout))? == Layout::Row;

        let mut arguments = list("arguments", &ours.arguments)?;
        if arguments.is_empty() {
            arguments = [Named::A, Named::B, Named::C, Named::Alpha, Named::Beta, Named::N].map(Taken::Named).into();
        }
        if let Some(missing) =
            [Named::A, Named::B, Named::C].into_iter().find(|&name| !arguments.contains(&Taken::Named(name)))
        {
            return Err(invalid!("arguments lacks {missing}"));
        }

        let mut constraints = ours.constraints;
        if constraints.len() > MOST_CONSTRAINTS {
            return Err(invalid!("there are more than {MOST_CONSTRAINTS} constraints"));
        }
        let mut global: Vec<_> = ours.global.iter().map(text_of).collect();
        if global.is_empty() {
            constraints.push(format!("m % {rows} == 0 && n % {columns} == 0"));
            global = vec![format!("m / {rows}"), format!("n / {columns}")];
            if is_row_major {
                global.reverse();
            }
        }
        let local: Vec<_> = ours.local.iter().map(text_of).collect();
        let is_local_mismatched = !local.is_empty() && local.len() != global.len();
        if global.len() > 3 || is_local_mismatched {
            return Err(invalid!("global has one to three dimensions, and local as many"));
        }

        check_parameters(&ours.macros)?;
        let entry = ours.entry.as_deref().map_or("gemm", str::trim).to_owned();
        check_parameters(&BTreeMap::from([(entry.clone(), ())])).map_err(|_| invalid!("entry is no C name"))?;
        let values = |(name, values): (&String, &Value)| {
            let mut values: Vec<u32> = list(&format!("macros.{name}"), values)?;
            values.sort_unstable();
            values.dedup();
            match values.len() {
                1..=MOST_VALUES => Ok((name.clone(), values)),
                _ => Err(invalid!("macros.{name} must list 1 to {MOST_VALUES} whole numbers")),
            }
        };
        Ok(Self {
            name: file.name.unwrap_or_else(|| file.file.clone()),
            file: file.file.trim().to_owned(),
            precision,
            trans: [one("transA", &file.trans_a)?, one("transB", &file.trans_b)?],
            is_row_major,
            entry,
            options: file.opts.unwrap_or_default().trim().to_owned(),
            arguments,
            macros: ours.macros.iter().map(values).collect::<Result<_, Invalid>>()?,
            constraints,
            global,
            local,
        })
    }
}

impl Descriptor {
    pub(super) fn takes(&self, names: &[Named]) -> bool {
        names.iter().all(|&name| self.arguments.contains(&Taken::Named(name)))
    }

    /// The local buffers for which it gives no size.
    pub fn unsized_buffers(&self) -> usize {
        self.arguments.iter().filter(|taken| matches!(taken, Taken::Local { local_bytes: None })).count()
    }
}

fn one<T: FromStr<Err = Invalid>>(key: &str, text: &str) -> Result<T, Invalid> {
    text.parse().map_err(|error| invalid!("{key}: {error}"))
}
