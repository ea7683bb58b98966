//! Counting the votes for one Config on one model, stack and problem.
//!
//! A vote is one volunteer's gain: the Config's speed over the default's, timed in turns on their machine. If trusted
//! volunteers have voted, only they count. Otherwise the largest group of agreeing gains counts, if it reaches the
//! quorum. Failing that, the highest gain that others have not refuted stands on one volunteer's word.

use std::{cmp::Reverse, collections::BTreeSet};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{AGREEMENT, TIE, votes::Vote};
use crate::{
    Evidence,
    statistics::{Interval, median},
};

/// A single vote is dropped once this many machines found the Config wrong or far slower.
const REFUTATIONS_TO_DROP: usize = 2;
/// A quorum is overruled by more than this many failures for each of its votes.
const FAILURES_PER_VOTE: usize = 3;
/// Intervals leave out this share of the voters at each end, so with up to forty voters they cover all.
const TAIL_SHARE: f64 = 0.025;

/// What the votes for a Config amount to. A site stores these fields, and publishes them in every entry.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Tally {
    pub evidence: Evidence,
    /// Speed over the default's in the same final, taken so that at least half of the voters, and a quorum, reached it.
    pub gain: f64,
    /// The interval covers the Config's noise, the default's, and the voters' disagreement.
    pub gain_low: f64,
    pub gain_high: f64,
    /// It is the default, its gain's interval includes 1, or its gain is within 3% of 1.
    pub ties_default: bool,
    /// The voters' median. The interval covers their noise and their disagreement.
    pub time_ms: Interval,
    /// Those whose votes count.
    pub volunteers: usize,
    pub machines: usize,
    /// Volunteers for whom it failed.
    pub failures: usize,
    /// Volunteers whose gain for it was over 1.5 times lower. Only the trusted can dispute the trusted.
    pub disputes: usize,
    /// Volunteers for whom it was wrong outside a final, which casts no vote.
    pub wrong_results: usize,
    /// It is the kernel that runs without tuning.
    pub is_default: bool,
    /// The measurement of the voter with the median time.
    pub result_id: Uuid,
    pub measured_at: DateTime<Utc>,
    pub measured_by: Uuid,
    /// Who had it in a final first, whether or not their vote counts.
    pub found_by: Uuid,
    pub found_at: DateTime<Utc>,
}

/// What became of a vote.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    Counted,
    Failed,
    /// Its gain does not agree with those that count.
    Disagrees,
    /// It agrees, but with too few to make a quorum.
    ShortOfQuorum,
    /// Its machine has voted under another token.
    SameMachine,
    /// Its default took over twice or under half the usual time.
    OutlyingDefault,
    /// Trusted volunteers have voted, so only they count.
    NotTrusted,
    /// It timed the default only to compare others with.
    Baseline,
    /// The same, but nobody votes for the default, so its speed is this one's.
    OnlyBaseline,
    /// Others found the Config wrong, or far slower.
    Refuted,
}

/// A vote that is no failure, with its gain over the prevailing default.
#[derive(Clone, Copy)]
pub(super) struct ScaledVote<'a> {
    vote: &'a Vote,
    gain: f64,
    time_ms: Interval,
}

impl ScaledVote<'_> {
    /// `gain` with the timing noise of the least noisy voter, which a false vote cannot widen. `voters` must not be empty.
    pub(super) fn noise_around(gain: f64, voters: &[Self]) -> Interval {
        let width = |voter: &&Self| voter.time_ms.high / voter.time_ms.low;
        let least_noisy =
            voters.iter().min_by(|one, other| width(one).total_cmp(&width(other))).expect("it has voters");
        least_noisy.time_ms.inverted(|time_ms| gain * (least_noisy.time_ms.median / time_ms))
    }
}

#[derive(Default)]
pub(super) struct Ballot<'a> {
    /// By rising gain, once it is counted.
    timed: Vec<ScaledVote<'a>>,
    baselines: Vec<ScaledVote<'a>>,
    failures: Vec<&'a Vote>,
}

pub(super) struct Count<'a> {
    ballot: Ballot<'a>,
    evidence: Evidence,
    /// The votes that count, by rising gain. Without any, the Config is refuted.
    pub voters: Vec<ScaledVote<'a>>,
    quorum: usize,
}

impl<'a> Ballot<'a> {
    pub(super) fn add(&mut self, vote: &'a Vote, gain: Option<f64>) {
        match gain.zip(vote.time_ms).map(|(gain, time_ms)| ScaledVote { vote, gain, time_ms }) {
            Some(scaled) if vote.is_baseline => self.baselines.push(scaled),
            Some(scaled) => self.timed.push(scaled),
            None => self.failures.push(vote),
        }
    }

    pub(super) fn count(mut self, quorum: usize) -> Count<'a> {
        self.timed.sort_by(|one, other| one.gain.total_cmp(&other.gain).then(one.vote.result.cmp(&other.vote.result)));
        let trusted: Vec<_> = self.timed.iter().copied().filter(|scaled| scaled.vote.is_trusted).collect();
        let agreeing = largest_agreeing_group(&self.timed);
        let (evidence, voters) = if !trusted.is_empty() {
            (Evidence::Trusted, one_for_each_machine(&trusted))
        } else if agreeing.len() >= quorum && self.failure_count() <= FAILURES_PER_VOTE * agreeing.len() {
            (Evidence::Reproduced, agreeing)
        } else {
            // The default needs no vote in its favour: it runs whenever nothing else does, so it always has a tally.
            (Evidence::Single, Vec::from_iter(self.highest_unrefuted().or_else(|| median_by_time(&self.baselines))))
        };
        Count { ballot: self, evidence, voters, quorum }
    }

    fn failure_count(&self) -> usize {
        from_distinct_machines(self.failures.iter().copied()).len()
    }

    fn far_slower(&self, gain: f64) -> impl Iterator<Item = &'a Vote> {
        self.timed.iter().filter(move |other| other.gain * AGREEMENT < gain).map(|other| other.vote)
    }

    fn highest_unrefuted(&self) -> Option<ScaledVote<'a>> {
        let is_unrefuted = |claim: &ScaledVote| {
            let refutations = self.far_slower(claim.gain).chain(self.failures.iter().copied());
            from_distinct_machines(refutations).len() < REFUTATIONS_TO_DROP
        };
        let failed_for_trusted = self.failures.iter().any(|vote| vote.is_trusted);
        if failed_for_trusted { None } else { self.timed.iter().copied().rfind(is_unrefuted) }
    }
}

/// The result ids of the votes that each add a machine not counted yet. Of one machine's votes, the latest is kept.
fn from_distinct_machines<'a>(votes: impl Iterator<Item = &'a Vote>) -> BTreeSet<Uuid> {
    let mut votes: Vec<_> = votes.collect();
    // Volunteers who report many machine ids are counted last, so that copying someone's id cannot cancel their vote.
    votes.sort_by_key(|vote| (vote.machines.len(), Reverse(vote.measured_at), vote.result));
    let (mut machines, mut results) = (BTreeSet::<Uuid>::new(), BTreeSet::new());
    for vote in votes {
        let known = machines.len();
        machines.extend(&vote.machines);
        if machines.len() > known {
            results.insert(vote.result);
        }
    }
    results
}

fn one_for_each_machine<'a>(votes: &[ScaledVote<'a>]) -> Vec<ScaledVote<'a>> {
    let kept = from_distinct_machines(votes.iter().map(|scaled| scaled.vote));
    votes.iter().copied().filter(|scaled| kept.contains(&scaled.vote.result)).collect()
}

/// The most votes from distinct machines whose gains lie within [`AGREEMENT`] of each other. Of equally large groups it
/// takes the one with the higher gains, so that one low vote cannot lower a quorum's gain.
fn largest_agreeing_group<'a>(by_rising_gain: &[ScaledVote<'a>]) -> Vec<ScaledVote<'a>> {
    let mut largest = Vec::new();
    for (last, highest) in by_rising_gain.iter().enumerate().rev() {
        let first = by_rising_gain.partition_point(|other| other.gain * AGREEMENT < highest.gain);
        let group = &by_rising_gain[first..=last];
        if group.len() > largest.len() {
            largest = std::cmp::max_by_key(one_for_each_machine(group), largest, Vec::len);
        }
    }
    largest
}

/// With an even number of votes, the slower of the middle two.
fn median_by_time<'a>(votes: &[ScaledVote<'a>]) -> Option<ScaledVote<'a>> {
    let mut by_time = votes.to_vec();
    by_time.sort_by(|one, other| {
        one.time_ms.median.total_cmp(&other.time_ms.median).then(one.vote.result.cmp(&other.vote.result))
    });
    by_time.get(votes.len() / 2).copied()
}

impl Count<'_> {
    /// `default` is the count of the default's own votes, which give its noise.
    pub(super) fn tally(&self, is_default: bool, default: Option<&Self>) -> Option<Tally> {
        let middle = median_by_time(&self.voters)?.vote;
        let votes = || self.voters.iter().map(|scaled| scaled.vote);
        let timed = self.ballot.timed.iter().chain(&self.ballot.baselines).map(|scaled| scaled.vote);
        let finder = timed.min_by_key(|vote| (vote.measured_at, vote.result))?;
        let gain = self.gain();
        let is_heard = |vote: &&Vote| vote.is_trusted || self.evidence != Evidence::Trusted;
        let (gain_low, gain_high) = if is_default { (gain, gain) } else { self.gain_interval(default) };
        Some(Tally {
            evidence: self.evidence,
            gain,
            gain_low,
            gain_high,
            ties_default: is_default || (gain_low..=gain_high).contains(&1.0) || (1.0 / TIE..=TIE).contains(&gain),
            time_ms: self.time_ms(),
            volunteers: self.voters.len(),
            machines: votes().flat_map(|vote| &vote.machines).collect::<BTreeSet<_>>().len(),
            failures: self.ballot.failure_count(),
            disputes: from_distinct_machines(self.ballot.far_slower(gain).filter(is_heard)).len(),
            wrong_results: 0,
            is_default,
            result_id: middle.result,
            measured_at: middle.measured_at,
            measured_by: middle.volunteer,
            found_by: finder.volunteer,
            found_at: finder.measured_at,
        })
    }

    /// The highest gain that both half of the voters and a quorum reached, so that a few inflated votes cannot raise it.
    fn gain(&self) -> f64 {
        let lower_middle = (self.voters.len() - 1) / 2;
        let reached_by = if self.evidence == Evidence::Reproduced { self.quorum } else { 1 };
        self.voters[lower_middle.min(self.voters.len() - reached_by)].gain
    }

    fn gain_interval(&self, default: Option<&Self>) -> (f64, f64) {
        let Interval { mut low, mut high, .. } = ScaledVote::noise_around(self.gain(), &self.voters);
        // Only the voters' own timings of the default count, so that nobody else can change the interval.
        let volunteers: BTreeSet<_> = self.voters.iter().map(|voter| voter.vote.volunteer).collect();
        let timings = default.into_iter().flat_map(|count| count.ballot.timed.iter().chain(&count.ballot.baselines));
        let mut controls: Vec<_> =
            timings.copied().filter(|timing| volunteers.contains(&timing.vote.volunteer)).collect();
        controls.sort_by_key(|timing| timing.vote.result);
        if !controls.is_empty() {
            let noise = ScaledVote::noise_around(1.0, &controls);
            (low, high) = (low / noise.high, high / noise.low);
        }
        (low.min(self.voters[self.tail()].gain), high.max(self.voters[self.voters.len() - 1 - self.tail()].gain))
    }

    /// How many voters an interval leaves out at each end.
    fn tail(&self) -> usize {
        ((self.voters.len() - 1) as f64 * TAIL_SHARE) as usize
    }

    fn time_ms(&self) -> Interval {
        let each =
            |figure: fn(&Interval) -> f64| self.voters.iter().map(|voter| figure(&voter.time_ms)).collect::<Vec<_>>();
        let mut medians = each(|time_ms| time_ms.median);
        medians.sort_by(f64::total_cmp);
        let tail = self.tail();
        Interval {
            median: median(&medians),
            low: median(&each(|time_ms| time_ms.low)).min(medians[tail]),
            high: median(&each(|time_ms| time_ms.high)).max(medians[medians.len() - 1 - tail]),
        }
    }

    pub(super) fn fates(&self) -> Vec<(Uuid, Fate)> {
        let counted: BTreeSet<_> = self.voters.iter().map(|voter| voter.vote.result).collect();
        let machines: BTreeSet<_> = self.voters.iter().flat_map(|voter| &voter.vote.machines).collect();
        let fate = |ScaledVote { vote, gain, .. }: &ScaledVote| match self.voters.last() {
            _ if counted.contains(&vote.result) => Fate::Counted,
            None => Fate::Refuted,
            Some(_) if self.evidence == Evidence::Trusted && !vote.is_trusted => Fate::NotTrusted,
            Some(_) if vote.machines.iter().all(|machine| machines.contains(machine)) => Fate::SameMachine,
            Some(highest) if *gain * AGREEMENT < highest.gain => Fate::Disagrees,
            Some(highest) if *gain <= highest.gain && self.evidence == Evidence::Single => Fate::ShortOfQuorum,
            Some(_) => Fate::Disagrees,
        };
        let timed = self.ballot.timed.iter().map(|scaled| (scaled.vote.result, fate(scaled)));
        let of_baseline = |result| if counted.contains(&result) { Fate::OnlyBaseline } else { Fate::Baseline };
        let baselines =
            self.ballot.baselines.iter().map(|scaled| (scaled.vote.result, of_baseline(scaled.vote.result)));
        timed.chain(baselines).chain(self.ballot.failures.iter().map(|vote| (vote.result, Fate::Failed))).collect()
    }
}
