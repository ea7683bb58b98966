//! Counting the votes for one Config.

use std::{cmp::Reverse, collections::BTreeSet};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{AGREEMENT, votes::Vote};
use crate::{
    Evidence,
    statistics::{Interval, median},
};

const RETIRING_REFUTATIONS: usize = 2;
/// A quorum falls to more than this many failures for each of its votes.
const FAILURES_BORNE: usize = 3;
/// The interval leaves out this share of the voters at each end, so with up to forty it covers them all.
const TAIL_SHARE: f64 = 0.025;

/// What the votes for a Config amount to. A site stores these fields, and publishes them in every entry.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Tally {
    pub evidence: Evidence,
    /// Speed over the default's in the same final, as a quorum and half of the voters reached it.
    pub gain: f64,
    /// The voters' median. The interval covers their noise and their disagreement.
    pub time_ms: Interval,
    /// Those whose votes count.
    pub volunteers: usize,
    pub machines: usize,
    /// Volunteers for whom it failed.
    pub failures: usize,
    /// It is the kernel that runs without tuning.
    pub is_default: bool,
    /// The measurement of the voter in the middle.
    pub result_id: Uuid,
    pub measured_at: DateTime<Utc>,
    /// The voter who had it in a final first.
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
    OddDefault,
    /// Trusted volunteers have voted, so only they count.
    NotTrusted,
    /// It timed the default only to compare others with.
    Baseline,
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
    /// `voters` must not be empty.
    pub(super) fn noise_around(gain: f64, voters: &[Self]) -> Interval {
        let width = |voter: &&Self| voter.time_ms.high / voter.time_ms.low;
        let steadiest = voters.iter().min_by(|one, other| width(one).total_cmp(&width(other))).expect("it has voters");
        steadiest.time_ms.inverted(|time_ms| gain * (steadiest.time_ms.median / time_ms))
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
    /// By rising gain. Without any, the Config has fallen.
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
        } else if agreeing.len() >= quorum && self.failure_count() <= FAILURES_BORNE * agreeing.len() {
            (Evidence::Reproduced, agreeing)
        } else {
            // The default stands even if nobody speaks for it, because it is what runs when nothing else does.
            (Evidence::Single, Vec::from_iter(self.boldest_unrefuted().or_else(|| in_the_middle(&self.baselines))))
        };
        Count { ballot: self, evidence, voters, quorum }
    }

    fn failure_count(&self) -> usize {
        with_own_machines(self.failures.iter().copied()).len()
    }

    fn boldest_unrefuted(&self) -> Option<ScaledVote<'a>> {
        let stands = |claim: &ScaledVote| {
            let far_slower = self.timed.iter().filter(|other| other.gain * AGREEMENT < claim.gain);
            let refutations = far_slower.map(|other| other.vote).chain(self.failures.iter().copied());
            with_own_machines(refutations).len() < RETIRING_REFUTATIONS
        };
        let failed_for_trusted = self.failures.iter().any(|vote| vote.is_trusted);
        if failed_for_trusted { None } else { self.timed.iter().copied().rfind(stands) }
    }
}

/// The results of those votes that bring a machine of their own. Of one machine's votes, that is the latest.
fn with_own_machines<'a>(votes: impl Iterator<Item = &'a Vote>) -> BTreeSet<Uuid> {
    let mut votes: Vec<_> = votes.collect();
    // Whoever names many machines comes last, so that naming other people's silences nobody.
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
    let kept = with_own_machines(votes.iter().map(|scaled| scaled.vote));
    votes.iter().copied().filter(|scaled| kept.contains(&scaled.vote.result)).collect()
}

/// Of equal groups, the one with the higher gains, so that one low vote cannot pull a quorum down.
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

/// By speed. Of two in the middle, the slower.
fn in_the_middle<'a>(votes: &[ScaledVote<'a>]) -> Option<ScaledVote<'a>> {
    let mut by_time = votes.to_vec();
    by_time.sort_by(|one, other| {
        one.time_ms.median.total_cmp(&other.time_ms.median).then(one.vote.result.cmp(&other.vote.result))
    });
    by_time.get(votes.len() / 2).copied()
}

impl Count<'_> {
    pub(super) fn tally(&self, is_default: bool) -> Option<Tally> {
        let middle = in_the_middle(&self.voters)?.vote;
        let votes = || self.voters.iter().map(|scaled| scaled.vote);
        let finder = votes().min_by_key(|vote| (vote.first_at, vote.result))?;
        Some(Tally {
            evidence: self.evidence,
            gain: self.gain(),
            time_ms: self.time_ms(),
            volunteers: self.voters.len(),
            machines: votes().flat_map(|vote| &vote.machines).collect::<BTreeSet<_>>().len(),
            failures: self.ballot.failure_count(),
            is_default,
            result_id: middle.result,
            measured_at: middle.measured_at,
            found_by: finder.volunteer,
            found_at: finder.first_at,
        })
    }

    /// One that half of the voters reached, and a quorum too. So fewer than that cannot lift a Config over another.
    fn gain(&self) -> f64 {
        let lower_middle = (self.voters.len() - 1) / 2;
        let reached_by = if self.evidence == Evidence::Reproduced { self.quorum } else { 1 };
        self.voters[lower_middle.min(self.voters.len() - reached_by)].gain
    }

    fn time_ms(&self) -> Interval {
        let each =
            |figure: fn(&Interval) -> f64| self.voters.iter().map(|voter| figure(&voter.time_ms)).collect::<Vec<_>>();
        let mut medians = each(|time_ms| time_ms.median);
        medians.sort_by(f64::total_cmp);
        let tail = ((medians.len() - 1) as f64 * TAIL_SHARE) as usize;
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
        let baselines = self.ballot.baselines.iter().map(|scaled| (scaled.vote.result, Fate::Baseline));
        timed.chain(baselines).chain(self.ballot.failures.iter().map(|vote| (vote.result, Fate::Failed))).collect()
    }
}
