//! Limits, slow clients, logs and stopping.

use std::{
    fs,
    io::{Read, Write},
    net::TcpStream,
    process::Stdio,
    sync::Arc,
};

use flate2::{Compression, write::GzEncoder};
use gemmcrowd_core::limits;
use gemmcrowd_testbed::wait_until;
use reqwest::{Method, blocking::RequestBuilder};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::{
    fixtures::{gpu, usual_final},
    harness::{Site, answer, open_folder, server},
};

fn start(flags: &[&str]) -> Site {
    Site::start_in(Arc::new(open_folder()), flags)
}

/// How many of 30 requests pass before the first refusal, which says when to come back.
fn allowance(request: impl Fn(usize) -> RequestBuilder) -> usize {
    let mut answers = (0..30).map(|index| request(index).send().unwrap()).enumerate();
    answers.find(|(_, response)| response.status() == 429).map_or(30, |(index, response)| {
        assert!(response.headers()["retry-after"].to_str().unwrap().parse::<u32>().unwrap() > 0);
        index
    })
}

fn connect(site: &Site) -> TcpStream {
    TcpStream::connect(site.address.trim_start_matches("http://")).unwrap()
}

fn rest_of(mut stream: TcpStream) -> String {
    let mut text = String::new();
    stream.read_to_string(&mut text).unwrap();
    text
}

#[test]
fn each_token_has_an_allowance_and_invented_tokens_and_addresses_share_the_senders() {
    let site = start(&["--requests-per-minute", "3"]);
    for volunteer in [site.volunteer(), site.volunteer()] {
        assert_eq!(allowance(|_| volunteer.request(Method::GET, "site")), 3);
    }
    let disguised = |index| {
        site.request(Method::GET, "/").bearer_auth(Uuid::new_v4()).header("x-forwarded-for", format!("192.0.2.{index}"))
    };
    assert_eq!(allowance(disguised), 1);
    assert_eq!((site.get("/healthz").0, site.get("/api/v1/site").0), (200, 429));
    assert!(site.get("/").1.contains("<html") && site.get("/api/v1/site").1.contains("\"status\":429"));
}

#[test]
fn behind_a_trusted_proxy_each_address_has_its_own_registrations_until_the_door_is_closed() {
    let site = start(&["--registrations-per-hour", "2", "--trusted-proxy", "127.0.0.1"]);
    let register = |site: &Site, from: &str| {
        site.request(Method::POST, "/api/v1/volunteers")
            .header("x-forwarded-for", from)
            .json(&json!({ "consent_version": 1 }))
    };
    assert_eq!(
        ["192.0.2.1", "192.0.2.2", "192.0.2.3, 192.0.2.1"].map(|from| allowance(|_| register(&site, from))),
        [2, 2, 0]
    );

    let closed = Site::start_in(site.folder.clone(), &["--close-registration"]);
    assert_eq!(answer(register(&closed, "192.0.2.9")).0, 403);
    assert!(closed.page("/join").contains("no new volunteers") && !site.page("/join").contains("no new volunteers"));
    assert_eq!(answer(closed.request(Method::GET, "/api/v1/volunteers/me").bearer_auth(site.volunteer().token)).0, 200);
}

#[test]
fn a_body_is_limited_after_unpacking() {
    let site = Site::start();
    let volunteer = site.volunteer();
    let send = |padding: usize| {
        let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
        serde_json::to_writer(&mut gzip, &volunteer.batch(&gpu(), &usual_final(&[]))).unwrap();
        gzip.write_all(&vec![b' '; padding]).unwrap();
        let request = volunteer.request(Method::PUT, &format!("batches/{}", Uuid::new_v4()));
        answer(request.header("content-encoding", "gzip").body(gzip.finish().unwrap())).0
    };
    assert_eq!((send(limits::BODY_BYTES), site.entries().len()), (413, 0));
    assert_eq!((send(limits::BODY_BYTES - 4096), site.entries().len()), (200, 1));
}

#[test]
fn clients_that_stall_are_dropped_and_keep_nobody_waiting() {
    let site = start(&["--client-timeout", "2"]);
    let stall = |start: &str| {
        let mut stream = connect(&site);
        stream.write_all(start.as_bytes()).unwrap();
        stream
    };
    let in_bodies: Vec<_> =
        (0..40).map(|_| stall("POST /api/v1/volunteers HTTP/1.1\r\nhost: x\r\ncontent-length: 99\r\n\r\n{")).collect();
    let in_heads = ["", "GET / HTTP/1.1\r\nhost"].map(stall);
    assert!(!site.volunteer().token.is_empty());
    in_bodies.into_iter().for_each(|stream| assert!(rest_of(stream).starts_with("HTTP/1.1 408")));
    in_heads.into_iter().for_each(|stream| assert!(!rest_of(stream).contains("200 OK")));
}

#[test]
fn an_upload_under_way_is_answered_before_the_server_stops() {
    let mut site = Site::start();
    let other = Site::start_in(site.folder.clone(), &[]);
    let volunteer = other.volunteer();
    let body = json!(volunteer.batch(&gpu(), &usual_final(&[]))).to_string();
    let (mut stream, id, token, length) = (connect(&site), Uuid::new_v4(), &volunteer.token, body.len());
    let head = format!("host: x\r\nauthorization: Bearer {token}\r\nexpect: 100-continue\r\ncontent-length: {length}");
    write!(stream, "PUT /api/v1/batches/{id} HTTP/1.1\r\n{head}\r\n\r\n").unwrap();
    let mut going_on = [0; 25];
    stream.read_exact(&mut going_on).unwrap();

    site.terminate();
    wait_until("the server is stopping", || site.log().contains("stopping"));
    stream.write_all(body.as_bytes()).unwrap();
    assert!(rest_of(stream).contains("\"stored\"") && site.wait().success());
    assert_eq!(other.entries().len(), 1);
}

#[test]
fn an_upload_that_waits_too_long_for_a_lock_is_turned_away_whole_and_pages_go_on() {
    let site = Site::start();
    let (volunteer, measurements) = (site.volunteer(), usual_final(&[(1, 2.0)]));
    let mut admin = server(site.folder.path());
    let mut admin = admin.args(["sql", "-qAt"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    writeln!(admin.stdin.as_mut().unwrap(), "BEGIN; LOCK internal.standings IN SHARE MODE; SELECT 1;").unwrap();
    admin.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();

    assert_eq!(volunteer.put(&volunteer.batch(&gpu(), &measurements)).0, 503);
    assert_eq!((site.entries().len(), &site.json("/api/v1/results")["results"]), (0, &json!([])));
    assert!(admin.wait().unwrap().success());
    assert_eq!(volunteer.upload(&gpu(), &measurements).results[0].status.as_str(), "stored");
}

#[test]
fn logs_and_metrics_count_routes_and_hold_no_secret() {
    let site = Site::start_in(Arc::new(open_folder()), &["--prize-draw", "--metrics-listen", "127.0.0.1:0"]);
    let volunteer = site.volunteer_with(json!({ "email": "someone@example.org" }));
    let measurements = usual_final(&[(1, 2.0)]);
    for _ in 0..2 {
        volunteer.upload(&gpu(), &measurements);
    }
    site.get(&format!("/{0}?token={0}", volunteer.token));

    let whole_log = site.log();
    let (first_line, log) = whole_log.split_once('\n').unwrap();
    let address = serde_json::from_str::<Value>(first_line).unwrap()["address"].as_str().unwrap().to_owned();
    let scraper = reqwest::blocking::Client::builder().no_proxy().build().unwrap();
    let metrics = answer(scraper.get(format!("http://{address}/metrics"))).1;
    assert_eq!(site.get("/metrics").0, 404);
    for line in [
        r#"gemmcrowd_requests_total{method="PUT",route="/api/v1/batches/{id}",status="200"} 2"#,
        r#"gemmcrowd_requests_total{method="GET",route="other",status="404"} 1"#,
        r#"gemmcrowd_uploaded_total{kind="measurement",status="duplicate"} 2"#,
    ] {
        assert!(metrics.contains(line), "{metrics}");
    }
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!((&lines[0]["route"], &lines[0]["status"]), (&json!("/api/v1/volunteers"), &json!(201)));
    for secret in [&volunteer.token, "someone", "127.0.0.1"] {
        assert!(!log.contains(secret) && !metrics.contains(secret), "{secret}");
    }
}

#[test]
fn without_postgres_a_server_says_so_and_starts_it_again() {
    let site = Site::start();
    // Nobody may start Postgres while this is held.
    let turn = fs::File::open(site.folder.path().join("turn.lock")).unwrap();
    turn.lock().unwrap();
    let pid_file = site.folder.path().join("postgres/postmaster.pid");
    let postmaster = fs::read_to_string(&pid_file).unwrap().lines().next().unwrap().parse().unwrap();
    nix::sys::signal::kill(nix::unistd::Pid::from_raw(postmaster), nix::sys::signal::SIGQUIT).unwrap();
    wait_until("Postgres is gone", || !pid_file.exists());
    assert_eq!(["/healthz", "/api/v1/leaderboard", "/api/v1/results.csv"].map(|path| site.get(path).0), [503; 3]);
    drop(turn);
    wait_until("the server is well again", || site.get("/healthz").0 == 200);
}
