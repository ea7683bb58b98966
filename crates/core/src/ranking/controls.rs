//! Uses the default's own times to exclude outliers, and to convert gains over different defaults to one scale.
//!
//! A machine whose driver refuses the default falls back on another, and a release may change the default.

use std::{collections::BTreeMap, sync::Arc};

use uuid::Uuid;

use super::votes::Vote;
use crate::{Config, statistics::median};

/// Machines of one model differ in clocks and cooling, but not by more than this factor.
const PLAUSIBLE_SPREAD: f64 = 2.0;
/// It takes three volunteers to tell which one is the outlier.
const ENOUGH_TO_TELL: usize = 3;

struct VolunteersTime {
    is_trusted: bool,
    time_ms: f64,
}

/// For each control, one time from each volunteer, the least first.
fn times<'a>(votes: impl Iterator<Item = &'a Vote>) -> BTreeMap<&'a Arc<Config>, Vec<VolunteersTime>> {
    let mut all = BTreeMap::<_, BTreeMap<(Uuid, bool), Vec<f64>>>::new();
    for vote in votes {
        all.entry(&vote.control)
            .or_default()
            .entry((vote.volunteer, vote.is_trusted))
            .or_default()
            .push(vote.control_ms);
    }
    let mut times = BTreeMap::new();
    for (control, volunteers) in all {
        let one_each =
            volunteers.into_iter().map(|((_, is_trusted), own)| VolunteersTime { is_trusted, time_ms: median(&own) });
        let mut one_each: Vec<_> = one_each.collect();
        one_each.sort_by(|one, other| one.time_ms.total_cmp(&other.time_ms));
        times.insert(control, one_each);
    }
    times
}

/// Parts the usual votes from the outliers, whose default took an implausible time for this model.
pub(super) fn split_off_outliers(votes: &[Vote]) -> (Vec<&Vote>, Vec<&Vote>) {
    let times = times(votes.iter());
    votes.iter().partition(|vote| {
        let volunteers = &times[&vote.control];
        // The lower median is one volunteer's time. A mean of the middle two could be shifted by one false vote.
        let middle_ms = volunteers[(volunteers.len() - 1) / 2].time_ms;
        let is_plausible = (middle_ms / PLAUSIBLE_SPREAD..=middle_ms * PLAUSIBLE_SPREAD).contains(&vote.control_ms);
        is_plausible || vote.is_trusted || volunteers.len() < ENOUGH_TO_TELL
    })
}

/// Turns a gain over any control into a gain over the prevailing one.
pub(super) struct Scale<'a> {
    /// The control with the most trusted volunteers, then the most volunteers, then the least time.
    pub default: &'a Arc<Config>,
    usual_ms: BTreeMap<&'a Arc<Config>, f64>,
}

impl<'a> Scale<'a> {
    pub(super) fn of(votes: &[&'a Vote]) -> Option<Self> {
        let times = times(votes.iter().copied());
        let trusted = |control: &Arc<Config>| times[control].iter().filter(|time| time.is_trusted).count();
        let usual_time = |control: &Arc<Config>| {
            let heeds_all = trusted(control) == 0;
            let heeded = times[control].iter().filter(|time| time.is_trusted || heeds_all);
            median(&heeded.map(|time| time.time_ms).collect::<Vec<_>>())
        };
        let usual_ms: BTreeMap<_, _> = times.keys().map(|&control| (control, usual_time(control))).collect();
        let support = |control: &Arc<Config>| (trusted(control), times[control].len());
        let default = times
            .keys()
            .copied()
            .max_by(|one, other| support(one).cmp(&support(other)).then(usual_ms[other].total_cmp(&usual_ms[one])))?;
        Some(Self { default, usual_ms })
    }

    pub(super) fn gain_of(&self, vote: &Vote) -> Option<f64> {
        Some(vote.gain()? * (self.usual_ms[self.default] / self.usual_ms[&vote.control]))
    }
}
