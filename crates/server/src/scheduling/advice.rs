//! What the crowd can tell a search: the entry, claims to check, and hints.

use gemmcrowd_core::{Config, ModelKey, Problem, Stack, limits, protocol::Advice, ranking::Standing};
use gemmcrowd_kernels::{CLBLAST, Origin};
use gemmcrowd_search::{HintSource, choose_hints};
use uuid::Uuid;

use crate::store::{Entry, EntryFilter, Heads, Result, Source, Stacks, Store};

/// Sources besides the model's own results for the problem.
const NEARBY_PROBLEMS: usize = 2;

pub(crate) struct Asker<'a> {
    /// `None` for a model that the server has not seen.
    pub model: Option<i64>,
    /// Without one, the answer is for the stack that the model's row shows.
    pub stack: Option<Stack>,
    pub key: &'a ModelKey,
    pub kind: &'a str,
    /// With the seed of their assignment.
    pub volunteer: Option<(Uuid, u32)>,
}

impl Asker<'_> {
    /// Selects the entry of its own model and stack.
    pub(crate) fn own_entry(&self, problem: &Problem) -> Option<EntryFilter> {
        let stacks = self.stack.map_or(Stacks::Best, Stacks::Only);
        Some(EntryFilter { stacks, ..EntryFilter::of_model(self.model?) }.for_problem(problem))
    }
}

/// `families` are those of a [`Method`](gemmcrowd_core::Method), if the asker has told.
pub(crate) async fn advise(
    store: &Store,
    asker: &Asker<'_>,
    problem: &Problem,
    families: Option<&[String]>,
) -> Result<Advice> {
    let is_searched = |family: &str| match families {
        None => Origin::of(family) != Origin::Own,
        Some([]) => Origin::of(family) == Origin::BuiltIn,
        Some(names) => names.iter().any(|name| name == family),
    };
    // Whoever searches one of the other families can confirm its leader, which may never be the entry.
    let family =
        families.and_then(|names| names.first().filter(|name| names.len() == 1 && Origin::of(name) != Origin::BuiltIn));
    let mut advice = Advice::default();
    if let Some(own) = asker.own_entry(problem)
        && let Some(mut entry) = store.entry(&EntryFilter { heads: Heads::of(family.cloned()), ..own }).await?
    {
        if let Some((volunteer, seed)) = asker.volunteer.filter(|_| !entry.claims.is_empty()) {
            let timed_before = store.voted_for(volunteer, entry.model.id, entry.stack, problem).await?;
            entry.claims.retain(|claim| !timed_before.contains(&claim.config));
            // The highest claims are the most likely to be false, so a random order keeps them from delaying the others.
            fastrand::Rng::with_seed(seed.into()).shuffle(&mut entry.claims);
        }
        advice.incumbent = Some(Config::clone(&entry.standing.config));
        advice.claims = entry.claims.iter().take(limits::CLAIMS).map(|claim| Config::clone(&claim.config)).collect();
    }
    let (relevant, mut sources) = (most_relevant(store, asker, problem).await?, Vec::new());
    for (source, mut times_ms) in relevant.iter().zip(store.relative_times(&relevant).await?) {
        let same_model = source.is_askers && source.problem == *problem;
        times_ms.retain(|(config, _)| is_searched(&config.family));
        sources.push(HintSource { same_model, times_ms });
    }
    if let Some(model) = asker.model.filter(|_| is_searched(CLBLAST)) {
        // Another tool's statistic of another problem is no reason to leave a Config untried.
        let files = store.imported_times(model, problem.precision).await?;
        sources.extend(files.into_iter().map(|times_ms| HintSource { same_model: false, times_ms }.merged()));
    }
    advice.hints = choose_hints(&sources);
    Ok(advice)
}

/// Other devices' winners, for the asker to time beside its own.
pub(crate) async fn transfers(
    store: &Store,
    asker: &Asker<'_>,
    problem: &Problem,
    advice: &Advice,
) -> Result<Vec<Config>> {
    let (Some(stack), Some((volunteer, seed))) = (asker.stack, asker.volunteer) else { return Ok(Vec::new()) };
    let mut winners = store.untried_winners(volunteer, asker.model, stack, problem).await?;
    winners.retain(|it| it.origin() == Origin::BuiltIn && advice.incumbent.as_ref() != Some(it));
    fastrand::Rng::with_seed(seed.into()).shuffle(&mut winners);
    Ok(winners.iter().take(limits::TRANSFERS).map(|config| Config::clone(config)).collect())
}

/// The entry that `place` selects, of the family and evidence that `filter` asks for. Unless that is CLBlast, it is a
/// kernel that the asker can take away.
pub(crate) async fn offered_entry(store: &Store, place: EntryFilter, filter: &EntryFilter) -> Result<Option<Entry>> {
    let wanted = EntryFilter { heads: filter.heads.clone(), least_evidence: filter.least_evidence, ..place };
    let Some(entry) = store.entry(&wanted).await? else { return Ok(None) };
    let head = &entry.standing.config;
    if head.family != CLBLAST || filter.family().is_some() {
        return Ok(Some(entry));
    }
    let can_stand_in = |Standing { config, tally }: &&Standing| {
        config.origin() == Origin::BuiltIn && tally.evidence >= filter.least_evidence
    };
    Ok(entry.leaders.iter().find(can_stand_in).map(|leader| Entry { standing: leader.clone(), ..entry.clone() }))
}

/// The nearest entry of another problem or model that `fits`.
pub(crate) async fn similar_entry(
    store: &Store,
    asker: &Asker<'_>,
    problem: &Problem,
    filter: &EntryFilter,
    fits: impl Fn(&Config) -> bool,
) -> Result<Option<Entry>> {
    // Another maker's winner is more often worse than the default than better.
    for source in most_relevant(store, asker, problem).await?.iter().filter(|source| source.vendor == asker.key.vendor)
    {
        let stacks = source.stack.parse().unwrap_or(Stacks::Best);
        let place = EntryFilter { stacks, ..EntryFilter::of_model(source.model_id) }.for_problem(&source.problem);
        let entry = offered_entry(store, place, filter).await?;
        if let Some(entry) = entry.filter(|entry| fits(&entry.standing.config)) {
            return Ok(Some(entry));
        }
    }
    Ok(None)
}

/// The model's own results, then its results for the nearest problems, then its other stacks' and similar models'.
async fn most_relevant(store: &Store, asker: &Asker<'_>, problem: &Problem) -> Result<Vec<Source>> {
    let sources = store.hint_sources(asker.model, asker.stack, asker.key, asker.kind, problem).await?;
    let (mut own, others): (Vec<_>, Vec<_>) = sources.into_iter().partition(|source| source.is_askers);
    let distance = |source: &Source| problem.distance_if_nearby(&source.problem).unwrap_or(f64::INFINITY);
    own.retain(|source| distance(source).is_finite());
    own.sort_by(|one, other| distance(one).total_cmp(&distance(other)).then(one.problem.cmp(&other.problem)));
    own.truncate(NEARBY_PROBLEMS + usize::from(own.first().is_some_and(|source| source.problem == *problem)));
    own.extend(others);
    Ok(own)
}
