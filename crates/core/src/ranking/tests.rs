mod properties;

use chrono::{DateTime, TimeDelta};

use super::*;
use crate::SearchExtent;

fn numbered(number: u32) -> Arc<Config> {
    Config { family: "tiled".into(), revision: 1, parameters: [("number".into(), number)].into() }.into()
}

/// Volunteers, known by their numbers, and their results in the order of time.
#[derive(Clone, Default)]
struct Crowd {
    results: Vec<(u128, FinalResult)>,
    trusted: Vec<u128>,
}

impl Crowd {
    /// A final on the volunteer's own machine, with Config 0 as a default of 10 ms. A gain of 0 is a failure.
    fn with(self, volunteer: u128, gains: &[(u32, f64)]) -> Self {
        self.with_changed(volunteer, gains, |_| {})
    }

    fn with_changed(mut self, volunteer: u128, gains: &[(u32, f64)], change: impl Fn(&mut FinalResult)) -> Self {
        let final_id = Uuid::from_u128(self.results.len() as u128);
        for &(config, gain) in [(0, 1.0)].iter().chain(gains) {
            let (time_ms, count) = (10.0 / gain, self.results.len());
            let mut result = FinalResult {
                id: Uuid::from_u128(count as u128),
                machine: Uuid::from_u128(volunteer),
                driver: "1".into(),
                final_id,
                measured_at: DateTime::UNIX_EPOCH + TimeDelta::seconds(count as i64),
                config: numbered(config),
                is_control: config == 0,
                drifted: false,
                search: None,
                time_ms: (gain > 0.0).then_some(Interval { median: time_ms, low: time_ms, high: time_ms }),
            };
            change(&mut result);
            self.results.push((volunteer, result));
        }
        self
    }

    fn with_each(self, volunteers: std::ops::Range<u128>, gains: &[(u32, f64)]) -> Self {
        volunteers.fold(self, |crowd, volunteer| crowd.with(volunteer, gains))
    }

    fn votes(&self) -> Vec<Vote> {
        let mut by_volunteer = BTreeMap::<_, Vec<_>>::new();
        for (volunteer, result) in &self.results {
            by_volunteer.entry(*volunteer).or_default().push(result.clone());
        }
        let of = |(id, results): (_, Vec<_>)| votes(&finals(&results), Uuid::from_u128(id), self.trusted.contains(&id));
        by_volunteer.into_iter().flat_map(of).collect()
    }

    fn ranking(&self) -> Ranking {
        rank(&self.votes(), 2)
    }

    fn entry(&self) -> Standing {
        self.ranking().listed()[0].standing.clone()
    }

    fn summary(&self) -> Vec<String> {
        let describe = |Listed { role, standing: Standing { config, tally }, .. }: &Listed| {
            format!("{role} {} {} {:.2}", config.parameters["number"], tally.evidence, tally.gain)
        };
        self.ranking().listed().iter().map(describe).collect()
    }

    fn fate(&self, volunteer: u128, config: u32) -> Fate {
        let is_it = |vote: &Vote| vote.volunteer.as_u128() == volunteer && vote.config == numbered(config);
        self.ranking().fates[&self.votes().into_iter().find(is_it).unwrap().result]
    }
}

fn crowd() -> Crowd {
    Crowd::default()
}

fn slowed(factor: f64) -> impl Fn(&mut FinalResult) {
    move |result| {
        let slow = |Interval { median, low, high }| Interval {
            median: median * factor,
            low: low * factor,
            high: high * factor,
        };
        result.time_ms = result.time_ms.map(slow);
    }
}

fn noisy(share: f64) -> impl Fn(&mut FinalResult) {
    move |result| {
        let widen =
            |Interval { median, .. }| Interval { median, low: median * (1.0 - share), high: median * (1.0 + share) };
        result.time_ms = result.time_ms.map(widen);
    }
}

#[test]
fn doing_better_is_no_disagreement() {
    assert_eq!(crowd().with(1, &[(1, 2.5)]).with(2, &[(1, 3.0)]).summary(), ["entry 1 reproduced 2.50"]);
}

#[test]
fn of_two_volunteers_winners_the_better_is_the_entry_and_the_other_a_claim() {
    let crowd = crowd().with(1, &[(1, 2.0), (3, 1.5)]).with(2, &[(2, 2.5), (4, 1.6)]);
    assert_eq!(crowd.summary(), ["entry 2 single 2.50", "claim 1 single 2.00"]);
}

#[test]
fn the_interval_covers_the_voters() {
    let rates = [35_747.0, 36_634.0, 36_691.0];
    let add =
        |crowd: Crowd, (volunteer, rate): (u128, f64)| crowd.with_changed(volunteer, &[(1, rate / 2e4)], noisy(0.001));
    let rate = (1..).zip(rates).fold(crowd(), add).entry().tally.time_ms.inverted(|time_ms| 2e5 / time_ms);
    assert_eq!([rate.low, rate.median].map(f64::round), [35_747.0, 36_634.0]);
    assert!(rate.high >= 36_690.9, "{rate:?}");
}

#[test]
fn a_quorum_falls_to_over_three_times_as_many_failures() {
    let claimed = crowd().with_each(1..3, &[(1, 3.0)]);
    let doubted = claimed.clone().with_each(10..16, &[(1, 0.0), (2, 1.5)]);
    assert_eq!((doubted.summary(), doubted.entry().tally.failures), (vec!["entry 1 reproduced 3.00".to_owned()], 6));
    let fallen = claimed.with_each(10..30, &[(1, 0.0), (2, 1.5)]);
    assert_eq!((fallen.summary(), fallen.fate(1, 1)), (vec!["entry 2 reproduced 1.50".to_owned()], Fate::Refuted));
}

#[test]
fn finals_with_an_odd_default_count_for_nothing_once_there_are_three_volunteers() {
    let odd = |crowd: Crowd, volunteer| crowd.with_changed(volunteer, &[(2, 50.0)], slowed(3_000.0));
    let outnumbered = [1, 2].into_iter().fold(crowd().with_each(10..30, &[(1, 1.5)]), odd);
    assert_eq!(
        (outnumbered.summary(), outnumbered.fate(1, 2)),
        (vec!["entry 1 reproduced 1.50".to_owned()], Fate::OutlyingDefault)
    );
    assert_eq!(odd(crowd().with(10, &[(1, 1.5)]), 1).fate(1, 2), Fate::Counted);
}

#[test]
fn a_machine_has_one_vote_under_any_number_of_tokens() {
    let again = crowd().with(1, &[(1, 2.0)]).with_changed(2, &[(1, 2.0)], |it| it.machine = Uuid::from_u128(1));
    assert_eq!((again.summary(), again.entry().tally.machines), (vec!["entry 1 single 2.00".to_owned()], 1));
    assert_eq!(again.fate(1, 1), Fate::SameMachine);
}

#[test]
fn a_final_without_a_steady_timed_default_ranks_nothing() {
    let crashed = crowd().with_changed(1, &[(1, 2.0)], |it| it.time_ms = it.time_ms.filter(|_| !it.is_control));
    let drifted = crowd().with_changed(1, &[(1, 2.0)], |it| it.drifted = it.is_control);
    assert!(crashed.summary().is_empty() && drifted.summary().is_empty());
}

#[test]
fn a_winner_that_later_fails_goes() {
    assert_eq!(crowd().with(1, &[(1, 2.0), (2, 1.5)]).with(1, &[(1, 0.0)]).summary(), ["entry 2 single 1.50"]);
}

#[test]
fn only_those_who_searched_and_found_nothing_better_vote_for_the_default() {
    let searched = crowd().with_each(1..3, &[(1, 0.9)]);
    assert_eq!(
        (searched.summary(), searched.entry().tally.is_default),
        (vec!["entry 0 reproduced 1.00".to_owned()], true)
    );
    let skipped = |it: &mut FinalResult| it.search = Some(SearchExtent::Skipped);
    let only_timed = crowd().with_changed(1, &[(1, 0.9)], skipped).with_changed(2, &[(1, 0.9)], skipped);
    assert_eq!(only_timed.summary(), ["entry 0 single 1.00"]);
    assert_eq!(searched.with(3, &[(2, 2.0)]).summary(), ["entry 0 reproduced 1.00", "claim 2 single 2.00"]);
}

#[test]
fn stronger_evidence_wins_and_a_faster_claim_stands_beside_it_once_for_each_claimant() {
    let crowd = crowd().with(1, &[(1, 1.5)]).with(2, &[(1, 1.6)]).with(3, &[(2, 2.0), (3, 3.0)]).with(4, &[(4, 1.52)]);
    assert_eq!(crowd.summary(), ["entry 1 reproduced 1.50", "claim 3 single 3.00"]);
    assert_eq!(rank(&crowd.votes(), 3).listed()[0].standing.tally.evidence, Evidence::Single);
}

#[test]
fn three_percent_is_a_tie_and_what_noise_hides_is_decided_by_a_fixed_order() {
    let exact = crowd().with(1, &[(1, 1.95), (2, 2.0), (3, 1.9)]);
    assert_eq!(exact.summary(), ["entry 2 single 2.00", "tie 1 single 1.95"]);
    let hidden = crowd().with_changed(1, &[(1, 1.9), (2, 2.0), (3, 1.95), (4, 1.5)], noisy(0.04));
    assert_eq!(hidden.summary(), ["entry 1 single 1.90", "tie 2 single 2.00", "tie 3 single 1.95"]);
}

#[test]
fn two_refutations_retire_a_claim_and_one_does_not() {
    let doubted = crowd().with(1, &[(1, 1.5), (2, 1.2)]).with(2, &[(1, 1.5)]).with(3, &[(2, 4.0)]);
    assert_eq!(doubted.summary(), ["entry 1 reproduced 1.50", "claim 2 single 4.00"]);
    assert_eq!(doubted.with(2, &[(2, 0.0)]).summary(), ["entry 1 reproduced 1.50"]);
}

#[test]
fn a_machine_votes_with_its_latest_score_on_its_latest_driver() {
    let first = crowd().with(1, &[(1, 3.0)]);
    assert_eq!(first.clone().with(1, &[(1, 2.0)]).summary(), ["entry 1 single 2.00"]);
    assert_eq!(first.with_changed(1, &[(2, 2.0)], |it| it.driver = "2".into()).summary(), ["entry 2 single 2.00"]);
}

#[test]
fn a_gain_over_a_slower_control_does_not_beat_a_faster_kernel() {
    let fall_back = |result: &mut FinalResult| {
        slowed(4.0)(result);
        if result.is_control {
            result.config = numbered(9);
        }
    };
    let one = crowd().with(1, &[(1, 1.15)]).with_changed(2, &[(2, 2.0)], fall_back);
    assert_eq!(one.summary(), ["entry 1 single 1.15"]);
    assert_eq!(
        one.with_changed(3, &[(2, 2.0)], fall_back).summary(),
        ["entry 2 reproduced 2.00", "claim 1 single 4.60"]
    );
}

#[test]
fn a_trusted_failure_retires_one_volunteers_word_but_not_a_quorum() {
    let crowd = crowd().with_each(1..3, &[(1, 2.0)]).with(3, &[(2, 3.0)]);
    let skipped = |it: &mut FinalResult| it.search = Some(SearchExtent::Skipped);
    let crowd = Crowd { trusted: vec![9], ..crowd.with_changed(9, &[(1, 0.0), (2, 0.0)], skipped) };
    assert_eq!(crowd.summary(), ["entry 1 reproduced 2.00"]);
}

#[test]
fn a_gains_interval_covers_noise_and_disagreement_and_tells_a_tie_with_the_default() {
    let figures = |crowd: Crowd| {
        let ranking = crowd.ranking();
        let Tally { gain_low, gain_high, ties_default, .. } =
            ranking.standings().find(|it| it.config == numbered(1)).unwrap().tally;
        format!("{gain_low:.2} {gain_high:.2} {ties_default}")
    };
    let noisy = |result: &mut FinalResult| {
        result.time_ms = result.time_ms.map(|it| Interval { low: it.median / 1.1, high: it.median * 1.1, ..it });
    };
    assert_eq!(figures(Crowd::default().with(1, &[(1, 2.0)]).with(2, &[(1, 2.4)])), "2.00 2.40 false");
    assert_eq!(figures(Crowd::default().with_changed(1, &[(1, 1.13)], noisy)), "0.93 1.37 true");
    assert_eq!(figures(Crowd::default().with(1, &[(1, 1.02)])), "1.02 1.02 true");
}
