//! A server on loopback that answers as a test tells it to.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

use serde_json::{Value, json};
use uuid::Uuid;

pub(crate) const TOKEN: &str = "a-token";

#[derive(Debug, Clone)]
pub(crate) struct Request {
    /// The method, and the first part of the path under the API, such as `PUT batches`.
    pub route: String,
    pub body: Value,
}

pub(crate) enum Answer {
    Json(Value),
    Problem(u16),
    HangUp,
    /// What a sound server would say.
    AsUsual,
}

pub(crate) struct Mock {
    pub address: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Mock {
    pub(crate) fn start(mut answer: impl FnMut(&Request) -> Answer + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Self { address: format!("http://{}", listener.local_addr().unwrap()), requests: Arc::default() };
        let requests = Arc::clone(&mock.requests);
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let Ok(request) = read(&stream) else { continue };
                requests.lock().unwrap().push(request.clone());
                let _ = match answer(&request) {
                    Answer::Json(body) => reply(&stream, 200, &body),
                    Answer::Problem(status) => {
                        reply(&stream, status, &json!({ "title": "No", "status": status, "detail": "not so" }))
                    }
                    Answer::HangUp => Ok(()),
                    Answer::AsUsual => reply(&stream, 200, &usual(&request)),
                };
            }
        });
        mock
    }

    pub(crate) fn bodies(&self, route: &str) -> Vec<Value> {
        let requests = self.requests.lock().unwrap();
        requests.iter().filter(|request| request.route == route).map(|request| request.body.clone()).collect()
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
    let results: Vec<_> = sent.unwrap().iter().map(verdict).collect();
    json!({ "device": { "name": "Some CPU", "slug": "some-cpu" }, "results": results })
}

fn usual(request: &Request) -> Value {
    match request.route.as_str() {
        "GET site" => json!({ "version": "0.1.0", "prize_draw": false }),
        "POST volunteers" => json!({ "id": Uuid::nil(), "token": TOKEN }),
        "GET volunteers" => {
            json!({ "id": Uuid::nil(), "name": null, "has_email": false, "registered_at": "2026-01-01T00:00:00Z" })
        }
        "PUT batches" | "PUT imports" => receipt(request, "stored"),
        _ => Value::Null,
    }
}

fn read(stream: &TcpStream) -> io::Result<Request> {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let (method, path) =
        head.first().and_then(|line| line.split_once(" /api/v1/")).ok_or(io::ErrorKind::InvalidData)?;
    let length = head.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    let route = format!("{method} {}", path.split(['/', '?', ' ']).next().unwrap());
    Ok(Request { route, body: serde_json::from_slice(&body).unwrap_or_default() })
}

fn reply(mut stream: &TcpStream, status: u16, body: &Value) -> io::Result<()> {
    let body = body.to_string();
    write!(stream, "HTTP/1.1 {status} Mock\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}", body.len())
}
