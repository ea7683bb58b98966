//! Looking after the database while a server runs.

use std::{convert::Infallible, sync::Arc, time::Duration};

use crate::{postgres::Database, store::Store};

/// Finishes the erasures that broke off, and starts a private Postgres again whenever it has died.
pub(crate) async fn look_after(store: Store, database: Arc<Database>) -> Infallible {
    const PAUSE: Duration = Duration::from_secs(2);
    let mut may_have_erasures = true;
    loop {
        if may_have_erasures {
            may_have_erasures = store.finish_erasures().await.is_err();
        }
        tokio::time::sleep(PAUSE).await;
        if store.ping().await.is_err() {
            may_have_erasures = true;
            let database = database.clone();
            if let Ok(Err(error)) = tokio::task::spawn_blocking(move || database.revive()).await {
                tracing::error!("Postgres cannot be started again: {error:#}");
            }
        }
    }
}
