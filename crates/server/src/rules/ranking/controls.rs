//! One scale for gains that were measured against different controls.
//!
//! A machine whose driver refuses the default falls back on another, and a release may change the default.

use std::{collections::BTreeMap, sync::Arc};

use gemmcrowd_core::{Config, statistics::median};

use super::Showing;

/// For each control, what turns a gain over it into a gain over the prevailing control. That is the one with the most
/// trusted volunteers, then the most volunteers, then the least time.
pub(super) fn factors(showings: &[Showing]) -> BTreeMap<&Arc<Config>, f64> {
    let mut times_ms = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
    for showing in showings {
        if let Some((gain, time_ms)) = showing.score {
            let volunteers = times_ms.entry(&showing.control).or_default();
            volunteers.entry((showing.is_trusted, showing.volunteer)).or_default().push(gain * time_ms.median);
        }
    }
    let summary = |volunteers: BTreeMap<(bool, _), Vec<f64>>| {
        let trusted = volunteers.keys().filter(|(is_trusted, _)| *is_trusted).count();
        let heard = volunteers.iter().filter(|((is_trusted, _), _)| *is_trusted || trusted == 0);
        ((trusted, volunteers.len()), median(&heard.map(|(_, own)| median(own)).collect::<Vec<_>>()))
    };
    let controls: Vec<_> = times_ms.into_iter().map(|(control, volunteers)| (control, summary(volunteers))).collect();
    let summaries = controls.iter().map(|(_, summary)| *summary);
    let prevailing = summaries.max_by(|one, other| one.0.cmp(&other.0).then(other.1.total_cmp(&one.1)));
    controls.into_iter().filter_map(|(control, (_, usual_ms))| Some((control, prevailing?.1 / usual_ms))).collect()
}
