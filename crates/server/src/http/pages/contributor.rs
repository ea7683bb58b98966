//! What one volunteer has given, and the list of them all.

use askama::Template;
use axum::extract::State;

use super::{
    Page, Segments,
    figures::display_name,
    lines::{Heading, Line, headings, lines},
    paging::{Paged, Pager},
    render,
};
use crate::{
    datasets::Query,
    http::{app::App, error::Error, extract::parse_id},
    store::{Contributor, Credited, EntryFilter, ImportedFile, List, Order, Stacks, Total},
};

#[derive(Template)]
#[template(path = "contributor.html")]
struct One {
    name: String,
    contributor: Contributor,
    headings: Vec<Heading>,
    /// The entries that they found.
    records: Paged<Line>,
    confirmed: Paged<Line>,
    winners: Paged<Credited>,
    files: Paged<ImportedFile>,
}

pub(super) async fn show(State(App { store, .. }): State<App>, Segments([id]): Segments<1>, query: Query) -> Page {
    let contributor = store.contributor(parse_id(&id)?).await?;
    let contributor = contributor.ok_or_else(|| Error::not_found(format!("there is no contributor {id}")))?;
    let (id, finals) = (contributor.id, Total::Exactly(contributor.finals));
    let [records, confirmed, winners, files] =
        ["records_page", "confirmed_page", "finals_page", "imports_page"].map(|name| Pager::new(&query, name));
    let (records, confirmed, winners, files) = (records?, confirmed?, winners?, files?);
    let found = EntryFilter { found_by: Some(id), stacks: Stacks::Each, ..EntryFilter::ANY };
    let agreed = EntryFilter { confirmed_by: Some(id), stacks: Stacks::Each, ..EntryFilter::ANY };
    render(One {
        name: display_name(&id, &contributor.name),
        headings: headings(("Device and problem", Order::Name), None),
        records: records.paged(lines(&store, store.entries(&found, records.span()).await?).await?)?,
        confirmed: confirmed.paged(lines(&store, store.entries(&agreed, confirmed.span()).await?).await?)?,
        winners: winners.paged(List { rows: store.winners_of(id, winners.span()).await?, total: finals })?,
        files: files.paged(store.files_of(id, files.span()).await?)?,
        contributor,
    })
}

#[derive(Template)]
#[template(path = "contributors.html")]
struct Everyone {
    query: Query,
    contributors: Paged<Contributor>,
}

pub(super) async fn list(State(App { store, .. }): State<App>, query: Query) -> Page {
    let pager = Pager::new(&query, "page")?;
    let contributors = pager.paged(store.contributors(&query.words()?, None, pager.span()).await?)?;
    render(Everyone { query: query.only(&["q"]), contributors })
}
