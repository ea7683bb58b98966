//! The requests of volunteers and readers. An answer without what was asked for is an error.

use std::time::Duration;

use anyhow::{Result, ensure};
use gemmcrowd_core::protocol::{AssignmentRequest, CONSENT_VERSION, Disposition, Receipt, Registered, Registration};
use reqwest::{Client, Method, RequestBuilder, header::CONTENT_TYPE, redirect::Policy};
use uuid::Uuid;

pub(crate) const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub(crate) struct Api {
    address: String,
    client: Client,
}

/// A batch that is ready to send, to any server and any number of times.
pub(crate) struct Upload {
    pub id: Uuid,
    pub token: String,
    pub body: Vec<u8>,
    pub measurements: Vec<Uuid>,
}

impl Api {
    pub(crate) fn new(address: &str) -> Result<Self> {
        // It fails only if it was done before.
        #[allow(deprecated, reason = "it is the client's provider, and loopback needs no TLS")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let client = Client::builder().no_proxy().redirect(Policy::none()).timeout(PATIENCE).tls_certs_only([]);
        Ok(Self { address: address.to_owned(), client: client.build()? })
    }

    pub(crate) async fn get(&self, path: &str) -> Result<Vec<u8>> {
        answer(self.request(Method::GET, path)).await
    }

    pub(crate) async fn register(&self) -> Result<Registered> {
        let registration = Registration { consent_version: CONSENT_VERSION, profile: Default::default() };
        let response = self.request(Method::POST, "/api/v1/volunteers").json(&registration).send().await?;
        Ok(response.error_for_status()?.json().await?)
    }

    pub(crate) async fn ask_for_work(&self, token: &str, body: &AssignmentRequest) -> Result<()> {
        answer(self.request(Method::POST, "/api/v1/assignments").bearer_auth(token).json(body)).await.map(drop)
    }

    pub(crate) async fn upload(&self, upload: &Upload) -> Result<Receipt> {
        let request = self.request(Method::PUT, &format!("/api/v1/batches/{}", upload.id)).bearer_auth(&upload.token);
        let request = request.header(CONTENT_TYPE, "application/json").body(upload.body.clone());
        Ok(serde_json::from_slice(&answer(request).await?)?)
    }

    /// For a batch that the server has not seen, all of which it must store.
    pub(crate) async fn store(&self, upload: &Upload) -> Result<Receipt> {
        let receipt = self.upload(upload).await?;
        let other = receipt.results.iter().find(|verdict| verdict.status != Disposition::Stored);
        ensure!(other.is_none(), "a new measurement was not stored: {other:?}");
        ensure!(receipt.results.len() == upload.measurements.len(), "a receipt left out measurements");
        Ok(receipt)
    }

    pub(crate) async fn erase(self, token: String) -> Result<()> {
        let request = self.request(Method::DELETE, "/api/v1/volunteers/me?results=true").bearer_auth(token);
        Ok(request.timeout(10 * PATIENCE).send().await?.error_for_status().map(drop)?)
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("{}{path}", self.address))
    }
}

async fn answer(request: RequestBuilder) -> Result<Vec<u8>> {
    let response = request.send().await.map_err(reqwest::Error::without_url)?;
    let (status, body) = (response.status(), response.bytes().await?);
    ensure!(status == 200, "{status}: {:.200}", String::from_utf8_lossy(&body).replace('\n', " "));
    Ok(body.into())
}
