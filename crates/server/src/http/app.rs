//! What every handler shares.

use std::sync::Arc;

use tokio::sync::Semaphore;

use super::{downloads::Downloads, metrics::Metrics, rates::Rates};
use crate::{jobs::table_files::TableFiles, store::Store};

#[derive(Clone)]
pub(crate) struct App {
    pub store: Store,
    pub public_url: Option<String>,
    pub prize_draw: bool,
    pub contact: Option<String>,
    pub downloads: Downloads,
    pub tables: Arc<TableFiles>,
    pub source_url: Option<String>,
    /// One for each CSV file that is being sent.
    pub exports: Arc<Semaphore>,
    pub is_registration_open: bool,
    pub rates: Arc<Rates>,
    pub metrics: Arc<Metrics>,
}
