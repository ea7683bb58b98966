//! What a family must define.

use gemmcrowd_core::{Precision, Transposes};

use crate::{Recipe, target::Target};

/// `Ok`, or the rule that is broken.
pub(crate) type Rule = Result<(), &'static str>;

pub(crate) fn require(holds: bool, rule: &'static str) -> Rule {
    if holds { Ok(()) } else { Err(rule) }
}

/// A point of a space as a struct. [`parameters!`] implements it.
pub(crate) trait Point: Copy + 'static {
    const PARAMETERS: &[(&str, &[u32])];

    fn from_values(values: &[u32]) -> Self;
    fn values(&self) -> Vec<u32>;
}

/// Declares a family's parameters, each with its values.
macro_rules! parameters {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $field:ident: $values:expr,)+ }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub(crate) struct $name { $($(#[$doc])* $field: u32,)+ }

        impl $crate::kernel::Point for $name {
            const PARAMETERS: &[(&str, &[u32])] = &[$((stringify!($field), &$values)),+];

            fn from_values(values: &[u32]) -> Self {
                let &[$($field),+] = values else { panic!("a point has one value for each parameter") };
                Self { $($field),+ }
            }

            fn values(&self) -> Vec<u32> {
                vec![$(self.$field),+]
            }
        }
    };
}
pub(crate) use parameters;

pub(crate) trait Kernel: Point {
    const NAME: &str;
    /// Raise it when the source, the space or the default changes after a release.
    const REVISION: u32;

    /// The constraints of the space. A point that breaks one is no Config at all.
    fn check(&self, precision: Precision) -> Rule;

    /// Whether this device can build and launch it.
    fn fits(&self, target: &Target) -> Rule;

    /// Whether a search that was given no families should include this one.
    fn suits(target: &Target) -> bool;

    /// Drops values that cannot win on this target, so that the search need not find that out.
    fn keeps_value(name: &str, value: u32, target: &Target) -> bool;

    /// Likewise, for whole points.
    fn is_promising(&self, target: &Target) -> bool;

    /// See [`gemmcrowd_core::Region::traits`].
    fn traits(&self, target: &Target) -> Vec<f64>;

    /// Good guesses, the best first. Those that do not fit are skipped.
    fn guesses(target: &Target) -> Vec<Self>;
}

/// A kernel whose source is ours.
pub(crate) trait Template: Kernel {
    /// Whether the source is plain OpenCL C 1.2, which any device can run and so the tests can check anywhere.
    const IS_PORTABLE: bool = true;

    fn recipe(&self, precision: Precision, trans: Transposes) -> Recipe;
}

/// Orders guesses by a cost. Those that cost the same keep their order.
pub(crate) fn cheapest_first<T>(guesses: impl Iterator<Item = T>, cost: impl Fn(&T) -> f64) -> Vec<T> {
    let mut costed: Vec<_> = guesses.map(|guess| (cost(&guess), guess)).collect();
    costed.sort_by(|(one, _), (other, _)| one.total_cmp(other));
    costed.into_iter().map(|(_, guess)| guess).collect()
}
