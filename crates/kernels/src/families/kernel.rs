//! What a family must define.

use gemmcrowd_core::{Addition, Precision};

use crate::{
    cost::{Costs, Profile},
    plan::{recipe::Recipe, tiling::Tiling},
    target::Target,
};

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

/// Declares a family's parameters, each with its values. `split_k` and `fill` must be run-time arguments, as in
/// [`crate::plan::split`], because defaults, selectors and tests vary them without building a new program.
macro_rules! parameters {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $field:ident: $values:expr,)+ }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub(crate) struct $name { $($(#[$doc])* $field: u32,)+ }

        impl $crate::families::kernel::Point for $name {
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

/// Whether a parameter's value belongs to one kind of kernel within a family.
pub(crate) type Kind = fn(&str, u32) -> bool;

pub(crate) trait Kernel: Point {
    const NAME: &str;
    /// Raise it when the space grows after a release. Every earlier Config must stay usable, at its old speed.
    const REVISION: u32;
    /// Kinds that share few values are searched as separate regions, as almost no mixture of their values is a Config.
    const KINDS: &[Kind] = &[|_, _| true];

    /// What each revision after the first has brought.
    fn additions(_: Precision) -> &'static [Addition] {
        &[]
    }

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

    /// Initial guesses for a search, the best first. Those that do not fit are skipped.
    fn guesses(target: &Target) -> Vec<Self>;
}

/// A kernel whose source is ours.
pub(crate) trait Template: Kernel {
    /// Whether the source is plain OpenCL C 1.2, which any device can run and so the tests can check anywhere.
    const IS_PORTABLE: bool = true;

    /// A kernel that has run on no real device of its kind may be searched, but is no default.
    const MAY_BE_DEFAULT: bool;

    /// The parameters that only change launches and arguments. Configs that differ only in them share one program.
    fn run_time_parameters(&self) -> &'static [&'static str] {
        &["split_k", "fill"]
    }

    /// Whether it is slow on the target's shape for a reason that the cost model does not see.
    fn is_handicapped(&self, _: &Target) -> bool {
        false
    }

    fn tiling(&self, target: &Target) -> Tiling;

    fn profile(&self, target: &Target) -> Profile;

    fn recipe(&self, target: &Target) -> Recipe;

    fn prior_costs(&self, target: &Target) -> Costs {
        Costs::prior(&self.tiling(target), &self.profile(target), target)
    }

    fn predicted_nanoseconds(&self, target: &Target) -> f64 {
        self.tiling(target).nanoseconds(&target.problem, target.hardware(), &self.prior_costs(target)).into()
    }
}

/// Orders guesses by their predicted time. Ties keep their order.
pub(crate) fn fastest_first<T: Template>(guesses: impl IntoIterator<Item = T>, target: &Target) -> Vec<T> {
    let sound = guesses.into_iter().filter(|guess| guess.check(target.problem.precision).is_ok());
    let mut timed: Vec<_> = sound.map(|guess| (guess.predicted_nanoseconds(target), guess)).collect();
    timed.sort_by(|(one, _), (other, _)| one.total_cmp(other));
    timed.into_iter().map(|(_, guess)| guess).collect()
}

/// The values of `fill` that are worth trying: 0, and those up to the Config's occupancy.
pub(crate) fn likely_fills<T: Template>(guess: &T, target: &Target) -> impl Iterator<Item = u32> + use<T> {
    let occupancy = guess.prior_costs(target).occupancy;
    crate::plan::split::FILLS.into_iter().filter(move |&fill| fill <= occupancy.min(8))
}
