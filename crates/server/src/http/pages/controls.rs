//! The drop-down lists with which tables are filtered.

use gemmcrowd_core::{DeviceKind, Evidence, Precision, Purpose, Stack, Vendor, observation::FindingKind};
use gemmcrowd_kernels::Family;

use crate::datasets::{Query, statuses};

/// The parameters that a link has set and a form has no field for, which the form must carry along.
pub(super) fn carried(query: &Query, known: &[&str], in_form: &[&str], filters: &[Filter]) -> Vec<(String, String)> {
    let has_field = |name: &str| in_form.contains(&name) || filters.iter().any(|filter| filter.name == name);
    let carried = query.pairs().filter(|(name, _)| known.contains(name) && !has_field(name));
    carried.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}

pub(super) struct Filter {
    pub label: &'static str,
    pub name: &'static str,
    /// Values and their labels.
    pub choices: Vec<(String, String)>,
}

impl Filter {
    /// A value that a link has set is offered too, so that Show does not lose it.
    pub(super) fn including(mut self, query: &Query) -> Self {
        let value = query.text(self.name);
        if !value.is_empty() && self.choices.iter().all(|(known, _)| !known.eq_ignore_ascii_case(value)) {
            self.choices.push((value.to_owned(), value.to_owned()));
        }
        self
    }

    fn new(
        label: &'static str,
        name: &'static str,
        values: impl Iterator<Item = &'static str>,
        show: fn(&str) -> String,
    ) -> Self {
        Self { label, name, choices: values.map(|value| (value.to_owned(), show(value))).collect() }
    }

    pub(super) fn vendor() -> Self {
        Self::new("Vendor", "vendor", Vendor::ALL.iter().map(|vendor| vendor.as_str()), str::to_owned)
    }

    pub(super) fn kind() -> Self {
        Self::new("Type", "type", DeviceKind::ALL.iter().map(|kind| kind.as_str()), str::to_uppercase)
    }

    pub(super) fn stack() -> Self {
        let choices = Stack::ALL.iter().map(|stack| (stack.to_string(), stack.title().to_owned())).collect();
        Self { label: "Stack", name: "stack", choices }
    }

    pub(super) fn family() -> Self {
        Self::new("Family", "family", Family::names().into_iter(), str::to_owned)
    }

    pub(super) fn evidence() -> Self {
        Self::new(
            "Least evidence",
            "evidence",
            Evidence::ALL[1..].iter().map(|evidence| evidence.as_str()),
            str::to_owned,
        )
    }

    pub(super) fn precision() -> Self {
        Self::new("Precision", "precision", Precision::ALL.map(Precision::as_str).into_iter(), |letter| {
            letter.parse::<Precision>().map(super::figures::precision).unwrap_or_default()
        })
    }

    pub(super) fn purpose() -> Self {
        Self::new("Tried as", "purpose", Purpose::ALL.iter().map(|purpose| purpose.as_str()), str::to_owned)
    }

    pub(super) fn finding() -> Self {
        Self::new("Kind", "kind", FindingKind::ALL.iter().map(|kind| kind.as_str()), str::to_owned)
    }

    pub(super) fn status() -> Self {
        Self::new("Outcome", "status", statuses(), |status| status.replace('_', " "))
    }
}
