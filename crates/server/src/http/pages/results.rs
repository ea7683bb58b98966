//! Every measurement, as it arrived.

use askama::Template;
use axum::extract::State;

use super::{
    Page,
    controls::{Filter, carried},
    paging::{CursorPager, Paged},
    render,
};
use crate::{
    datasets::{Dataset, Query, Results},
    http::app::App,
    store::{Credited, DeviceSummary, ResultFilter, Span},
};

/// The list of devices has the rest.
const MODELS_SEARCHED: u32 = 20;

#[derive(Template)]
#[template(path = "results.html")]
struct Latest {
    query: Query,
    /// For the same rows as CSV or JSON.
    data_query: Query,
    filters: Vec<Filter>,
    carried: Vec<(String, String)>,
    results: Paged<Credited>,
    /// The models that were searched for and have imports, which are not among the results.
    with_imports: Vec<DeviceSummary>,
}

pub(super) async fn show(State(App { store, .. }): State<App>, query: Query) -> Page {
    // The form's Precision then shows the problem's, and can change it.
    let query = query.with_problem_spelt_out()?;
    let pager = CursorPager::new(&query)?;
    let filter = ResultFilter { before: pager.before(), ..query.result_filter(&store).await? };
    let results = pager.paged(store.results(&filter, pager.span()).await?, |credited| credited.position)?;
    let mut with_imports = Vec::new();
    if filter.device.model.is_some() || !filter.device.words.is_empty() {
        with_imports = store.devices(&filter.device, true, None, Span::first(MODELS_SEARCHED)).await?.rows;
        with_imports.retain(|device| device.imports > 0);
    }
    let filters =
        [Filter::precision(), Filter::family(), Filter::purpose(), Filter::status()].map(|it| it.including(&query));
    render(Latest {
        carried: carried(&query, &Results::parameters(), &["q"], &filters),
        filters: filters.into(),
        data_query: query.only(&Results::parameters()),
        results,
        with_imports,
        query,
    })
}
