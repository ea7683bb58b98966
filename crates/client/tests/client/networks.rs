//! Servers that are away, far, of another version, or out of reach altogether.

use std::{
    fs,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use crate::{
    mock::{Answer, Mock},
    samples::{assignment, problem},
    server::{upload, with_journal},
    volunteer::{Ran, Volunteer},
};

#[test]
fn an_upload_waits_as_long_as_it_is_asked_to_and_outlasts_a_proxys_page() {
    let (mut answers, moments) =
        ([Answer::Busy { seconds: 2 }, Answer::Html(200)].into_iter(), Arc::new(Mutex::new(Vec::new())));
    let noted = moments.clone();
    let server = Mock::start(move |request| match request.route.as_str() {
        "PUT batches" => {
            noted.lock().unwrap().push(Instant::now());
            answers.next().unwrap_or(Answer::AsUsual)
        }
        _ => Answer::AsUsual,
    });
    let ran = upload(&with_journal(), &server).succeeds();
    assert!(ran.stdout.contains("2 stored") && !ran.stderr.contains("<html"), "{ran:#?}");
    let [first, second, _] = moments.lock().unwrap()[..] else { panic!("{:?}", server.routes()) };
    assert!(second - first >= Duration::from_secs(2));
}

#[test]
fn while_the_server_is_away_a_volunteer_works_on_and_then_sends_everything() {
    let answer = Arc::new(Mutex::new(None));
    let told = answer.clone();
    let server = Mock::start(move |_| told.lock().unwrap().map_or(Answer::AsUsual, |seconds| Answer::Busy { seconds }));
    let volunteer = with_journal();
    upload(&volunteer, &server).succeeds();

    let asked_before = server.routes().len();
    *answer.lock().unwrap() = Some(3_000);
    let ran = volunteer.run("contribute --time 1s");
    assert!(ran.stdout.contains("SGEMM 1024x1024x1024 nn") && ran.stderr.contains("Work goes on"), "{ran:#?}");
    ran.fails(1, &["wait in the journal"]);
    assert_eq!(server.routes()[asked_before..], ["GET site"]);

    *answer.lock().unwrap() = None;
    volunteer.run("upload").succeeds();
    let sent: usize =
        server.bodies("PUT batches").iter().map(|batch| batch["measurements"].as_array().unwrap().len()).sum();
    assert!(sent > 2 && sent == volunteer.measurements().len());
}

#[test]
fn a_ban_ends_an_upload_and_costs_no_measurement() {
    let mut answers = [Answer::Problem(403)].into_iter();
    let server = Mock::start(move |request| {
        (request.route == "PUT batches").then(|| answers.next()).flatten().unwrap_or(Answer::AsUsual)
    });
    let volunteer = with_journal();
    upload(&volunteer, &server).fails(1, &["waits in the journal", "not so"]);
    assert!(upload(&volunteer, &server).succeeds().stdout.contains("2 stored"));
}

#[test]
fn https_needs_a_certificate_that_the_system_trusts() {
    let (server, certificate) = Mock::with_tls();
    let volunteer = with_journal();
    upload(&volunteer, &server).fails(1, &["cannot reach", "certificate"]);
    volunteer.write("authority.pem", certificate);
    let mut trusting = volunteer.command(&format!("upload --yes --server {}", server.address));
    assert!(
        Ran::from(trusting.env("SSL_CERT_FILE", "authority.pem").output().unwrap())
            .succeeds()
            .stdout
            .contains("2 stored")
    );
}

#[test]
fn requests_go_through_the_proxy_that_the_environment_names() {
    let (server, proxy) = (Mock::start(|_| Answer::AsUsual), Mock::start(|_| Answer::AsUsual));
    let volunteer = with_journal();
    let mut command = volunteer.command(&format!("upload --yes --server {}", server.address));
    command.env_remove("NO_PROXY").env_remove("no_proxy").env_remove("HTTP_PROXY").env("http_proxy", &proxy.address);
    Ran::from(command.output().unwrap()).succeeds();
    assert_eq!((server.routes().len(), proxy.bodies("PUT batches").len()), (0, 1));
}

#[test]
fn a_server_of_another_protocol_is_sent_nothing_and_the_volunteer_is_told_which_side_to_upgrade() {
    for (site, advice) in [
        (json!({ "version": "0.2.0" }), "upgrade the server"),
        (json!({ "version": "99.0.0", "protocol": 99 }), "upgrade gemmcrowd to 99.0.0"),
    ] {
        let (volunteer, server) = (with_journal(), Mock::start(move |_| Answer::Json(site.clone())));
        upload(&volunteer, &server).fails(1, &[advice, "wait in the journal"]);
        assert_eq!(server.routes(), ["GET site"]);
    }
}

#[test]
fn work_is_fetched_for_another_machine_run_without_a_network_and_carried_back() {
    let server =
        Mock::start(|request| match (request.route.as_str(), request.body["except"].as_array().map_or(0, Vec::len)) {
            ("POST assignments", taken @ 0..2) => Answer::Json(assignment("problem", problem([1 << 20, 32][taken]))),
            _ => Answer::AsUsual,
        });
    let (login, node) = (Volunteer::new(), Volunteer::new());
    let listing = node.run("devices --json").json();
    login.write("node.json", listing.to_string().replace(listing["devices"][0]["name"].as_str().unwrap(), "Far away"));
    let fetched =
        login.run(&format!("fetch --for node.json --out work.json --yes --server {}", server.address)).succeeds();
    assert!(fetched.stdout.contains("Far away in work.json: 2"), "{fetched:#?}");
    let (work, asked) = (fs::read_to_string(login.path("work.json")).unwrap(), server.routes().len());
    assert!(!work.contains(crate::mock::TOKEN));

    node.write("newer.json", work.replace("\"format\":2", "\"format\":3"));
    node.run("contribute --from newer.json").fails(1, &["format 3", "upgrade"]);
    node.write("work.json", work);
    let ran = node.run(&format!("contribute --from work.json --server {}", server.address)).succeeds();
    assert!(ran.stderr.contains("Leaving out") && server.routes().len() == asked, "{ran:#?}");
    node.run(&format!("export --format journal --out {}", login.path("carried.jsonl").display())).succeeds();
    login.run("upload carried.jsonl").succeeds();
    let sent: &Value = &server.bodies("PUT batches")[0]["measurements"];
    assert_eq!((sent, &sent[0]["campaign"]), (&json!(node.measurements()), &json!("three")));
}

#[test]
fn nothing_is_asked_offline_nor_for_an_export_of_what_was_tuned_here() {
    let (server, volunteer) = (Mock::start(|_| Answer::AsUsual), Volunteer::new());
    let run = |line| Ran::from(volunteer.command(line).env("GEMMCROWD_SERVER", &server.address).output().unwrap());
    run("tune --size 16 --evals 0 --offline").succeeds();
    run("export --size 16 --out kernel").succeeds();
    assert!(server.routes().is_empty());
    run("tune --size 16 --evals 0 --hints").succeeds();
    assert_eq!(server.routes(), ["GET site", "GET hints"]);
}

#[test]
fn a_redirect_is_reported_and_not_followed() {
    let elsewhere = Mock::start(|_| Answer::AsUsual);
    let address = elsewhere.address.clone();
    let server = Mock::start(move |_| Answer::Moved(address.clone()));
    upload(&with_journal(), &server).fails(1, &[&format!("points to {}:", elsewhere.address), "--server"]);
    assert!(elsewhere.routes().is_empty());
}

#[test]
fn jobs_that_join_at_once_become_one_volunteer_and_a_malformed_token_is_not_kept() {
    let volunteer = Arc::new(with_journal());
    let (home, mut tokens) = (volunteer.clone(), ["line\nbreak", "first", "second"].into_iter());
    let kept =
        move || fs::read_dir(home.path("home/servers")).ok()?.next()?.ok().map(|folder| folder.path().join("token"));
    let server = Mock::start({
        let kept = kept.clone();
        move |request| match request.route.as_str() {
            "POST volunteers" => {
                // Another job stores its token while this one waits for the answer.
                let token = tokens.next();
                kept().filter(|_| token == Some("second")).inspect(|path| fs::write(path, "rival").unwrap());
                Answer::Json(json!({ "id": uuid::Uuid::nil(), "token": token }))
            }
            _ => Answer::AsUsual,
        }
    });
    upload(&volunteer, &server).fails(1, &["token is malformed"]);
    upload(&volunteer, &server).succeeds();
    fs::remove_file(kept().unwrap()).unwrap();
    upload(&volunteer, &server).succeeds();
    assert_eq!(
        (fs::read_to_string(kept().unwrap()).unwrap(), server.bodies("DELETE volunteers").len()),
        ("rival".to_owned(), 1)
    );
}
