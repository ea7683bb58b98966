//! Four questions that observations answer. Each has a page with a plot, a table and its method.

pub(super) mod energy;
pub(super) mod libraries;
pub(super) mod roofline;
pub(super) mod transfers;

use super::{
    controls::carried,
    figures,
    paging::{Paged, Pager},
};
use crate::{
    datasets::{Published, Query},
    http::error::Result,
    store::{List, Model, Place, Span, Store, Total},
};

/// A device's own page leads to the others.
const OFFERED_MODELS: u32 = 300;

/// One model's rows of an answer, and the way to other models'.
struct OfModel<T> {
    /// `None` while no model has any.
    model: Option<Model>,
    /// Slugs and names.
    models: Vec<(String, String)>,
    models_left_out: i64,
    /// Some model has rows, so that none here is a matter of the filters.
    is_observed_anywhere: bool,
    query: Query,
    carried: Vec<(String, String)>,
    rows: Paged<T>,
    /// For the same rows as CSV or JSON.
    data_query: Query,
}

impl<T: Published> OfModel<T> {
    async fn read(store: &Store, query: &Query) -> Result<Self> {
        let mut offered = store.observed_models(T::KIND, "", Span::first(OFFERED_MODELS)).await?;
        let models_left_out = offered.total.count() - offered.rows.len() as i64;
        let is_observed_anywhere = !offered.rows.is_empty();
        let model = query.model("device", store).await?.or(offered.rows.first().cloned());
        offered.rows.extend(model.clone().filter(|model| offered.rows.iter().all(|other| other.id != model.id)));
        let query = query.setting("device", model.as_ref().map_or("", |model| &model.slug));
        let pager = Pager::new(&query, "page")?;
        let rows = match &model {
            Some(model) => store.findings(model, query.problem_if_named()?.as_ref(), pager.span()).await?,
            None => List { rows: Vec::new(), total: Total::Exactly(0) },
        };
        Ok(Self {
            model,
            models: offered.map(|model| (model.slug.clone(), model.full_title())).rows,
            models_left_out,
            is_observed_anywhere,
            carried: carried(&query, &["problem"], &[], &[]),
            rows: pager.paged(rows)?,
            data_query: query.only(&T::FILTERS.concat()),
            query,
        })
    }
}

pub(crate) fn stack_title(place: &Place) -> &str {
    figures::stack(&place.stack)
}

pub(crate) fn percent(share: impl std::borrow::Borrow<f64>) -> String {
    format!("{:.0}%", 100.0 * share.borrow())
}
