//! What the crowd can tell a search: the entry, claims to check, and hints.

use gemmcrowd_core::{Config, ModelKey, Problem, limits, protocol::Advice};
use gemmcrowd_search::{HintSource, choose_hints};
use uuid::Uuid;

use crate::store::{Entry, EntryFilter, Result, Source, Store};

/// Sources besides the model's own results for the problem.
const NEARBY_PROBLEMS: usize = 2;
const SIMILAR_MODELS: usize = 3;
/// In doublings of m, n and k together.
const NEARBY: f64 = 6.0;

pub(crate) struct Asker<'a> {
    /// `None` for a model that the server has not seen.
    pub model: Option<i64>,
    pub key: &'a ModelKey,
    pub kind: &'a str,
    /// With the seed of their assignment.
    pub volunteer: Option<(Uuid, u32)>,
}

pub(crate) async fn advise(store: &Store, asker: &Asker<'_>, problem: &Problem) -> Result<Advice> {
    let mut advice = Advice::default();
    if let Some(model) = asker.model
        && let Some(mut entry) =
            store.entries(&EntryFilter::of_model(model).for_problem(problem), None, 0, 1).await?.pop()
    {
        if let Some((volunteer, seed)) = asker.volunteer {
            let timed_before = store.finalists_of(volunteer, model, problem).await?;
            entry.claims.retain(|claim| !timed_before.contains(&claim.config));
            // The boldest claims are the likeliest lies, and must not keep the others waiting.
            fastrand::Rng::with_seed(seed.into()).shuffle(&mut entry.claims);
        }
        advice.incumbent = Some(entry.standing.config);
        advice.claims = entry.claims.into_iter().take(limits::CLAIMS).map(|claim| claim.config).collect();
    }

    let mut sources = Vec::new();
    for source in most_relevant(store.hint_sources(asker.model, asker.kind, problem).await?, asker, problem) {
        let same_model = Some(source.model_id) == asker.model && source.problem.0 == *problem;
        sources.push(HintSource { same_model, times_ms: store.relative_times(&source).await? });
    }
    advice.hints = choose_hints(&sources);
    Ok(advice)
}

/// The entry that best answers for this device and problem: its own, else the nearest that `fits` it.
pub(crate) async fn best_entry(
    store: &Store,
    asker: &Asker<'_>,
    problem: &Problem,
    filter: &EntryFilter,
    fits: impl Fn(&Config) -> bool,
) -> Result<Option<Entry>> {
    for source in most_relevant(store.hint_sources(asker.model, asker.kind, problem).await?, asker, problem) {
        // Another maker's winner is more often worse than the default than better.
        if Some(source.model_id) == asker.model || source.vendor == asker.key.vendor {
            let wanted = EntryFilter {
                family: filter.family.clone(),
                least_evidence: filter.least_evidence,
                ..EntryFilter::of_model(source.model_id)
            };
            let entry = store.entries(&wanted.for_problem(&source.problem), None, 0, 1).await?.pop();
            // The model's own entry is known to run, whatever limits some stranger's record claims.
            let is_own = Some(source.model_id) == asker.model && source.problem.0 == *problem;
            if let Some(entry) = entry.filter(|entry| is_own || fits(&entry.standing.config)) {
                return Ok(Some(entry));
            }
        }
    }
    Ok(None)
}

/// The model's own results, then its results for the nearest problems, then the most similar models'.
fn most_relevant(sources: Vec<Source>, asker: &Asker, problem: &Problem) -> Vec<Source> {
    let (mut own, mut others): (Vec<_>, Vec<_>) =
        sources.into_iter().partition(|source| Some(source.model_id) == asker.model);
    let distance = |source: &Source| {
        problem.size_distance(&source.problem) + if source.problem.trans == problem.trans { 0.0 } else { 1.0 }
    };
    own.retain(|source| distance(source) <= NEARBY);
    own.sort_by(|one, other| distance(one).total_cmp(&distance(other)).then(one.problem.0.cmp(&other.problem.0)));
    own.truncate(NEARBY_PROBLEMS + usize::from(own.first().is_some_and(|source| source.problem.0 == *problem)));

    let key = asker.key;
    others.sort_by_cached_key(|source| {
        let units_apart = source.compute_units.unwrap_or(0).abs_diff(key.compute_units.unwrap_or(0) as i32);
        (
            source.vendor != key.vendor,
            source.architecture != key.architecture,
            source.volunteers < 2,
            units_apart,
            source.slug.clone(),
        )
    });
    own.extend(others.into_iter().take(SIMILAR_MODELS));
    own
}
