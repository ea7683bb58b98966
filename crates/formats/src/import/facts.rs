//! Settles each fact between a file and the flags: the file wins, a flag fills a gap, and nothing is guessed.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Display,
};

use gemmcrowd_core::{
    Invalid, Precision, Problem, Transposes,
    import::{Import, ImportedDevice},
    invalid,
};

use super::{Given, Imports, Reading};

/// Each method gives `None` for a fact that neither has, which `conclude` then asks for.
pub(super) struct Facts<'a> {
    given: &'a Given,
    needed: BTreeSet<Flag>,
    overruled: BTreeMap<Flag, String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Flag {
    spelling: &'static str,
    /// What it gives, as messages name it.
    fact: &'static str,
}

const DEVICE_NAME: Flag = Flag { spelling: "--device-name", fact: "device" };
const PRECISION: Flag = Flag { spelling: "--precision", fact: "precision" };
const SIZE: Flag = Flag { spelling: "--size", fact: "size" };
const K: Flag = Flag { spelling: "--k", fact: "k" };
const TRANS: Flag = Flag { spelling: "--trans", fact: "transposes" };

impl<'a> Facts<'a> {
    pub(super) fn new(given: &'a Given) -> Self {
        Self { given, needed: BTreeSet::new(), overruled: BTreeMap::new() }
    }

    /// `stated` has an empty name if the file gives none.
    pub(super) fn device(&mut self, stated: ImportedDevice) -> Option<ImportedDevice> {
        let given = self.given.device_name.as_deref().and_then(tidy_name);
        let Some(name) = tidy_name(&stated.name) else {
            return Some(ImportedDevice { name: self.settle(DEVICE_NAME, None, given)?, ..stated });
        };
        let stated = ImportedDevice { name, ..stated };
        if let Some(name) = given {
            let given = ImportedDevice { name, ..ImportedDevice::default() };
            // Another spelling of the same model is no difference.
            if !given.model().shares_a_name_with(&stated.model()) {
                let quoted = |name: &str| Some(format!("{name:?}"));
                self.settle(DEVICE_NAME, quoted(&stated.model().title()), quoted(&given.name));
            }
        }
        Some(stated)
    }

    pub(super) fn precision(&mut self, stated: Option<Precision>) -> Option<Precision> {
        self.settle(PRECISION, stated, self.given.precision)
    }

    pub(super) fn size(&mut self, stated: Option<[u32; 3]>) -> Option<[u32; 3]> {
        let label = |[m, n, k]: [u32; 3]| format!("{m}x{n}x{k}");
        self.settle(SIZE, stated.map(label), self.given.size.map(label));
        stated.or(self.given.size)
    }

    pub(super) fn k(&mut self, stated: Option<u32>) -> Option<u32> {
        let from_size = self.given.size.map(|[_, _, k]| k);
        self.settle(K, stated.or(from_size), self.given.k)
    }

    /// Warns of each flag that a result's problem overrules.
    pub(super) fn compare(&mut self, problem: &Problem) {
        self.precision(Some(problem.precision));
        self.size(Some(problem.size()));
        self.k(Some(problem.k));
        self.trans(Some(problem.trans));
    }

    pub(super) fn trans(&mut self, stated: Option<Transposes>) -> Option<Transposes> {
        self.settle(TRANS, stated, self.given.trans)
    }

    fn settle<T: PartialEq + Display>(&mut self, flag: Flag, stated: Option<T>, given: Option<T>) -> Option<T> {
        match (&stated, &given) {
            (None, None) => {
                self.needed.insert(flag);
            }
            (Some(stated), Some(given)) if stated != given => {
                let Flag { spelling, fact } = flag;
                let warning = || format!("the file gives {fact} {stated}, so {spelling} {given} is not used there");
                self.overruled.entry(flag).or_insert_with(warning);
            }
            _ => {}
        }
        stated.or(given)
    }

    /// Asks for every flag that was needed so far.
    pub(super) fn check_complete(&self) -> Result<(), Invalid> {
        if self.needed.is_empty() {
            return Ok(());
        }
        let facts: Vec<_> = self.needed.iter().map(|flag| flag.fact).collect();
        let flags: Vec<_> = self.needed.iter().map(|flag| flag.spelling).collect();
        Err(invalid!("the file does not give its {}: pass {}", facts.join(" or "), flags.join(" and ")))
    }

    /// A warning for each flag that the file overruled.
    pub(super) fn into_warnings(self) -> impl Iterator<Item = String> + use<> {
        self.overruled.into_values()
    }

    pub(super) fn conclude(self, mut imports: Vec<Import>, mut warnings: Vec<String>) -> Result<Reading, Invalid> {
        self.check_complete()?;
        imports.retain(|import| !import.results.is_empty());
        if imports.is_empty() {
            return Ok(Reading::Skipped("it holds no times".into()));
        }
        imports.iter().try_for_each(|import| import.device.validate())?;
        warnings.extend(self.into_warnings());
        Ok(Reading::Read { imports: Imports(Box::new(imports.into_iter())), warnings })
    }
}

/// Pasted names bring no-break spaces, and control characters would reach a terminal.
fn tidy_name(name: &str) -> Option<String> {
    let words = name.split(|c: char| c.is_whitespace() || c.is_control());
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    (!words.is_empty()).then(|| words.join(" "))
}
