//! The HTTP service.

use std::{io, path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use axum::{
    Router,
    extract::DefaultBodyLimit,
    http::{HeaderValue, StatusCode, header},
};
use clap::Args;
use gemmcrowd_core::limits;
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
    sync::Semaphore,
};
use tower_http::{decompression::RequestDecompressionLayer, set_header::SetResponseHeaderLayer, timeout::TimeoutLayer};
use tracing_subscriber::EnvFilter;

use crate::{api, pages, store::Store};

const POLICY: &str =
    "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";
const EXPORTS_AT_ONCE: usize = 4;
const REQUEST_DEADLINE: Duration = Duration::from_secs(60);

#[derive(Args)]
pub(crate) struct Options {
    /// The address and port to listen on
    #[arg(long, env = "GEMMCROWD_LISTEN", default_value = "127.0.0.1:8080")]
    listen: String,
    /// The address that volunteers use, if a proxy stands in front [default: as each request names it]
    #[arg(long, env = "GEMMCROWD_PUBLIC_URL", value_name = "URL")]
    public_url: Option<String>,
    /// Ask volunteers for an email, for `draw`
    #[arg(long, env = "GEMMCROWD_PRIZE_DRAW")]
    prize_draw: bool,
    /// How to reach you, for the About page
    #[arg(long, env = "GEMMCROWD_CONTACT", value_name = "TEXT")]
    contact: Option<String>,
    /// A folder of clients for the Join page, with linux, macos, windows or android in their names
    #[arg(long, env = "GEMMCROWD_DOWNLOADS", value_name = "DIR")]
    downloads: Option<PathBuf>,
    /// The git repository from which volunteers can build the client
    #[arg(long, env = "GEMMCROWD_SOURCE_URL", value_name = "URL")]
    source_url: Option<String>,
}

#[derive(Clone)]
pub(crate) struct App {
    pub store: Store,
    pub public_url: Option<String>,
    pub prize_draw: bool,
    pub contact: Option<String>,
    pub downloads: Option<PathBuf>,
    pub source_url: Option<String>,
    /// One for each CSV file that is being sent.
    pub exports: Arc<Semaphore>,
}

impl Options {
    pub(crate) async fn bind(&self) -> Result<TcpListener> {
        if let Some(folder) = &self.downloads {
            anyhow::ensure!(folder.is_dir(), "--downloads {} is not a folder", folder.display());
        }
        let address = &self.listen;
        match TcpListener::bind(address).await {
            Err(error) if error.kind() == io::ErrorKind::AddrInUse => {
                anyhow::bail!("{address} is busy: stop what listens there, or choose another port with --listen")
            }
            bound => bound.with_context(|| format!("cannot listen on {address} (write --listen like 127.0.0.1:8080)")),
        }
    }
}

pub(crate) async fn serve(listener: TcpListener, store: Store, options: &Options) -> Result<()> {
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new("info,sqlx=warn"));
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(io::stderr)
        .with_ansi(io::IsTerminal::is_terminal(&io::stderr()))
        .init();

    let public_url =
        options.public_url.as_deref().map(|url| url.trim_end_matches('/').to_owned()).filter(|url| !url.is_empty());
    let app = App {
        store,
        public_url,
        prize_draw: options.prize_draw,
        contact: options.contact.clone().filter(|text| !text.is_empty()),
        downloads: options.downloads.clone(),
        source_url: options.source_url.clone(),
        exports: Arc::new(Semaphore::new(EXPORTS_AT_ONCE)),
    };
    let always = |name, value| SetResponseHeaderLayer::overriding(name, HeaderValue::from_static(value));
    let router = Router::new()
        .merge(pages::routes(&app))
        .merge(api::routes())
        .layer(DefaultBodyLimit::max(limits::BODY_BYTES))
        .layer(RequestDecompressionLayer::new())
        .layer(TimeoutLayer::with_status_code(StatusCode::REQUEST_TIMEOUT, REQUEST_DEADLINE))
        .layer(always(header::CONTENT_SECURITY_POLICY, POLICY))
        .layer(always(header::X_CONTENT_TYPE_OPTIONS, "nosniff"))
        .with_state(app);

    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let stopped = async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    };
    println!("Listening on http://{}", listener.local_addr()?);
    Ok(axum::serve(listener, router).with_graceful_shutdown(stopped).await?)
}
