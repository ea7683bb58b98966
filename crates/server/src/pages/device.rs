use askama::Template;
use axum::{
    extract::{Path, State},
    response::{IntoResponse, Redirect},
};
use gemmcrowd_core::DeviceRecord;

use super::{Page, figures::Line, render};
use crate::{
    app::App,
    error::Error,
    store::{EntryFilter, Model},
};

const MOST_PROBLEMS: u32 = 500;

#[derive(Template)]
#[template(path = "device.html")]
struct DevicePage {
    model: Model,
    properties: Vec<(&'static str, String)>,
    lines: Vec<Line>,
    drivers: Vec<(DeviceRecord, i64)>,
}

pub(super) async fn show(State(App { store, .. }): State<App>, Path(slug): Path<String>) -> Page {
    let model =
        store.public_model(&slug).await?.ok_or_else(|| Error::not_found(format!("there is no device {slug:?}")))?;
    if model.slug != slug {
        // Not permanent, as a merge can be undone.
        return Ok(Redirect::temporary(&format!("/devices/{}", model.slug)).into_response());
    }
    let mut entries = store.entries(&EntryFilter::of_model(model.id), None, 0, MOST_PROBLEMS).await?;
    entries.sort_by_key(|entry| entry.problem);
    let drivers: Vec<_> =
        store.records_of(model.id).await?.into_iter().map(|(record, machines)| (record.0, machines)).collect();
    let properties = drivers.first().map(|(record, _)| properties(record)).unwrap_or_default();
    render(DevicePage { model, properties, lines: Line::all(&entries), drivers })
}

fn properties(record: &DeviceRecord) -> Vec<(&'static str, String)> {
    vec![
        ("Clock", format!("{} MHz", record.clock_mhz)),
        ("Memory", format!("{:.1} GiB", record.memory_bytes as f64 / f64::from(1 << 30))),
        ("Local memory", format!("{} KiB", record.local_memory_bytes >> 10)),
        ("Largest work-group", record.max_work_group_size.to_string()),
        record.wave_width.map_or(("Vector width", format!("{} floats", record.vector_width)), |width| {
            ("Wave width", width.to_string())
        }),
        ("Double precision", if record.double_precision { "yes" } else { "no" }.to_owned()),
        ("Version", record.opencl_version.split(' ').take(2).collect::<Vec<_>>().join(" ")),
    ]
}
