//! A server on loopback that answers as a test tells it to.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

use gemmcrowd_core::protocol::{NO_WORK_HEADER, News, PROTOCOL_VERSION};
use rcgen::CertifiedKey;
use rustls::{ServerConfig, ServerConnection, StreamOwned, pki_types::PrivatePkcs8KeyDer};
use serde_json::{Value, json};
use uuid::Uuid;

pub(crate) const TOKEN: &str = "a-token";

#[derive(Debug, Clone)]
pub(crate) struct Request {
    /// The method, and the first part of the path under the API, such as `PUT batches`.
    pub route: String,
    pub body: Value,
    pub token: Option<String>,
}

pub(crate) enum Answer {
    Json(Value),
    Problem(u16),
    Busy {
        seconds: u32,
    },
    /// What a proxy or a hotel's network says.
    Html(u16),
    /// To this address.
    Moved(String),
    NoWork(&'static str),
    HangUp,
    /// What a sound server would say.
    AsUsual,
}

pub(crate) struct Mock {
    pub address: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Mock {
    pub(crate) fn start(answer: impl FnMut(&Request) -> Answer + Send + 'static) -> Self {
        Self::listen("http", answer, |stream| stream)
    }

    /// A sound server, and its certificate.
    pub(crate) fn with_tls() -> (Self, String) {
        let CertifiedKey { cert, signing_key } = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let key = PrivatePkcs8KeyDer::from(signing_key.serialize_der()).into();
        #[allow(deprecated, reason = "it is the client's provider")]
        let builder = ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
        let config = Arc::new(
            builder
                .with_safe_default_protocol_versions()
                .unwrap()
                .with_no_client_auth()
                .with_single_cert(vec![cert.der().clone()], key)
                .unwrap(),
        );
        let encrypt = move |stream| StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), stream);
        (Self::listen("https", |_| Answer::AsUsual, encrypt), cert.pem())
    }

    fn listen<S: Read + Write>(
        scheme: &str,
        mut answer: impl FnMut(&Request) -> Answer + Send + 'static,
        wrap: impl Fn(TcpStream) -> S + Send + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Self { address: format!("{scheme}://{}", listener.local_addr().unwrap()), requests: Arc::default() };
        let requests = Arc::clone(&mock.requests);
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten().map(wrap) {
                let Ok(request) = read(&mut stream) else { continue };
                requests.lock().unwrap().push(request.clone());
                let problem = |status: u16| json!({ "title": "No", "status": status, "detail": "not so" }).to_string();
                let (status, header, body) = match answer(&request) {
                    Answer::Json(body) => (200, String::new(), body.to_string()),
                    Answer::Problem(status) => (status, String::new(), problem(status)),
                    Answer::Busy { seconds } => (429, format!("retry-after: {seconds}\r\n"), problem(429)),
                    Answer::Html(status) => (status, String::new(), "<html>Please sign in</html>".to_owned()),
                    Answer::Moved(address) => (308, format!("location: {address}/api/v1/site\r\n"), String::new()),
                    Answer::NoWork(reason) => (204, format!("{NO_WORK_HEADER}: {reason}\r\n"), String::new()),
                    Answer::HangUp => continue,
                    Answer::AsUsual => (200, String::new(), usual(&request).to_string()),
                };
                let head =
                    format!("HTTP/1.1 {status} Mock\r\n{header}connection: close\r\ncontent-length: {}", body.len());
                let _ = write!(stream, "{head}\r\n\r\n{body}").and_then(|()| stream.flush());
            }
        });
        mock
    }

    pub(crate) fn bodies(&self, route: &str) -> Vec<Value> {
        let requests = self.requests.lock().unwrap();
        requests.iter().filter(|request| request.route == route).map(|request| request.body.clone()).collect()
    }

    pub(crate) fn tokens(&self) -> Vec<String> {
        self.requests.lock().unwrap().iter().filter_map(|request| request.token.clone()).collect()
    }

    pub(crate) fn routes(&self) -> Vec<String> {
        self.requests.lock().unwrap().iter().map(|request| request.route.clone()).collect()
    }
}

/// One verdict for every measurement of a batch or an import.
pub(crate) fn receipt(request: &Request, status: &str) -> Value {
    let verdict =
        |measurement: &Value| json!({ "id": measurement.get("id").unwrap_or(&json!(Uuid::nil())), "status": status });
    let sent = request.body["measurements"].as_array().or(request.body["results"].as_array());
    let observed = request.body["observations"].as_array().into_iter().flatten();
    let results: Vec<_> = sent.unwrap().iter().chain(observed).map(verdict).collect();
    let device = json!({ "name": "Some CPU", "slug": "some-cpu" });
    json!({ "id": Uuid::nil(), "position": 0, "device": device, "results": results, "news": News::default() })
}

pub(crate) fn usual(request: &Request) -> Value {
    match request.route.as_str() {
        "GET site" => json!({ "id": Uuid::nil(), "version": "0.3.0", "protocol": PROTOCOL_VERSION, "prize_draw": false,
                              "registration_closed": false, "consent_version": 2 }),
        "GET receipts" => json!({ "receipts": [Uuid::nil()] }),
        "POST volunteers" => json!({ "id": Uuid::nil(), "token": TOKEN }),
        "GET volunteers" | "PATCH volunteers" => {
            json!({ "id": Uuid::nil(), "name": null, "has_email": false, "trusted": false, "banned": false,
                    "registered_at": "2026-01-01T00:00:00Z", "consent_version": 2 })
        }
        "PUT batches" | "PUT imports" => receipt(request, "stored"),
        _ => Value::Null,
    }
}

/// A proxy's requests name the whole address, and are answered alike.
fn read(stream: impl Read) -> io::Result<Request> {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let parts = head.first().and_then(|line| Some((line.split_once(' ')?.0, line.split_once("/api/v1/")?.1)));
    let (method, path) = parts.ok_or(io::ErrorKind::InvalidData)?;
    let length = head.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    let path = path.strip_prefix("volunteers/me/").unwrap_or(path);
    let route = format!("{method} {}", path.split(['/', '?', ' ']).next().unwrap());
    let token = head.iter().find_map(|line| line.strip_prefix("authorization: Bearer ")).map(str::to_owned);
    Ok(Request { route, token, body: serde_json::from_slice(&body).unwrap_or_default() })
}
