use askama::Template;
use axum::extract::State;

use super::{Page, ROWS, controls::Filter, render};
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
    data_query: String,
    filters: Vec<Filter>,
    /// Filters that a link set, and the form has no field for.
    linked: Vec<&'static str>,
    results: Vec<Credited>,
    next: Option<String>,
}

pub(super) async fn show(State(App { store, .. }): State<App>, query: Query) -> Page {
    let mut results = store.results(&query.result_filter(&store).await?, query.get("cursor")?, ROWS + 1).await?;
    let has_more = results.len() > ROWS as usize;
    results.truncate(ROWS as usize);
    let filters = vec![Filter::precision(), Filter::family(), Filter::purpose(), Filter::status()];
    let is_in_form = |name: &str| name == "q" || filters.iter().any(|filter| filter.name == name);
    let linked = Results::parameters().into_iter().filter(|name| !is_in_form(name) && !query.text(name).is_empty());
    render(Latest {
        linked: linked.collect(),
        filters,
        next: results.last().filter(|_| has_more).map(|last| query.with("cursor", last.position)),
        data_query: query.only(&Results::parameters()).to_string(),
        results,
        query,
    })
}
