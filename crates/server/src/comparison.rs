//! Two devices, or two drivers of one, side by side.

use std::collections::BTreeMap;

use gemmcrowd_core::Problem;

use crate::{
    error::Result,
    query::Query,
    ranking::Standing,
    store::{EntryFilter, Model, Store},
};

const MOST_PROBLEMS: u32 = 200;

#[derive(Clone)]
pub(crate) struct Side {
    pub model: Model,
    /// All drivers, if none is named.
    pub driver: Option<String>,
}

impl Side {
    /// From `a` and `driver_a`, and from `b` and `driver_b`.
    pub(crate) async fn both(query: &Query, store: &Store) -> Result<[Option<Self>; 2]> {
        let side = async |name: &str| -> Result<_> {
            let driver = query.get(&format!("driver_{name}"))?;
            Ok(query.model(name, store).await?.map(|model| Self { model, driver }))
        };
        Ok([side("a").await?, side("b").await?])
    }

    async fn best(&self, store: &Store) -> Result<Vec<(Problem, Standing)>> {
        if let Some(driver) = &self.driver {
            return Ok(store.best_under_driver(self.model.id, driver, MOST_PROBLEMS).await?);
        }
        let entries = store.entries(&EntryFilter::of_model(self.model.id), None, 0, MOST_PROBLEMS).await?;
        Ok(entries.into_iter().map(|entry| (entry.problem, entry.standing)).collect())
    }
}

/// Each side's best for every problem that either has.
pub(crate) async fn compare(store: &Store, sides: &[Side; 2]) -> Result<BTreeMap<Problem, [Option<Standing>; 2]>> {
    let mut problems = BTreeMap::<_, [_; 2]>::new();
    for (index, side) in sides.iter().enumerate() {
        for (problem, standing) in side.best(store).await? {
            problems.entry(problem).or_default()[index] = Some(standing);
        }
    }
    Ok(problems)
}

/// A's speed over B's.
pub(crate) fn ratio([a, b]: &[Option<Standing>; 2]) -> Option<f64> {
    Some(b.as_ref()?.time_ms.median / a.as_ref()?.time_ms.median)
}
