//! The server, as the client calls it.

use std::{error::Error as _, time::Duration};

use anyhow::{Result, anyhow};
use gemmcrowd_core::{
    DeviceRecord, Problem,
    import::Import,
    limits,
    protocol::{
        Advice, Assignment, AssignmentRequest, Batch, Best, ProblemDocument, Profile, PublishedResult, Receipt,
        Registered, Registration, Site, Volunteer,
    },
};
use gemmcrowd_kernels::Origin;
use reqwest::{
    Method, Url,
    blocking::{Client, RequestBuilder},
};
use serde::{Serialize, de::DeserializeOwned};
use uuid::Uuid;

use crate::{
    account::token_from_environment,
    home::{Home, read_if_present, write_atomically},
    options::Usage,
};

pub(crate) struct Api {
    /// Without a final slash.
    pub address: String,
    client: Client,
}

/// The server understood the request and said no, so asking again will not help.
#[derive(Debug, thiserror::Error)]
#[error("{address} answered: {detail}")]
pub(crate) struct Refusal {
    address: String,
    detail: String,
}

/// The server does not know the token.
#[derive(Debug, thiserror::Error)]
#[error("{address} does not know your token, which was revoked or mistyped: {remedy}")]
pub(crate) struct UnknownToken {
    address: String,
    remedy: &'static str,
}

/// The body of one upload.
#[derive(Serialize)]
#[serde(untagged)]
pub(crate) enum Parcel {
    Batch(Batch),
    Import {
        /// The whole import's.
        #[serde(skip)]
        id: Uuid,
        #[serde(flatten)]
        part: Import,
    },
}

/// The device that a question is about.
#[derive(Clone, Copy)]
pub(crate) enum Subject<'a> {
    Here(&'a DeviceRecord),
    Slug(&'a str),
}

impl Api {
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
            .timeout(Duration::from_secs(60));
        // People paste the address of the page that invited them.
        let address = url.as_str().trim_end_matches('/').trim_end_matches("/join");
        Ok(Self { address: address.to_owned(), client: client.build()? })
    }

    /// The server that was named, or else the remembered one.
    pub(crate) fn if_set(named: Option<&str>, home: &Home) -> Result<Option<Self>> {
        let remembered = || read_if_present(&home.remembered_server());
        named
            .filter(|address| !address.trim().is_empty())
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
        let site = self.send(self.request(Method::GET, "site").timeout(Duration::from_secs(15)))?;
        write_atomically(&home.remembered_server(), self.address.as_bytes())?;
        Ok(site)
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
        self.send(self.about("hints", Subject::Here(device), problem).query(&[("family", family)]))
    }

    pub(crate) fn best(&self, device: Subject, problem: &Problem, family: Option<&str>) -> Result<Best> {
        self.send(self.about("best", device, problem).query(&[("family", family)]))
    }

    fn about(&self, route: &str, device: Subject, problem: &Problem) -> RequestBuilder {
        let request = self.request(Method::GET, route).query(&[
            ("precision", problem.precision.to_string()),
            ("size", problem.size_label()),
            ("trans", problem.trans.to_string()),
        ]);
        match device {
            Subject::Here(device) => request.query(&[
                ("name", device.name.clone()),
                ("vendor", device.vendor.clone()),
                ("type", device.kind.to_string()),
                ("architecture", device.architecture.clone().unwrap_or_default()),
                ("compute_units", device.compute_units.to_string()),
            ]),
            Subject::Slug(slug) => request.query(&[("device", slug)]),
        }
    }

    pub(crate) fn upload(&self, token: &str, parcel: &Parcel) -> Result<Receipt> {
        let route = match parcel {
            Parcel::Batch(_) => format!("batches/{}", Uuid::new_v4()),
            Parcel::Import { id, .. } => format!("imports/{id}"),
        };
        self.send(self.request(Method::PUT, &route).bearer_auth(token).json(parcel))
    }

    pub(crate) fn result(&self, id: Uuid) -> Result<PublishedResult> {
        self.send(self.request(Method::GET, &format!("results/{id}")))
    }

    fn request(&self, method: Method, route: &str) -> RequestBuilder {
        self.client.request(method, format!("{}/api/v1/{route}", self.address))
    }

    /// An answer without a body reads as JSON's null.
    fn send<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T> {
        let address = &self.address;
        let unreachable = |cause: &dyn std::fmt::Display| {
            anyhow!("cannot reach {address} ({cause}): check the address and your network, then try again")
        };
        let response = request.send().map_err(|error| {
            let root = std::iter::successors(error.source(), |&cause| cause.source()).last();
            unreachable(root.unwrap_or(&error))
        })?;
        let (status, mut body) = (response.status(), Vec::new());
        std::io::Read::read_to_end(&mut std::io::Read::take(response, limits::BODY_BYTES as u64), &mut body)
            .map_err(|error| unreachable(&error))?;
        let stranger = || {
            anyhow!(
                "{address} does not answer like a gemmcrowd server of this version ({status}): check the address, or upgrade gemmcrowd"
            )
        };
        if status.is_success() {
            return serde_json::from_slice(if body.is_empty() { b"null" } else { &body }).map_err(|_| stranger());
        }
        let is_passing = status.is_server_error() || status == reqwest::StatusCode::TOO_MANY_REQUESTS;
        Err(match serde_json::from_slice::<ProblemDocument>(&body) {
            _ if is_passing => anyhow!("{address} cannot answer just now ({status}): try again later"),
            Ok(_) if status == reqwest::StatusCode::UNAUTHORIZED => {
                let remedy = match token_from_environment() {
                    Some(_) => "correct GEMMCROWD_TOKEN, or unset it",
                    None => "drop it with `gemmcrowd forget`, then join again",
                };
                UnknownToken { address: address.clone(), remedy }.into()
            }
            Ok(problem) => Refusal { address: address.clone(), detail: problem.detail }.into(),
            Err(_) => stranger(),
        })
    }
}
