//! From the finals of one model and problem to its entry. `docs/volunteer/trust.md` gives the rules in words.
//!
//! Nothing here depends on the order of its input.

mod controls;
mod votes;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use chrono::{DateTime, Utc};
use gemmcrowd_core::{Config, Evidence, named_enum, protocol::AGREEMENT, statistics::Interval};
use gemmcrowd_kernels::Origin;
use uuid::Uuid;
use votes::{Ballot, Vote, agreeing, ballots, middle};

/// Gains closer than this factor are a tie.
const TIE: f64 = 1.03;
const RETIRING_REFUTATIONS: usize = 2;
const MOST_TIES: usize = 8;
const MOST_CLAIMS: usize = 32;
const MOST_OWN_KERNELS: usize = 16;

/// A Config's showing in one final on one machine.
#[derive(Debug, Clone)]
pub(crate) struct Showing {
    pub result: Uuid,
    pub volunteer: Uuid,
    pub is_trusted: bool,
    pub machine: Uuid,
    pub driver: String,
    pub config: Arc<Config>,
    pub measured_at: DateTime<Utc>,
    /// The default, as that machine and release had it.
    pub control: Arc<Config>,
    /// Its speed over the control's, and its time. `None` if it failed.
    pub score: Option<(f64, Interval)>,
}

named_enum! {
    pub(crate) enum Role {
        Entry = "entry",
        Tie = "tie",
        /// Faster than the entry, on weaker evidence.
        Claim = "claim",
        /// None of those, but the best of its family.
        RunnerUp = "runner_up",
    }
}

/// A Config's place on the leaderboard.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Standing {
    pub role: Role,
    pub leads_family: bool,
    pub config: Arc<Config>,
    pub evidence: Evidence,
    pub gain: f64,
    pub time_ms: Interval,
    pub volunteers: usize,
    pub machines: usize,
    /// The middle voter, and their measurement.
    pub volunteer: Uuid,
    pub result: Uuid,
    pub measured_at: DateTime<Utc>,
}

impl Standing {
    /// `voters` come by rising gain.
    fn new(config: &Arc<Config>, evidence: Evidence, voters: &[&Vote]) -> Self {
        let middle = middle(voters);
        Self {
            role: Role::Entry,
            leads_family: false,
            config: config.clone(),
            evidence,
            // Of two in the middle the lower, so that one voter cannot lift a Config over another.
            gain: voters[(voters.len() - 1) / 2].gain,
            time_ms: middle.time_ms,
            volunteers: voters.len(),
            machines: middle.machines,
            volunteer: middle.volunteer,
            result: middle.result,
            measured_at: middle.measured_at,
        }
    }

    fn ties(&self, best: &Self) -> bool {
        let gains =
            |standing: &Self| standing.time_ms.inverted(|time_ms| standing.gain * standing.time_ms.median / time_ms);
        self.evidence == best.evidence && (best.gain <= TIE * self.gain || gains(self).overlaps(&gains(best)))
    }
}

/// What the votes for one Config amount to. `None` if they are all failures or retired.
fn judge(config: &Arc<Config>, ballot: &Ballot, quorum: usize) -> Option<Standing> {
    let trusted: Vec<_> = ballot.votes.iter().filter(|vote| vote.is_trusted).collect();
    if !trusted.is_empty() {
        return Some(Standing::new(config, Evidence::Trusted, &trusted));
    }
    let voters = agreeing(&ballot.votes);
    if voters.len() >= quorum {
        return Some(Standing::new(config, Evidence::Reproduced, &voters));
    }
    if ballot.failed_for_trusted {
        return None;
    }
    let refutations =
        |claim: &Vote| ballot.failures + ballot.votes.iter().filter(|vote| vote.gain * AGREEMENT < claim.gain).count();
    let boldest = ballot.votes.iter().rfind(|claim| refutations(claim) < RETIRING_REFUTATIONS)?;
    Some(Standing::new(config, Evidence::Single, &[boldest]))
}

/// The entry, then its ties, the unconfirmed claims, and the best of each family that is not among those.
pub(crate) fn rank(showings: &[Showing], quorum: usize) -> Vec<Standing> {
    let judged: Vec<_> =
        ballots(showings).iter().filter_map(|(config, ballot)| judge(config, ballot, quorum)).collect();
    let mut newest = BTreeMap::<_, u32>::new();
    for Standing { config, evidence, .. } in &judged {
        let revision = newest.entry((config.family.clone(), *evidence)).or_default();
        *revision = config.revision.max(*revision);
    }
    let is_superseded = |Standing { config, evidence, .. }: &Standing| {
        let as_well_founded = (config.family.clone(), *evidence)..=(config.family.clone(), Evidence::Trusted);
        newest.range(as_well_founded).any(|(_, revision)| *revision > config.revision)
    };
    let mut standings: Vec<_> = judged.into_iter().filter(|standing| !is_superseded(standing)).collect();
    standings.sort_by(|one, other| other.evidence.cmp(&one.evidence).then(other.gain.total_cmp(&one.gain)));
    let mut families = BTreeSet::new();
    standings.iter_mut().for_each(|standing| standing.leads_family = families.insert(standing.config.family.clone()));

    // Nobody without its file can confirm or refute a researcher's own kernel, so it only leads its family.
    let (own, standings): (Vec<_>, Vec<_>) =
        standings.into_iter().partition(|standing| Origin::of(&standing.config.family) == Origin::Own);
    let Some((entry, others)) = standings.split_first() else { return Vec::new() };
    let cast = |role| move |standing: &Standing| Standing { role, ..standing.clone() };
    let ties = others.iter().filter(|other| other.ties(entry)).take(MOST_TIES).map(cast(Role::Tie));
    let mut claimants = BTreeSet::new();
    let claims = others
        .iter()
        .filter(|other| other.gain > TIE * entry.gain && claimants.insert(other.volunteer))
        .take(MOST_CLAIMS)
        .map(cast(Role::Claim));
    let mut listed: Vec<_> = [entry.clone()].into_iter().chain(ties).chain(claims).collect();
    let is_left_out =
        |other: &&Standing| other.leads_family && listed.iter().all(|standing| standing.config != other.config);
    let runners_up: Vec<_> = others.iter().filter(is_left_out).map(cast(Role::RunnerUp)).collect();
    listed.extend(runners_up);
    listed.extend(own.iter().filter(|own| own.leads_family).take(MOST_OWN_KERNELS).map(cast(Role::RunnerUp)));
    listed
}

/// Each volunteer and Config whose vote enough others agree with. The default's gain of 1 agrees with
/// itself by definition, so it counts only where it is the entry and nothing claims to beat it.
pub(crate) fn reproduced_votes(showings: &[Showing], quorum: usize) -> BTreeSet<(Uuid, Arc<Config>)> {
    let standings = rank(showings, quorum);
    let is_unbeaten = |config: &Arc<Config>| {
        standings.first().is_some_and(|entry| entry.config == *config)
            && standings.iter().all(|other| other.role != Role::Claim)
    };
    let mut reproduced = BTreeSet::new();
    for (config, ballot) in ballots(showings) {
        let voters = agreeing(&ballot.votes);
        if voters.len() >= quorum && (voters.iter().any(|vote| vote.gain != 1.0) || is_unbeaten(config)) {
            reproduced.extend(voters.iter().map(|vote| (vote.volunteer, config.clone())));
        }
    }
    reproduced
}

#[cfg(test)]
mod tests;
