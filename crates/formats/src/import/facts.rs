//! Settles each fact between a file and the flags: the file wins, a flag fills a gap, and nothing is guessed.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Display,
};

use gemmcrowd_core::{
    Invalid, Precision, Transposes,
    import::{Import, ImportedDevice},
    invalid,
};

use super::{Given, Reading};

/// Each method gives `None` for a fact that neither has, which `conclude` then asks for.
pub(super) struct Facts<'a> {
    given: &'a Given,
    needed: BTreeSet<Flag>,
    overruled: BTreeMap<Flag, String>,
}

/// Its spelling, and what it gives.
type Flag = (&'static str, &'static str);

impl<'a> Facts<'a> {
    pub(super) fn new(given: &'a Given) -> Self {
        Self { given, needed: BTreeSet::new(), overruled: BTreeMap::new() }
    }

    /// `stated` has an empty name if the file gives none.
    pub(super) fn device(&mut self, stated: ImportedDevice) -> Option<ImportedDevice> {
        // Pasted names bring no-break spaces, and control characters would reach a terminal.
        let named = |name: &str| {
            let words = name.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
            Some(words.collect::<Vec<_>>().join(" ")).filter(|name| !name.is_empty())
        };
        let given = self.given.device_name.as_deref().and_then(named);
        let flag = ("--device-name", "device");
        let Some(name) = named(&stated.name) else {
            return Some(ImportedDevice { name: self.settle(flag, None, given)?, ..stated });
        };
        let stated = ImportedDevice { name, ..stated };
        // Another spelling of the same model is no difference.
        let model = stated.model();
        let differs = |given: &String| {
            ImportedDevice { name: given.clone(), ..ImportedDevice::default() }.model().name_key != model.name_key
        };
        let quoted = |name: String| format!("{name:?}");
        self.settle(flag, Some(quoted(model.title())), given.filter(differs).map(quoted));
        Some(stated)
    }

    pub(super) fn precision(&mut self, stated: Option<Precision>) -> Option<Precision> {
        self.settle(("--precision", "precision"), stated, self.given.precision)
    }

    pub(super) fn k(&mut self, stated: Option<u32>) -> Option<u32> {
        self.settle(("--k", "k"), stated, self.given.k)
    }

    pub(super) fn trans(&mut self, stated: Option<Transposes>) -> Option<Transposes> {
        self.settle(("--trans", "transposes"), stated, self.given.trans)
    }

    fn settle<T: PartialEq + Display>(&mut self, flag: Flag, stated: Option<T>, given: Option<T>) -> Option<T> {
        match (&stated, &given) {
            (None, None) => {
                self.needed.insert(flag);
            }
            (Some(stated), Some(given)) if stated != given => {
                let warning = || format!("the file gives {} {stated}, so {} {given} is not used there", flag.1, flag.0);
                self.overruled.entry(flag).or_insert_with(warning);
            }
            _ => {}
        }
        stated.or(given)
    }

    pub(super) fn conclude(self, mut imports: Vec<Import>, mut warnings: Vec<String>) -> Result<Reading, Invalid> {
        if !self.needed.is_empty() {
            let (flags, facts): (Vec<_>, Vec<_>) = self.needed.into_iter().unzip();
            return Err(invalid!("the file does not give its {}: pass {}", facts.join(" or "), flags.join(" and ")));
        }
        imports.retain(|import| !import.results.is_empty());
        if imports.is_empty() {
            return Ok(Reading::Skipped("it holds no times".into()));
        }
        imports.iter().try_for_each(|import| import.device.validate())?;
        warnings.extend(self.overruled.into_values());
        Ok(Reading::Read { imports, warnings })
    }
}
