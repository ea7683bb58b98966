//! What the crowd can tell a search: the entry, claims to check, and hints.

use gemmcrowd_core::{Config, ModelKey, Problem, limits, protocol::Advice};
use gemmcrowd_kernels::{CLBLAST, Origin};
use gemmcrowd_search::{HintSource, choose_hints};
use uuid::Uuid;

use crate::{
    rules::ranking::Standing,
    store::{Entry, EntryFilter, Result, Source, Store},
};

/// Sources besides the model's own results for the problem.
const NEARBY_PROBLEMS: usize = 2;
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
    if let Some(model) = asker.model
        && let Some(mut entry) = store
            .entries(
                &EntryFilter { family: family.cloned(), ..EntryFilter::of_model(model) }.for_problem(problem),
                None,
                0,
                1,
            )
            .await?
            .pop()
    {
        if let Some((volunteer, seed)) = asker.volunteer.filter(|_| !entry.claims.is_empty()) {
            let timed_before = store.finalists_of(volunteer, model, problem).await?;
            entry.claims.retain(|claim| !timed_before.contains(&*claim.config));
            // The boldest claims are the likeliest lies, and must not keep the others waiting.
            fastrand::Rng::with_seed(seed.into()).shuffle(&mut entry.claims);
        }
        advice.incumbent = Some(Config::clone(&entry.standing.config));
        advice.claims =
            entry.claims.into_iter().take(limits::CLAIMS).map(|claim| Config::clone(&claim.config)).collect();
    }

    let (relevant, mut sources) = (most_relevant(store, asker, problem).await?, Vec::new());
    for (source, mut times_ms) in relevant.iter().zip(store.relative_times(&relevant).await?) {
        let same_model = Some(source.model_id) == asker.model && source.problem.0 == *problem;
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

/// A model's entry for a problem. Unless CLBlast is asked for, it is a kernel that can be taken away.
pub(crate) async fn offered_entry(
    store: &Store,
    model: i64,
    problem: &Problem,
    filter: &EntryFilter,
) -> Result<Option<Entry>> {
    let wanted = EntryFilter {
        family: filter.family.clone(),
        least_evidence: filter.least_evidence,
        ..EntryFilter::of_model(model)
    };
    let mut entry = store.entries(&wanted.for_problem(problem), None, 0, 1).await?.pop();
    if let Some(led) = entry.take_if(|entry| filter.family.is_none() && entry.standing.config.family == CLBLAST) {
        let is_fit = |leader: &&Standing| {
            Origin::of(&leader.config.family) == Origin::BuiltIn && leader.evidence >= filter.least_evidence
        };
        entry = led.leaders.iter().find(is_fit).map(|leader| Entry { standing: leader.clone(), ..led.clone() });
    }
    Ok(entry)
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
        let entry = offered_entry(store, source.model_id, &source.problem, filter).await?;
        if let Some(entry) = entry.filter(|entry| fits(&entry.standing.config)) {
            return Ok(Some(entry));
        }
    }
    Ok(None)
}

/// The model's own results, then its results for the nearest problems, then the most similar models'.
async fn most_relevant(store: &Store, asker: &Asker<'_>, problem: &Problem) -> Result<Vec<Source>> {
    let sources = store.hint_sources(asker.model, asker.key, asker.kind, problem).await?;
    let (mut own, others): (Vec<_>, Vec<_>) =
        sources.into_iter().partition(|source| Some(source.model_id) == asker.model);
    let distance = |source: &Source| {
        problem.size_distance(&source.problem) + if source.problem.trans == problem.trans { 0.0 } else { 1.0 }
    };
    own.retain(|source| distance(source) <= NEARBY);
    own.sort_by(|one, other| distance(one).total_cmp(&distance(other)).then(one.problem.0.cmp(&other.problem.0)));
    own.truncate(NEARBY_PROBLEMS + usize::from(own.first().is_some_and(|source| source.problem.0 == *problem)));
    own.extend(others);
    Ok(own)
}
