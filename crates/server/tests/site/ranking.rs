//! The ranking as the site stores and shows it. Its rules are tested where they live, in `core`.

use std::fs;

use fastrand::Rng;
use gemmcrowd_core::{DeviceRecord, Failure, FailureKind, Measurement, Outcome, Precision, Problem};
use reqwest::Method;
use serde_json::{Value, json};

use crate::{
    data::rows,
    fixtures::{SLUG, final_of, gpu, journal_of, number, square, usual_final},
    harness::{Site, Volunteer, answer, client, rows_of, stdout},
};

fn under_rusticl() -> DeviceRecord {
    DeviceRecord { platform: "rusticl".into(), driver: "25.0".into(), ..gpu() }
}

fn summary(entry: &Value) -> Value {
    json!([number(entry), entry["evidence"], entry["gain"], entry["machines"]])
}

#[test]
fn an_entrys_page_says_who_found_confirmed_and_objected_and_why_a_vote_did_not_count() {
    let site = Site::start();
    let join = |name: &str| site.volunteer_with(json!({ "name": name }));
    let finder = join("Finder");
    finder.upload(&gpu(), &usual_final(&[(1, 2.5)]));
    answer(finder.request(Method::DELETE, "volunteers/me"));
    Volunteer { machine: finder.machine, ..join("Again") }.upload(&gpu(), &usual_final(&[(1, 2.5)]));
    assert_eq!(summary(&site.entry()), json!([1, "single", 2.5, 1]));

    join("Better").upload(&gpu(), &final_of(Problem::COMMON, 1.5, &[(1, 3.0)]));
    join("Objector").upload(&gpu(), &usual_final(&[(1, 0.0), (2, 1.5)]));
    join("Slow").upload(&gpu(), &final_of(Problem::COMMON, 3_000.0, &[(1, 2.5), (3, 50.0)]));
    join("Bold").upload(&gpu(), &usual_final(&[(1, 8.0), (4, 9.0)]));
    assert_eq!(summary(&site.entry()), json!([1, "reproduced", 2.5, 2]));
    assert!(rows_of(&site.page("/"))[0].contains("reproduced failed for 1 Bold claims 19,327"));

    let page = site.page(&format!("/devices/{SLUG}/entries/s-1024x1024x1024-nn"));
    let rows = rows_of(&page);
    for (who, what) in [
        ("Objector", "Objects"),
        ("Again", "Counts"),
        ("Better", "Counts"),
        ("Anonymous", "this machine has voted"),
        ("Slow", "over twice"),
        ("Bold", "too far"),
        ("Unconfirmed claim 19,327", "Bold"),
    ] {
        assert!(rows.iter().any(|row| row.starts_with(who) && row.contains(what)), "{who}: {rows:#?}");
    }
    assert!(rows[0].starts_with("Objector") && page.contains("Found by"));
}

#[test]
fn a_default_that_is_the_entry_is_marked_and_every_claim_is_named() {
    let site = Site::start();
    (0..2).for_each(|_| _ = site.volunteer().upload(&gpu(), &usual_final(&[(1, 0.5)])));
    for (number, name) in [(2, "Ann"), (3, "Bo"), (4, "Cy")] {
        site.volunteer_with(json!({ "name": name })).upload(&gpu(), &usual_final(&[(number, number as f64)]));
    }
    let (row, csv) = (rows_of(&site.page("/")).remove(0), rows(&site.page("/api/v1/leaderboard.csv")).remove(0));
    assert!(site.entry()["is_default"] == true && csv["is_default"] == "true" && row.contains("default"), "{row}");
    assert!(["Ann", "Bo", "Cy"].iter().all(|name| row.contains(&format!("{name} claims"))), "{row}");
    assert_eq!(serde_json::from_str::<Vec<Value>>(&csv["unconfirmed"]).unwrap().len(), 3);
}

#[test]
fn a_kernel_that_the_crowd_finds_wrong_falls_and_its_page_says_so() {
    let site = Site::start();
    let claims = [(); 2].map(|()| usual_final(&[(1, 3.0)]));
    claims.iter().for_each(|claim| _ = site.volunteer().upload(&gpu(), claim));
    let page = || site.page(&format!("/results/{}", claims[0][1].id));
    assert!(page().contains("Download the kernel"));
    (0..7).for_each(|_| _ = site.volunteer().upload(&gpu(), &usual_final(&[(1, 0.0), (2, 2.0)])));
    assert_eq!(summary(&site.entry()), json!([2, "reproduced", 2.0, 7]));
    assert!(page().contains("do not rely on it") && !page().contains("Download the kernel"));
    assert!(!site.page(&format!("/devices/{SLUG}")).contains("6,442"), "nor is it charted as the best");
}

#[test]
fn each_stack_has_its_own_entry_and_the_models_row_shows_the_best_founded() {
    let site = Site::start();
    site.volunteer().upload(&gpu(), &usual_final(&[(1, 4.0)]));
    site.volunteer().upload(&under_rusticl(), &usual_final(&[(2, 2.0)]));
    assert_eq!((number(&site.entry()), &site.entry()["stack"]), (1, &json!("nvidia")));
    site.volunteer().upload(&under_rusticl(), &usual_final(&[(2, 2.0)]));
    assert_eq!((number(&site.entry()), &site.entry()["stack"]), (2, &json!("rusticl")));
    assert_eq!(site.json("/api/v1/leaderboard")["entries"].as_array().unwrap().len(), 2);

    let best = |stack: &str| site.json(&format!("/api/v1/best?device={SLUG}&stack={stack}"));
    assert_eq!(["", "nvidia", "rusticl"].map(|stack| number(&best(stack))), [2, 1, 2]);
    assert_eq!([&best("nvidia")["match"], &best("clvk")["match"]], ["exact", "similar"]);
    let advice = json!(site.volunteer().assignment(&gpu()).advice);
    assert_eq!((number(&advice["incumbent"]), number(&advice["hints"][0]["hints"][0])), (1, 1));
    assert_eq!([&advice["hints"][0]["same_model"], &advice["hints"][1]["same_model"]], [true, false]);
}

#[test]
fn a_sample_of_many_votes_holds_every_new_winner_and_every_trusted_vote() {
    let site = Site::start();
    let usual: Vec<_> = (1..30).map(|config| (config, 2.0 - config as f64 / 16.0)).collect();
    // Only the volunteers with the lowest ids are in the sample for that reason.
    let late = || std::iter::repeat_with(|| site.volunteer()).find(|it| it.id.as_str() >= "e").unwrap();
    let finder = late();
    finder.upload(&gpu(), &usual_final(&usual));
    (0..40).for_each(|_| _ = site.volunteer().upload(&gpu(), &usual_final(&usual)));
    let entry = site.entry();
    assert_eq!((number(&entry), &entry["is_sampled"], &entry["found_by"]), (1, &json!(true), &json!(finder.id)));

    late().upload(&gpu(), &usual_final(&[(40, 4.0)]));
    assert_eq!(number(&site.entry()["unconfirmed"][0]), 40);
    late().upload(&gpu(), &usual_final(&[(40, 4.0)]));
    assert_eq!(summary(&site.entry()), json!([40, "reproduced", 4.0, 2]));

    let vouched = late();
    vouched.upload(&gpu(), &usual_final(&[(41, 1.25)]));
    site.admin(&["volunteer", "trust", &vouched.id]);
    assert_eq!(summary(&site.entry()), json!([41, "trusted", 1.25, 1]));
}

/// With failures, drift, and now and then a default that crashed.
fn random_final(problem: Problem, rng: &mut Rng) -> Vec<Measurement> {
    let configs = rng.choose_multiple(1..8, 3);
    let mut gains: Vec<_> = configs.into_iter().map(|config| (config, f64::from(rng.u8(..12)) / 4.0)).collect();
    let spoiler = rng.u8(..8);
    gains.retain(|(_, gain)| *gain > 0.0 || spoiler > 1);
    let mut measurements = final_of(problem, 1.0 + 0.5 * rng.f64(), &gains);
    match spoiler {
        0 => measurements.iter_mut().for_each(|it| it.drifted = true),
        1 => measurements[0].outcome = Outcome::Failed(Failure::new(FailureKind::Crashed, "")),
        _ => {}
    }
    measurements
}

#[test]
fn what_uploads_have_stored_equals_a_rebuild() {
    let (site, mut rng) = (Site::start(), Rng::with_seed(3));
    let volunteers: Vec<_> = (0..12).map(|_| site.volunteer()).collect();
    for _ in 0..150 {
        let device = if rng.bool() { gpu() } else { under_rusticl() };
        let volunteer =
            Volunteer { machine: rng.choice(&volunteers).unwrap().machine, ..rng.choice(&volunteers).unwrap().clone() };
        let mut measurements = random_final(square(64 << rng.u8(..3)), &mut rng);
        rng.shuffle(&mut measurements);
        measurements.chunks(2).for_each(|part| _ = volunteer.upload(&device, part));
    }
    site.admin(&["volunteer", "trust", &volunteers[0].id]);
    site.admin(&["volunteer", "ban", &volunteers[1].id]);
    site.admin(&["volunteer", "erase", &volunteers[2].id]);
    let tables = [
        "votes",
        "finals",
        "standings",
        "search_summaries",
        "record_volunteers",
        "device_records",
        "device_models",
        "problems",
    ];
    let stored = || {
        tables.map(|table| {
            site.admin(&["sql", "-At", "-c", &format!("SELECT t::text FROM internal.{table} t ORDER BY 1")])
        })
    };
    let before = stored();
    assert!(before.iter().all(|rows| !rows.is_empty()));
    site.admin(&["rebuild"]);
    assert_eq!(stored(), before);
}

#[test]
fn the_client_and_the_server_make_the_same_of_one_volunteers_finals() {
    let (site, mut rng) = (Site::start(), Rng::with_seed(4));
    fs::create_dir_all(site.folder.path().join("home/journal")).unwrap();
    for size in 100..140 {
        let mut runs: Vec<_> = (0..5).map(|_| random_final(square(size), &mut rng)).collect();
        // The client also passes over a default that failed when it last ran.
        runs.push(final_of(square(size), 1.0, &[]));
        for (number, run) in runs.iter().enumerate() {
            site.write(&format!("home/journal/{size}-{number}.jsonl"), &journal_of(&gpu(), run));
        }
    }
    stdout(&client(&site, "home", &["upload", "--yes", "--server", &site.address]));
    stdout(&client(&site, "home", &["tune", "--size", "8", "--evals", "0", "--offline"]));
    let table: Value = serde_json::from_slice(&fs::read(site.folder.path().join("home/tuned.json")).unwrap()).unwrap();
    let entries = site.entries();
    assert_eq!(entries.len(), 40);
    for entry in entries {
        let tuned =
            table["entries"].as_array().unwrap().iter().find(|tuned| tuned["problem"] == entry["problem"]).unwrap();
        assert_eq!((&tuned["config"], &tuned["gflops"]), (&entry["config"], &entry["gflops"]["median"]));
    }
}

#[test]
fn each_precision_is_ranked_under_its_name_in_words_with_its_own_bytes() {
    let site = Site::start();
    let (volunteer, trans) = (site.volunteer(), "tn".parse().unwrap());
    for precision in Precision::ALL {
        let layer = Problem::new(precision, [4096, 1, 4096], trans);
        volunteer.upload(&gpu(), &final_of(layer, 1.0, &[]));
        let which = format!("(precision, m, n, k, trans) = ('{precision}', 4096, 1, 4096, 'tn')");
        let bytes = site.sql(&format!("SELECT bytes FROM internal.spelt_problems WHERE {which}"));
        assert_eq!(bytes.trim(), layer.bytes().to_string(), "{precision}");
        let link = format!("/devices/{SLUG}/entries/{}", layer.key());
        for path in [format!("/?problem={}", layer.key()), format!("/devices/{SLUG}")] {
            assert!(site.page(&path).contains(&link), "{path} lacks {link}");
        }
    }
    let listed = site.json("/api/v1/leaderboard?sort=problem");
    let order: Vec<_> = listed["entries"].as_array().unwrap().iter().map(|row| &row["problem"]["precision"]).collect();
    assert_eq!(order, Precision::ALL.map(Precision::as_str));
    assert!(site.page("/?problem=q4-4096x1x4096-tn").contains("9.47 GB/s"));
    let page = site.page(&format!("/devices/{SLUG}/entries/q4-4096x1x4096-tn"));
    assert!(page.contains("4-bit weights, ") && page.contains("GB/s, as memory is the limit</dt><dd>9.4"), "{page}");
}
