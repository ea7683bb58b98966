//! The server, as the client calls it.

mod answers;

use std::{
    cell::{Cell, OnceCell},
    time::Duration,
};

pub(crate) use answers::{Refusal, Unavailable, UnknownToken};
use anyhow::{Result, ensure};
use gemmcrowd_core::{
    DeviceRecord, Evidence, Kinds, ModelKey, Problem, Reported,
    import::Import,
    limits,
    protocol::{
        Advice, Assignment, AssignmentRequest, Batch, Best, FAMILIES_HEADER, Feature, KINDS_HEADER, Profile,
        PublishedResult, Receipt, Registered, Registration, Site, Volunteer,
    },
};
use gemmcrowd_kernels::{Catalog, Origin, Table};
use reqwest::{
    Method, StatusCode, Url,
    blocking::{Client, RequestBuilder},
};
use serde::{
    Deserialize, Serialize,
    de::{DeserializeOwned, IgnoredAny},
};
use uuid::Uuid;

use crate::{
    backoff::Backoff,
    home::{Home, read_if_present, write_atomically},
    interrupt::Stop,
    options::Usage,
    terminal::note,
};

pub(crate) struct Api {
    /// Without a final slash.
    pub address: String,
    client: Client,
    attempts: u32,
    has_answered: Cell<bool>,
    /// What it said when it was greeted.
    site: OnceCell<Site>,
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

impl Upload {
    /// Where the server shows that it has one of the results.
    pub(crate) fn route_of(&self, result: Uuid) -> Option<String> {
        match self {
            // An observation gives way to the machine's next one, so its absence shows nothing.
            Self::Batch(batch) if batch.measurements.is_empty() => None,
            Self::Batch(_) => Some(format!("results/{result}")),
            Self::Import { id, .. } => Some(format!("imports/{id}")),
        }
    }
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
        let url = Url::parse(address.trim()).ok().filter(|url| {
            ["http", "https"].contains(&url.scheme()) && url.query().is_none() && url.fragment().is_none()
        });
        let url = url.ok_or_else(|| {
            Usage(format!(
                "{address:?} is no server address: write it like https://example.org or http://127.0.0.1:8080"
            ))
        })?;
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
        // People paste the address of the page that invited them.
        let address = url.as_str().trim_end_matches('/').trim_end_matches("/join");
        Ok(Self {
            address: address.to_owned(),
            client: client.build()?,
            attempts: 1,
            has_answered: Cell::new(false),
            site: OnceCell::new(),
        })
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
        Ok(Self::if_set(named, home)?
            .ok_or_else(|| Usage::of("no server is set: pass --server URL once, and it is remembered"))?)
    }

    /// Tests the server, and remembers it if it answers.
    pub(crate) fn greet(&self, home: &Home) -> Result<Site> {
        let site: Site = self.send(self.request(Method::GET, "site").timeout(Duration::from_secs(15)))?;
        let before = read_if_present(&home.remembered_server())?;
        if before.as_ref() != Some(&self.address) {
            write_atomically(&home.remembered_server(), self.address.as_bytes())?;
            before.inspect(|before| note(format!("{} is remembered now, in place of {before}.", self.address)));
        }
        compare_versions(&self.address, &site.version).into_iter().for_each(note);
        Ok(self.site.get_or_init(|| site).clone())
    }

    pub(crate) fn has(&self, feature: Feature) -> bool {
        self.site.get().is_some_and(|site| site.has(feature))
    }

    /// The kinds of data that it knows, and that this volunteer has agreed to send.
    pub(crate) fn kinds_to_send(&self, token: &str) -> Result<Kinds> {
        let site = self.site.get().cloned().map_or_else(|| self.send(self.request(Method::GET, "site")), Ok)?;
        if site.kinds.is_empty() {
            Ok(site.kinds)
        } else {
            Ok(site.kinds.under_consent(self.volunteer(token)?.consent_version))
        }
    }

    /// It refuses a problem that a server of an earlier release would take for another.
    fn check_knows(&self, problem: &Problem) -> Result<()> {
        let kinds = self.site.get().map(|site| site.kinds.clone()).unwrap_or_default();
        ensure!(
            kinds.has_all(problem.kinds()),
            "{} runs an earlier release, which knows nothing of problems like {problem}",
            self.address
        );
        Ok(())
    }

    pub(crate) fn table(&self, evidence: Option<Evidence>) -> Result<Table> {
        ensure!(self.has(Feature::Table), "{} runs an earlier release, which has no crowd table", self.address);
        let request = self.request(Method::GET, "table").query(&[("evidence", evidence)]);
        self.send_for_up_to(Table::MOST_BYTES, request.timeout(Duration::from_secs(300)))
    }

    pub(crate) fn register(&self, registration: &Registration) -> Result<Registered> {
        self.send(self.request(Method::POST, "volunteers").json(registration))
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

    /// `None` if the server has nothing for this device.
    pub(crate) fn assignment(&self, token: &str, request: &AssignmentRequest) -> Result<Option<Assignment>> {
        self.send(self.request(Method::POST, "assignments").bearer_auth(token).json(request))
    }

    pub(crate) fn advice(&self, device: &DeviceRecord, problem: &Problem, family: Option<&str>) -> Result<Advice> {
        // The hash of a researcher's kernel leaves this computer only when they ask for that.
        let family = family.filter(|family| Origin::of(family) != Origin::Own);
        self.check_knows(problem)?;
        self.send(self.about("hints", Subject::Here(device), problem).query(&[("family", family)]))
    }

    pub(crate) fn best(&self, device: Subject, problem: &Problem, family: Option<&str>) -> Result<Best> {
        self.check_knows(problem)?;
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
                .query(&[("stack", self.has(Feature::Stack).then(|| device.stack()))]),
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

    /// Whether the server says that there is nothing at a route. One that has no such route says nothing.
    pub(crate) fn lacks(&self, token: &str, route: &str) -> Result<bool> {
        match self.send::<IgnoredAny>(self.request(Method::GET, route).bearer_auth(token)) {
            Ok(_) => Ok(false),
            Err(error) => Ok(error.downcast::<Refusal>()?.status == StatusCode::NOT_FOUND),
        }
    }

    /// `None` for a model without finals.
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
        // A server of the first release refuses a parameter that it does not know, but not a header.
        let request = self.client.request(method, format!("{}/api/v1/{route}", self.address));
        let request = request.header(KINDS_HEADER, Kinds::all().to_string());
        request
            .header(FAMILIES_HEADER, Catalog { has_clblast: true, own: Vec::new() }.revisions().to_string())
            .timeout(Duration::from_secs(30))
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

/// Releases that differ in their last number alone have the same kernels and routes.
fn compare_versions(address: &str, theirs: &str) -> Option<String> {
    let ours = env!("CARGO_PKG_VERSION");
    let feature_level = |text| semver::Version::parse(text).ok().map(|version| (version.major, version.minor));
    let consequence = match feature_level(theirs)?.cmp(&feature_level(ours)?) {
        std::cmp::Ordering::Equal => return None,
        std::cmp::Ordering::Greater => "Your results still count. Upgrade gemmcrowd to try its newer kernels",
        std::cmp::Ordering::Less => "Results that it cannot judge yet wait in the journal until it is upgraded",
    };
    Some(format!("{address} runs version {theirs}, and this is {ours}. {consequence}."))
}
