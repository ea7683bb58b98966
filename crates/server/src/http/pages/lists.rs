//! Every model, and every problem.

use askama::Template;
use axum::extract::State;
use gemmcrowd_core::Stack;

use super::{
    Page,
    controls::{Filter, carried},
    paging::{Paged, Pager},
    render,
};
use crate::{
    datasets::{self, Dataset, Query},
    http::app::App,
    store::{DeviceSummary, Model, RankedProblem},
};

#[derive(Template)]
#[template(path = "devices.html")]
struct Devices {
    query: Query,
    data_query: Query,
    filters: Vec<Filter>,
    carried: Vec<(String, String)>,
    /// The model for which the reader seeks another to compare.
    partner: Option<Model>,
    devices: Paged<DeviceSummary>,
}

impl Devices {
    fn stacks_of(&self, device: &DeviceSummary) -> String {
        device.stacks.iter().filter_map(|name| name.parse().ok()).map(Stack::title).collect::<Vec<_>>().join(", ")
    }
}

pub(super) async fn devices(State(App { store, .. }): State<App>, query: Query) -> Page {
    let pager = Pager::new(&query, "page")?;
    let devices = pager.paged(store.devices(&query.device_filter(&store).await?, true, None, pager.span()).await?)?;
    let filters = [Filter::vendor(), Filter::kind()].map(|filter| filter.including(&query));
    render(Devices {
        data_query: query.only(&datasets::Devices::parameters()),
        carried: carried(&query, &["device", "a"], &[], &filters),
        filters: filters.into(),
        partner: query.model("a", &store).await?,
        devices,
        query,
    })
}

#[derive(Template)]
#[template(path = "problems.html")]
struct Problems {
    problems: Paged<RankedProblem>,
}

pub(super) async fn problems(State(App { store, .. }): State<App>, query: Query) -> Page {
    let pager = Pager::new(&query, "page")?;
    render(Problems { problems: pager.paged(store.ranked_problems(pager.span()).await?)? })
}
