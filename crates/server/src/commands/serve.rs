//! `serve`: its settings, and the start of the site.

use std::{io, net::IpAddr, num::NonZeroU32, path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use clap::{Args, builder::BoolishValueParser};
use ipnet::IpNet;
use tokio::{net::TcpListener, sync::Semaphore};

use crate::{
    http::{self, App, Downloads, Listeners, LogFormat, Metrics, Rates},
    jobs::{selectors::keep_current, table_files::TableFiles, upkeep::look_after},
    postgres::Database,
    store::Store,
};

#[derive(Args)]
pub(crate) struct Options {
    /// The address and port to listen on
    #[arg(long, env = "GEMMCROWD_LISTEN", default_value = "127.0.0.1:8080")]
    listen: String,
    /// Where to serve /metrics for Prometheus, such as 127.0.0.1:9090 [default: nowhere]
    #[arg(long, env = "GEMMCROWD_METRICS_LISTEN", value_name = "ADDRESS")]
    metrics_listen: Option<String>,
    /// The address that volunteers use, if a proxy stands in front [default: as each request names it]
    #[arg(long, env = "GEMMCROWD_PUBLIC_URL", value_name = "URL")]
    public_url: Option<String>,
    /// Ask volunteers for an email, for `draw`
    #[arg(long, env = "GEMMCROWD_PRIZE_DRAW", value_parser = BoolishValueParser::new())]
    prize_draw: bool,
    /// How to reach you, for the About page
    #[arg(long, env = "GEMMCROWD_CONTACT", value_name = "TEXT")]
    contact: Option<String>,
    /// A folder of clients for the Join page, with linux, macos, windows or android in their names; /use also lists its wheels and snapshots [default: the client beside this program]
    #[arg(long, env = "GEMMCROWD_DOWNLOADS", value_name = "DIR")]
    downloads: Option<PathBuf>,
    /// The git repository from which volunteers can build the client
    #[arg(long, env = "GEMMCROWD_SOURCE_URL", value_name = "URL")]
    source_url: Option<String>,
    /// Give out no more tokens; those who have one go on
    #[arg(long, env = "GEMMCROWD_CLOSE_REGISTRATION", value_parser = BoolishValueParser::new())]
    close_registration: bool,
    /// For each token, and for each address without one
    #[arg(long, env = "GEMMCROWD_REQUESTS_PER_MINUTE", default_value = "600", value_name = "N")]
    requests_per_minute: NonZeroU32,
    /// For each address
    #[arg(long, env = "GEMMCROWD_REGISTRATIONS_PER_HOUR", default_value = "300", value_name = "N")]
    registrations_per_hour: NonZeroU32,
    /// CSV files that may be on their way at one time
    #[arg(long, env = "GEMMCROWD_EXPORTS_AT_ONCE", default_value_t = 4, value_name = "N")]
    exports_at_once: u16,
    /// Addresses or networks whose X-Forwarded-For is believed
    #[arg(long, env = "GEMMCROWD_TRUSTED_PROXY", value_delimiter = ',', value_parser = network, value_name = "ADDRESS,..")]
    trusted_proxy: Vec<IpNet>,
    /// How long a client may take over a request's head, or pause while it sends or receives
    #[arg(long, env = "GEMMCROWD_CLIENT_TIMEOUT", default_value = "15", value_name = "SECONDS")]
    client_timeout: NonZeroU32,
    /// [default: text on a terminal, else json]
    #[arg(long, env = "GEMMCROWD_LOG_FORMAT")]
    log_format: Option<LogFormat>,
}

fn network(text: &str) -> Result<IpNet, &'static str> {
    let single = text.trim().parse::<IpAddr>().map(IpNet::from);
    single
        .or_else(|_| text.trim().parse())
        .map_err(|_| "write an address or a network, such as 127.0.0.1 or 10.0.0.0/8")
}

async fn listen(address: &str, flag: &str) -> Result<TcpListener> {
    match TcpListener::bind(address).await {
        Err(error) if error.kind() == io::ErrorKind::AddrInUse => {
            anyhow::bail!("{address} is busy: stop what listens there, or choose another port with {flag}")
        }
        bound => bound.with_context(|| format!("cannot listen on {address} (write {flag} like 127.0.0.1:8080)")),
    }
}

impl Options {
    pub(crate) async fn bind(&self) -> Result<Listeners> {
        if let Some(folder) = &self.downloads {
            anyhow::ensure!(folder.is_dir(), "--downloads {} is not a folder", folder.display());
        }
        let metrics = match &self.metrics_listen {
            Some(address) => Some(listen(address, "--metrics-listen").await?),
            None => None,
        };
        Ok(Listeners { site: listen(&self.listen, "--listen").await?, metrics })
    }

    pub(crate) async fn serve(&self, listeners: Listeners, store: Store, database: Arc<Database>) -> Result<()> {
        LogFormat::start_logging(self.log_format);
        let public_url =
            self.public_url.as_deref().map(|url| url.trim_end_matches('/').to_owned()).filter(|url| !url.is_empty());
        let tables = Arc::new(TableFiles::new().context("cannot make a temporary folder for the crowd table")?);
        let app = App {
            tables: tables.clone(),
            store: store.clone(),
            public_url,
            prize_draw: self.prize_draw,
            contact: self.contact.clone().filter(|text| !text.is_empty()),
            downloads: Downloads::new(self.downloads.clone()),
            source_url: self.source_url.clone(),
            exports: Arc::new(Semaphore::new(self.exports_at_once.into())),
            is_registration_open: !self.close_registration,
            rates: Arc::new(Rates::new(
                self.requests_per_minute,
                self.registrations_per_hour,
                self.trusted_proxy.clone(),
            )),
            metrics: Arc::new(Metrics::new()),
        };
        tokio::select! {
            served = http::serve(listeners, app, Duration::from_secs(self.client_timeout.get().into())) => served,
            never = keep_current(store.clone(), tables) => match never {},
            never = look_after(store, database) => match never {},
        }
    }
}
