//! A family's definition as a value, so that families of different types can stand in one list.

use gemmcrowd_core::{Addition, DeviceRecord, Parameter, Precision, Problem, Region, Space};

use crate::{
    cost::Costs,
    families::kernel::{Kernel, Kind, Rule, Template},
    plan::{recipe::Recipe, tiling::Tiling},
    target::Target,
};

/// A kernel with its space.
pub struct Family {
    pub name: &'static str,
    pub revision: u32,
    pub(crate) is_portable: bool,
    pub(crate) parameters: &'static [(&'static str, &'static [u32])],
    pub(crate) check: fn(&[u32], Precision) -> Rule,
    pub(crate) fits: fn(&[u32], &Target) -> Rule,
    /// CLBlast's spaces have none, as the library holds their source.
    pub(crate) template: Option<TemplateFunctions>,
    additions: fn(Precision) -> &'static [Addition],
    pub(crate) suits: fn(&Target) -> bool,
    pub(crate) keeps_value: fn(&str, u32, &Target) -> bool,
    pub(crate) kinds: &'static [Kind],
    pub(crate) region: fn(Space, Target, Points) -> Region,
}

/// The methods of [`Template`], taking a point as a list of values.
#[derive(Clone, Copy)]
pub(crate) struct TemplateFunctions {
    pub may_be_default: bool,
    pub run_time_parameters: fn(&[u32]) -> &'static [&'static str],
    pub guesses: fn(&Target) -> Vec<Vec<u32>>,
    pub is_handicapped: fn(&[u32], &Target) -> bool,
    pub recipe: fn(&[u32], &Target) -> Recipe,
    pub tiling: fn(&[u32], &Target) -> Tiling,
    pub prior_costs: fn(&[u32], &Target) -> Costs,
}

impl Family {
    pub(crate) const fn built_in<T: Template>() -> Self {
        Self {
            is_portable: T::IS_PORTABLE,
            template: Some(TemplateFunctions {
                may_be_default: T::MAY_BE_DEFAULT,
                run_time_parameters: |values| T::from_values(values).run_time_parameters(),
                guesses: |target| T::guesses(target).iter().map(T::values).collect(),
                is_handicapped: |values, target| T::from_values(values).is_handicapped(target),
                recipe: |values, target| T::from_values(values).recipe(target),
                tiling: |values, target| T::from_values(values).tiling(target),
                prior_costs: |values, target| T::from_values(values).prior_costs(target),
            }),
            ..Self::of::<T>()
        }
    }

    pub(crate) const fn of<T: Kernel>() -> Self {
        Self {
            name: T::NAME,
            revision: T::REVISION,
            parameters: T::PARAMETERS,
            check: |values, precision| T::from_values(values).check(precision),
            fits: |values, target| T::from_values(values).fits(target),
            is_portable: false,
            template: None,
            additions: T::additions,
            suits: T::suits,
            keeps_value: T::keeps_value,
            kinds: T::KINDS,
            region: region::<T>,
        }
    }

    pub fn space(&self, precision: Precision) -> Space {
        let parameter =
            |(name, values): &(&str, &[u32])| Parameter { name: (*name).to_owned(), values: values.to_vec() };
        Space {
            family: self.name.to_owned(),
            revision: self.revision,
            parameters: self.parameters.iter().map(parameter).collect(),
            additions: (self.additions)(precision),
        }
    }

    /// Whether a search that was given no families would include this one.
    pub fn suits(&self, device: &DeviceRecord, problem: &Problem) -> bool {
        device.supports(problem.precision) && (self.suits)(&Target::new(device, problem))
    }
}

/// Which of the points that fit a device belong to a region.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Points {
    All,
    Promising,
}

/// The most guesses that a search is asked to try first.
const STARTS: usize = 12;

fn region<T: Kernel>(space: Space, target: Target, points: Points) -> Region {
    let admits = move |values: &[u32]| {
        let point = T::from_values(values);
        point.check(target.problem.precision).is_ok()
            && point.fits(&target).is_ok()
            && (points == Points::All || point.is_promising(&target))
    };
    let mut starts = Vec::new();
    for point in T::guesses(&target).iter().filter_map(|guess| nearest_point(&space, guess.values())) {
        if admits(&point) && !starts.contains(&point) {
            starts.push(point);
        }
        if starts.len() == STARTS {
            break;
        }
    }
    let traits = move |values: &[u32]| T::from_values(values).traits(&target);
    Region { space, admits: Box::new(admits), traits: Box::new(traits), starts }
}

/// A guess outside a narrowed space moves to the nearest values that are left.
pub(crate) fn nearest_point(space: &Space, guess: Vec<u32>) -> Option<Vec<u32>> {
    let nearest = |(value, parameter): (u32, &Parameter)| {
        parameter.values.iter().copied().min_by_key(|kept| kept.abs_diff(value))
    };
    guess.into_iter().zip(&space.parameters).map(nearest).collect()
}
