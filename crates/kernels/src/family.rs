//! What a family must define, and the registry of those that do.

use gemmcrowd_core::{
    Config, DeviceRecord, Invalid, Parameter, Precision, Problem, Region, Space, Transposes, check_parameters, invalid,
};

use crate::{
    Call, Origin, Recipe,
    families::{Packed, Simple, Tensor, Tiled, clblast},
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

/// Declares a family's parameters, each with its values.
macro_rules! parameters {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $field:ident: $values:expr,)+ }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub(crate) struct $name { $($(#[$doc])* $field: u32,)+ }

        impl $crate::family::Point for $name {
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

    /// See [`Region::traits`].
    fn traits(&self, target: &Target) -> Vec<f64>;

    /// Good guesses, the best first. Those that do not fit are skipped.
    fn guesses(target: &Target) -> Vec<Self>;
}

/// A kernel whose source is ours.
pub(crate) trait Template: Kernel {
    fn recipe(&self, precision: Precision, trans: Transposes) -> Recipe;
}

/// A kernel with its space.
pub struct Family {
    pub name: &'static str,
    pub revision: u32,
    parameters: &'static [(&'static str, &'static [u32])],
    check: fn(&[u32], Precision) -> Rule,
    fits: fn(&[u32], &Target) -> Rule,
    recipe: Option<MakeRecipe>,
    pub(crate) suits: fn(&Target) -> bool,
    pub(crate) keeps_value: fn(&str, u32, &Target) -> bool,
    pub(crate) region: fn(Space, Target, bool) -> Region,
}

type MakeRecipe = fn(&[u32], Precision, Transposes) -> Recipe;

/// Why a Config from outside cannot be used.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Rejection {
    /// It may be sound, but this release cannot tell.
    #[error("{0}")]
    Unknown(Invalid),
    #[error("{0}")]
    Invalid(Invalid),
}

/// The most guesses that a search is asked to try first.
const STARTS: usize = 12;

fn region<T: Kernel>(space: Space, target: Target, only_promising: bool) -> Region {
    let admits = move |values: &[u32]| {
        let point = T::from_values(values);
        point.check(target.problem.precision).is_ok()
            && point.fits(&target).is_ok()
            && (!only_promising || point.is_promising(&target))
    };
    let mut starts = Vec::new();
    for guess in T::guesses(&target) {
        // A guess outside a narrowed space moves to the nearest values that are left.
        let nearest = |(value, parameter): (u32, &Parameter)| {
            parameter.values.iter().copied().min_by_key(|kept| kept.abs_diff(value))
        };
        let point: Option<Vec<_>> = guess.values().into_iter().zip(&space.parameters).map(nearest).collect();
        starts.extend(point.filter(|point| admits(point) && !starts.contains(point)));
        if starts.len() == STARTS {
            break;
        }
    }
    Region {
        space,
        admits: Box::new(admits),
        traits: Box::new(move |values| T::from_values(values).traits(&target)),
        starts,
    }
}

impl Family {
    /// Our own, in the order in which they are preferred as the default.
    pub const ALL: &[Self] =
        &[Self::ours::<Tensor>(), Self::ours::<Packed>(), Self::ours::<Tiled>(), Self::ours::<Simple>()];
    const CLBLAST: &[Self] =
        &[Self::of::<clblast::Staged>(), Self::of::<clblast::Registers>(), Self::of::<clblast::Direct>()];

    const fn ours<T: Template>() -> Self {
        Self {
            recipe: Some(|values, precision, trans| T::from_values(values).recipe(precision, trans)),
            ..Self::of::<T>()
        }
    }

    const fn of<T: Kernel>() -> Self {
        Self {
            name: T::NAME,
            revision: T::REVISION,
            parameters: T::PARAMETERS,
            check: |values, precision| T::from_values(values).check(precision),
            fits: |values, target| T::from_values(values).fits(target),
            recipe: None,
            suits: T::suits,
            keeps_value: T::keeps_value,
            region: region::<T>,
        }
    }

    /// Every space of this release. One name can have several.
    pub fn spaces() -> impl DoubleEndedIterator<Item = &'static Self> {
        Self::ALL.iter().chain(Self::CLBLAST)
    }

    pub fn names() -> Vec<&'static str> {
        let mut names: Vec<_> = Self::spaces().map(|family| family.name).collect();
        names.dedup();
        names
    }

    pub fn named(name: &str) -> Result<&'static Self, Invalid> {
        let missing = || invalid!("there is no family {name:?} in this release, only {}", Self::names().join(", "));
        Self::spaces().find(|family| family.name == name).ok_or_else(missing)
    }

    /// A family's name as people type it. That of a researcher's own kernel is taken on trust.
    pub fn parse_name(text: &str) -> Result<String, Invalid> {
        let name = text.trim().to_lowercase();
        if Origin::of(&name) != Origin::Own {
            Self::named(&name)?;
        }
        Ok(name)
    }

    pub fn space(&self) -> Space {
        let parameter =
            |(name, values): &(&str, &[u32])| Parameter { name: (*name).to_owned(), values: values.to_vec() };
        Space {
            family: self.name.to_owned(),
            revision: self.revision,
            parameters: self.parameters.iter().map(parameter).collect(),
        }
    }

    /// Whether a search that was given no families would include this one.
    pub fn suits(&self, device: &DeviceRecord, problem: &Problem) -> bool {
        device.supports(problem.precision) && (self.suits)(&Target::new(device, problem))
    }

    /// Whether `config` is a point of its family's space. An older revision's parameters are judged
    /// by today's space.
    pub fn validate(config: &Config, precision: Precision) -> Result<(), Rejection> {
        match Origin::of(&config.family) {
            Origin::Own => check_parameters(&config.parameters).map_err(Rejection::Invalid),
            _ => Self::locate(config, precision).map(drop),
        }
    }

    fn locate(config: &Config, precision: Precision) -> Result<(&'static Self, Vec<u32>), Rejection> {
        let first = Self::named(&config.family).map_err(Rejection::Unknown)?;
        let likeness = |family: &&Self| {
            let holds = |(name, values): &&(&str, &[u32])| {
                config.parameters.get(*name).is_some_and(|value| values.contains(value))
            };
            family.parameters.iter().filter(holds).count()
        };
        let family =
            Self::spaces().filter(|family| family.name == first.name).rev().max_by_key(likeness).unwrap_or(first);
        if config.revision > family.revision {
            let (name, ours) = (family.name, family.revision);
            return Err(Rejection::Unknown(invalid!(
                "{name} is at revision {ours} in this release, not {}",
                config.revision
            )));
        }
        if config.revision == 0 {
            return Err(Rejection::Invalid(invalid!("revisions count from 1")));
        }
        let point = family.space().point(config).map_err(Rejection::Invalid)?;
        (family.check)(&point, precision).map_err(|rule| Rejection::Invalid(invalid!("in {}, {rule}", family.name)))?;
        Ok((family, point))
    }

    /// `config` under today's revision, which is the code that would run.
    pub fn current(config: &Config, precision: Precision) -> Result<Config, Rejection> {
        if Origin::of(&config.family) == Origin::Own {
            return Self::validate(config, precision).map(|()| Config { revision: 1, ..config.clone() });
        }
        Self::locate(config, precision).map(|(family, point)| family.space().config(&point))
    }

    pub(crate) fn check_fits(config: &Config, problem: &Problem, device: &DeviceRecord) -> Result<(), Invalid> {
        let (family, point) = Self::locate(config, problem.precision).map_err(|rejection| invalid!("{rejection}"))?;
        if !device.supports(problem.precision) {
            return Err(invalid!("{} has no double precision", device.name));
        }
        (family.fits)(&point, &Target::new(device, problem)).map_err(|rule| invalid!("on {}, {rule}", device.name))
    }
}

impl Recipe {
    pub fn of(config: &Config, problem: &Problem) -> Result<Self, Rejection> {
        let foreign = || Rejection::Invalid(invalid!("the source of {} is not ours", config.family));
        if Origin::of(&config.family) == Origin::Own {
            return Err(foreign());
        }
        let (family, point) = Family::locate(config, problem.precision)?;
        Ok(family.recipe.ok_or_else(foreign)?(&point, problem.precision, problem.trans))
    }

    /// Whether the library would run `config`: it is ours, fits the device, and copies no more than the matrices hold.
    pub fn serves(config: &Config, problem: &Problem, device: &DeviceRecord) -> bool {
        Self::for_device(config, problem, device)
            .is_ok_and(|recipe| recipe.schedule(&Call::tightly_packed(problem)).is_frugal(problem))
    }

    /// The recipe, if `config` is sound and within the device's limits. Some drivers abort on one that is not.
    pub fn for_device(config: &Config, problem: &Problem, device: &DeviceRecord) -> Result<Self, Invalid> {
        let recipe = Self::of(config, problem).map_err(|rejection| invalid!("{rejection}"))?;
        Family::check_fits(config, problem, device)?;
        let scratch = recipe.schedule(&Call::tightly_packed(problem)).scratch;
        if scratch.values().any(|&bytes| bytes > device.max_allocation_bytes) {
            return Err(invalid!("its scratch memory is more than {} can allocate", device.name));
        }
        Ok(recipe)
    }
}
