//! Every measurement, as it arrived.

use askama::Template;
use axum::extract::State;

use super::{
    Page,
    controls::{Filter, carried},
    paging::{Paged, Pager},
    render,
};
use crate::{
    datasets::{Dataset, Query, Results},
    http::app::App,
    store::Credited,
};

#[derive(Template)]
#[template(path = "results.html")]
struct Latest {
    query: Query,
    /// For the same rows as CSV or JSON.
    data_query: Query,
    filters: Vec<Filter>,
    carried: Vec<(String, String)>,
    results: Paged<Credited>,
}

pub(super) async fn show(State(App { store, .. }): State<App>, query: Query) -> Page {
    let pager = Pager::new(&query, "page")?;
    let results = pager.paged(store.results(&query.result_filter(&store).await?, pager.span()).await?)?;
    let filters =
        [Filter::precision(), Filter::family(), Filter::purpose(), Filter::status()].map(|it| it.including(&query));
    render(Latest {
        carried: carried(&query, &Results::parameters(), &["q"], &filters),
        filters: filters.into(),
        data_query: query.only(&Results::parameters()),
        results,
        query,
    })
}
