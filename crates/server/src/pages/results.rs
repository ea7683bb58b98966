use askama::Template;
use axum::extract::State;

use super::{Page, ROWS, controls::Filter, render};
use crate::{app::App, query::Query, store::Credited, tables::Results};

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
    let linked =
        ["device", "problem", "size", "m", "n", "k", "trans", "vendor", "type", "driver", "contributor", "campaign"];
    render(Latest {
        filters: vec![Filter::precision(), Filter::family(), Filter::purpose(), Filter::status()],
        linked: linked.into_iter().filter(|name| !query.text(name).is_empty()).collect(),
        next: results.last().filter(|_| has_more).map(|last| query.with("cursor", last.position)),
        data_query: query.for_table::<Results>().to_string(),
        results,
        query,
    })
}
