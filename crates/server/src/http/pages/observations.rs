//! Every observation, as it arrived, with the id by which it can be withdrawn.

use askama::Template;
use axum::extract::State;
use gemmcrowd_core::{observation::Finding, statistics::format_rate};

use super::{
    Page,
    controls::{Filter, carried},
    figures::{self, four_digits},
    paging::{CursorPager, Paged},
    render,
};
use crate::{
    datasets::{Dataset, Observations, Query},
    http::app::App,
    store::{ObservationFilter, PublishedObservation},
};

#[derive(Template)]
#[template(path = "observations.html")]
struct Latest {
    query: Query,
    /// For the same rows as CSV or JSON.
    data_query: Query,
    kind: Filter,
    carried: Vec<(String, String)>,
    observations: Paged<PublishedObservation>,
}

impl Latest {
    /// Only those fields of its problem that count for its kind.
    fn subject(&self, PublishedObservation { problem, finding, .. }: &PublishedObservation) -> String {
        match finding {
            Finding::Peak(_) => problem.precision.description().to_owned(),
            Finding::Survey(_) => format!("{} {}", figures::routine(problem.precision), problem.trans),
            _ => figures::problem(problem),
        }
    }

    fn in_words(&self, finding: &Finding) -> String {
        let ms = |time_ms: f64| format!("{} ms", four_digits(time_ms));
        match finding {
            Finding::Survey(survey) => figures::count(survey.shapes.len(), "shape"),
            Finding::Transfer(it) => match it.time_ms {
                Some(time_ms) => format!("{}, the final's winner {}", ms(time_ms), ms(it.winner_ms)),
                None => it.failure.map_or("failed", |kind| kind.as_str()).replace('_', " "),
            },
            Finding::Library(it) => format!("{} {}, ours {}", it.library.title(), ms(it.time_ms), ms(it.winner_ms)),
            Finding::Peak(peak) => format!("{} GFLOP/s, {} GB/s", format_rate(peak.gflops), format_rate(peak.gbs)),
            Finding::Energy(it) => format!("{} mJ in {}", four_digits(1e3 * it.joules), ms(it.time_ms)),
        }
    }
}

pub(super) async fn show(State(App { store, .. }): State<App>, query: Query) -> Page {
    let pager = CursorPager::new(&query)?;
    let filter = ObservationFilter { before: pager.before(), ..Observations::new(&query, &store).await?.0 };
    let observations = pager.paged(store.observations(&filter, pager.span()).await?, |row| row.position)?;
    let parameters = Observations::parameters();
    render(Latest {
        data_query: query.only(&parameters),
        kind: Filter::finding(),
        carried: carried(&query, &parameters, &["kind"], &[]),
        observations,
        query,
    })
}
