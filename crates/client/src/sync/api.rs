//! The server, as the client calls it.

mod answers;

use std::{cell::Cell, time::Duration};

pub(crate) use answers::{Refusal, Unavailable, UnknownToken};
use anyhow::{Context, Result};
use gemmcrowd_core::{
    DeviceRecord, Evidence, ModelKey, Problem, Reported,
    import::Import,
    limits,
    protocol::{
        Advice, Assignment, AssignmentRequest, Batch, Best, MachineSummary, NoWork, PROTOCOL_HEADER, PROTOCOL_VERSION,
        Profile, PublishedResult, Receipt, Receipts, Registered, Registration, Site, UNSTATED_PROTOCOL, Volunteer,
        check_protocol,
    },
};
use gemmcrowd_kernels::{Origin, Table};
use reqwest::{
    Method, StatusCode, Url,
    blocking::{Client, RequestBuilder},
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;
use uuid::Uuid;

use super::backoff::Backoff;
use crate::{
    home::{Home, read_if_present, write_atomically},
    interrupt::Stop,
    terminal::note,
    usage::Usage,
};

pub(crate) struct Api {
    /// Without a final slash.
    pub address: String,
    client: Client,
    attempts: u32,
    has_answered: Cell<bool>,
}

/// The body of one upload.
#[derive(Serialize)]
#[serde(untagged)]
pub(crate) enum Upload {
    Batch(Box<Batch>),
    Import {
        /// The whole import's.
        #[serde(skip)]
        id: Uuid,
        #[serde(flatten)]
        part: Import,
    },
}

/// A model, as the server lists it.
#[derive(Deserialize)]
struct ListedModel {
    name: String,
    vendor: String,
    architecture: Option<String>,
    compute_units: Option<u32>,
}

/// The device that a question is about.
#[derive(Clone, Copy)]
pub(crate) enum Subject<'a> {
    Here(&'a DeviceRecord),
    Slug(&'a str),
}

impl Api {
    /// The most that a command with nothing else to do waits between attempts.
    pub(crate) const LONGEST_PAUSE: Duration = Duration::from_secs(70);

    pub(crate) fn new(address: &str) -> Result<Self> {
        let address = normal_address(address)?;
        // It fails only if a provider is installed already.
        #[allow(deprecated, reason = "ring cross-builds with a plain C compiler, which the other provider does not")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let client = Client::builder()
            .user_agent(concat!("gemmcrowd/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(Duration::from_secs(10))
            // A redirect would lose the token, or lead a request to an address that the volunteer never chose.
            .redirect(reqwest::redirect::Policy::none());
        // Android gives its certificates to Java programs only.
        #[cfg(target_os = "android")]
        let client = client.tls_certs_only(
            webpki_root_certs::TLS_SERVER_ROOT_CERTS.iter().flat_map(|der| reqwest::Certificate::from_der(der)),
        );
        Ok(Self { address, client: client.build()?, attempts: 1, has_answered: Cell::new(false) })
    }

    /// Tries each request several times.
    pub(crate) fn with_retries(self) -> Self {
        Self { attempts: 4, ..self }
    }

    /// The server that was named, or else the remembered one.
    pub(crate) fn if_set(named: Option<&str>, home: &Home) -> Result<Option<Self>> {
        let remembered = || read_if_present(&home.remembered_server());
        named
            .map_or_else(remembered, |address| Ok(Some(address.to_owned())))?
            .map(|address| Self::new(&address))
            .transpose()
    }

    pub(crate) fn required(named: Option<&str>, home: &Home) -> Result<Self> {
        Ok(Self::if_set(named, home)?.ok_or_else(|| {
            Usage::of("no server is set: pass --server URL, which is remembered once you have joined")
        })?)
    }

    /// Tests the server, and that it speaks our protocol. This sends nothing about the user or the device.
    pub(crate) fn site(&self) -> Result<Site> {
        let site: Value = self.send(self.request(Method::GET, "site").timeout(Duration::from_secs(15)))?;
        // A server of another protocol may lack any other key.
        if let Some(release) = site["version"].as_str() {
            let protocol = site["protocol"].as_u64().map_or(UNSTATED_PROTOCOL, |version| version as u32);
            check_protocol(PROTOCOL_VERSION, protocol, release)?;
        }
        serde_json::from_value(site)
            .with_context(|| format!("{} does not answer like a gemmcrowd server", self.address))
    }

    /// Makes it the server of commands that name none.
    pub(super) fn remember(&self, home: &Home) -> Result<()> {
        let before = read_if_present(&home.remembered_server())?;
        if before.as_ref() != Some(&self.address) {
            write_atomically(&home.remembered_server(), self.address.as_bytes())?;
            before.inspect(|before| note(format!("{} is remembered now, in place of {before}.", self.address)));
        }
        Ok(())
    }

    pub(crate) fn table(&self, evidence: Option<Evidence>) -> Result<Table> {
        let request = self.request(Method::GET, "table").query(&[("evidence", evidence)]);
        self.send_for_up_to(Table::MOST_BYTES, request.timeout(Duration::from_secs(300)))
    }

    pub(crate) fn register(&self, registration: &Registration) -> Result<Registered> {
        self.send(self.request(Method::POST, "volunteers").json(registration))
    }

    /// `None` if the token was revoked.
    pub(super) fn rejoin(&self, token: &str, consent_version: u32) -> Result<Option<Volunteer>> {
        let registration = Registration { consent_version, profile: Profile::default() };
        match self.send(self.request(Method::PUT, "volunteers/me").bearer_auth(token).json(&registration)) {
            Err(error) if error.downcast_ref().is_some_and(|Refusal { status, .. }| *status == StatusCode::GONE) => {
                Ok(None)
            }
            answer => answer.map(Some),
        }
    }

    pub(super) fn receipts(&self, token: &str, position: u32) -> Result<Vec<Uuid>> {
        let request = self.request(Method::GET, "volunteers/me/receipts").query(&[("position", position)]);
        self.send(request.bearer_auth(token)).map(|Receipts { receipts }| receipts)
    }

    pub(crate) fn volunteer(&self, token: &str) -> Result<Volunteer> {
        self.send(self.request(Method::GET, "volunteers/me").bearer_auth(token))
    }

    pub(crate) fn change_profile(&self, token: &str, profile: &Profile) -> Result<Volunteer> {
        self.send(self.request(Method::PATCH, "volunteers/me").bearer_auth(token).json(profile))
    }

    pub(crate) fn forget(&self, token: &str, results: bool) -> Result<()> {
        self.send(self.request(Method::DELETE, &format!("volunteers/me?results={results}")).bearer_auth(token))
    }

    pub(crate) fn assignment(&self, token: &str, request: &AssignmentRequest) -> Result<Result<Assignment, NoWork>> {
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Answer {
            Work(Box<Assignment>),
            None(Option<NoWork>),
        }
        Ok(match self.send(self.request(Method::POST, "assignments").bearer_auth(token).json(request))? {
            Answer::Work(assignment) => Ok(*assignment),
            Answer::None(reason) => Err(reason.unwrap_or(NoWork::Finished)),
        })
    }

    /// `None` if the site has no final of it, or does not answer at once: a summary is not worth a wait.
    pub(crate) fn machine(&self, id: Uuid) -> Option<MachineSummary> {
        let request = self.request(Method::GET, &format!("machines/{id}")).timeout(Duration::from_secs(5));
        answers::exchange(&self.address, request, limits::BODY_BYTES as u64).ok()
    }

    pub(crate) fn machine_page(&self, id: Uuid) -> String {
        format!("{}/machines/{id}", self.address)
    }

    pub(crate) fn advice(&self, device: &DeviceRecord, problem: &Problem, family: Option<&str>) -> Result<Advice> {
        // The hash of a researcher's kernel leaves this computer only when they ask for that.
        let family = family.filter(|family| Origin::of(family) != Origin::Own);
        self.send(self.about("hints", Subject::Here(device), problem).query(&[("family", family)]))
    }

    pub(crate) fn best(&self, device: Subject, problem: &Problem, family: Option<&str>) -> Result<Best> {
        self.send(self.about("best", device, problem).query(&[("family", family)]))
    }

    fn about(&self, route: &str, device: Subject, problem: &Problem) -> RequestBuilder {
        let request = self.request(Method::GET, route).query(&problem.named_fields());
        match device {
            Subject::Here(device) => request
                .query(&[
                    ("name", device.name.clone()),
                    ("vendor", device.vendor.clone()),
                    ("type", device.kind.to_string()),
                    ("architecture", device.chip().unwrap_or_default()),
                    ("compute_units", device.compute_units.to_string()),
                ])
                .query(&[("stack", device.stack())]),
            Subject::Slug(slug) => request.query(&[("device", slug)]),
        }
    }

    pub(crate) fn upload(&self, token: &str, upload: &Upload) -> Result<Receipt> {
        let route = match upload {
            Upload::Batch(_) => format!("batches/{}", Uuid::new_v4()),
            Upload::Import { id, .. } => format!("imports/{id}"),
        };
        self.send(self.request(Method::PUT, &route).bearer_auth(token).json(upload))
    }

    pub(crate) fn result(&self, id: Uuid) -> Result<PublishedResult> {
        self.send(self.request(Method::GET, &format!("results/{id}")))
    }

    pub(crate) fn model(&self, slug: &str) -> Result<Option<ModelKey>> {
        #[derive(Deserialize)]
        struct Listing {
            devices: Vec<ListedModel>,
        }
        let listing: Listing = self.send(self.request(Method::GET, "devices").query(&[("device", slug)]))?;
        Ok(listing.devices.into_iter().next().map(|ListedModel { name, vendor, architecture, compute_units }| {
            let named = ModelKey::new(Reported { vendor: &vendor, name: &name, ..Reported::default() });
            ModelKey { architecture, compute_units, ..named }
        }))
    }

    /// The time-out is set here, where it covers the whole answer and not each read of it.
    fn request(&self, method: Method, route: &str) -> RequestBuilder {
        let request = self.client.request(method, format!("{}/api/v1/{route}", self.address));
        request.header(PROTOCOL_HEADER, PROTOCOL_VERSION).timeout(Duration::from_secs(30))
    }

    fn send<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T> {
        self.send_for_up_to(limits::BODY_BYTES as u64, request)
    }

    fn send_for_up_to<T: DeserializeOwned>(&self, most_bytes: u64, request: RequestBuilder) -> Result<T> {
        let mut backoff = Backoff::new();
        for attempt in 1.. {
            // Only a request that cannot be built cannot be copied, and sending it tells why.
            let Some(copy) = request.try_clone() else { return answers::exchange(&self.address, request, most_bytes) };
            let result = answers::exchange(&self.address, copy, most_bytes);
            let Some(failure) = result.as_ref().err().and_then(|error| error.downcast_ref::<Unavailable>()) else {
                self.has_answered.set(true);
                return result;
            };
            let wait = backoff.after_failure(failure.retry_after);
            // An address that has never answered is more likely mistyped than busy.
            let is_worth_it = self.has_answered.get() || failure.retry_after.is_some();
            if attempt == self.attempts || wait > Self::LONGEST_PAUSE || !is_worth_it {
                return result;
            }
            note(format!("Trying again in {:.0} s: {failure}.", wait.as_secs_f64().ceil()));
            Stop::default().sleep(wait)?;
        }
        unreachable!("the last attempt returns")
    }
}

/// Without a final slash.
pub(super) fn normal_address(address: &str) -> Result<String, Usage> {
    let url = Url::parse(address.trim())
        .ok()
        .filter(|url| ["http", "https"].contains(&url.scheme()) && url.query().is_none() && url.fragment().is_none());
    let url = url.ok_or_else(|| {
        Usage(format!("{address:?} is no server address: write it like https://example.org or http://127.0.0.1:8080"))
    })?;
    // People paste the address of the page that invited them.
    Ok(url.as_str().trim_end_matches('/').trim_end_matches("/join").to_owned())
}
