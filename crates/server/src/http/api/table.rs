//! The crowd table.

use axum::{extract::State, response::Response};
use futures_util::{StreamExt, stream};
use gemmcrowd_core::Evidence;
use gemmcrowd_kernels::Table;

use super::data::{download, export_permit, holding};
use crate::{
    datasets::Query,
    http::{
        app::App,
        error::{ErrorResponses, Result},
    },
    jobs::selectors::table_model,
    store::{self, Store},
};

pub(super) const PARAMETERS: [&str; 1] = ["evidence"];

/// Every model's selectors in one file, which an application ships and names in GEMMCROWD_TABLE.
#[utoipa::path(get, path = "/api/v1/table", responses((status = 200, body = Object), ErrorResponses))]
pub(super) async fn table(State(App { store, exports, .. }): State<App>, query: Query) -> Result<Response> {
    query.check_names(PARAMETERS)?;
    let evidence = query.get("evidence")?.unwrap_or(Evidence::Single);
    let permit = export_permit(exports)?;
    // Once the answer has begun, a database that is down could not be named.
    store.ping().await?;

    // It goes a model at a time, so that memory stays level.
    let next_model = move |(store, after): (Store, Option<i64>)| async move {
        let Some((id, model)) = table_model(&store, after.unwrap_or(0), evidence).await? else { return Ok(None) };
        let separator = if after.is_some() { ",\n" } else { "\n" };
        let json = serde_json::to_string(&model).expect("a model is plain data");
        store::Result::Ok(Some(((separator.to_owned() + &json).into_bytes(), (store, Some(id)))))
    };
    let start = format!(r#"{{"format":{},"models":["#, Table::FORMAT).into_bytes();
    let models = stream::try_unfold((store, None), next_model);
    let chunks = stream::iter([Ok(start)]).chain(models).chain(stream::iter([Ok(b"\n]}\n".to_vec())]));
    Ok(download("gemmcrowd-table.json", "application/json", holding(permit, chunks)))
}
