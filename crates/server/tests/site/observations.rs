//! The four questions that observations answer.

use gemmcrowd_core::{
    FailureKind, Problem,
    observation::{Energy, Finding, LibraryTiming, Observation, Peak, Peer, Transfer},
    protocol::Disposition,
};
use reqwest::Method;
use serde_json::json;

use crate::{
    data::{rows, unzip},
    fixtures::{SLUG, config, final_of, gpu, named, observation, square, usual_final},
    harness::{Site, answer, rows_of},
};

fn library(time_ms: f64) -> Observation {
    let version = Some("13.1 <b>".into());
    let timing = LibraryTiming { library: Peer::Cublas, version, time_ms, kernel: config(1), winner_ms: 0.5 };
    observation(Problem::COMMON, Finding::Library(timing))
}

fn transfer(number: usize, time_ms: Option<f64>) -> Observation {
    let failure = time_ms.is_none().then_some(FailureKind::DoesNotFit);
    observation(
        Problem::COMMON,
        Finding::Transfer(Transfer { kernel: config(number), time_ms, failure, winner_ms: 0.5 }),
    )
}

fn peak(gflops: f64) -> Observation {
    observation(Problem::COMMON, Finding::Peak(Peak { gflops, gbs: 100.0 }))
}

fn energy(joules: f64) -> Observation {
    let (clock_mhz, memory_clock_mhz, celsius) = (Some(1400), Some(900), Some(60));
    let (kernel, uncertainty_joules) = (config(1), 0.01);
    let energy = Energy { kernel, time_ms: 0.5, joules, uncertainty_joules, clock_mhz, memory_clock_mhz, celsius };
    observation(Problem::COMMON, Finding::Energy(energy))
}

/// One of each kind, for the usual device.
pub(crate) fn observe_all(site: &Site) {
    site.current_volunteer().observe(&gpu(), &[library(0.4), peak(4000.0), transfer(2, Some(1.0)), energy(0.1)]);
}

#[test]
fn each_answer_is_the_middle_volunteers_latest_and_the_same_in_every_form() {
    let site = Site::start();
    let volunteers = [(); 3].map(|()| site.current_volunteer());
    volunteers[0].upload(&gpu(), &usual_final(&[(1, 2.0)]));
    for (volunteer, scale) in [(0, 9.0), (0, 9.0), (0, 1.0), (1, 2.0), (2, 4.0)] {
        let all = [library(0.2 * scale), peak(4000.0 * scale), transfer(2, Some(scale)), energy(0.1 * scale)];
        let receipt = volunteers[volunteer].observe(&gpu(), &all);
        assert!(receipt.results.len() == 4 && receipt.results.iter().all(|it| it.status == Disposition::Stored));
    }
    let path = site.folder.path().join("snapshot.zip");
    site.admin(&["snapshot", "--out", path.to_str().unwrap()]);
    let snapshot = unzip(std::fs::read(path).unwrap());
    let of_the_roof = Problem::COMMON.gflops(0.5) / 8000.0;
    for (name, column, value, page, shown) in [
        ("libraries", "share", 0.8, "libraries", "0.80× 0.40–1.60"),
        ("peaks", "gflops", 8000.0, "roofline", "8,000"),
        ("roofline", "share", of_the_roof, "roofline", "54%"),
        ("transfers", "share", 0.25, "transfers", "25%"),
        ("energy", "joules", 0.2, "energy", "200.0 90.00–410.0"),
    ] {
        let csv = rows(&site.page(&format!("/api/v1/{name}.csv")));
        assert!(csv.len() == 1 && csv == rows(&snapshot[&format!("{name}.csv")]), "{name}");
        let in_sql = site.admin(&["sql", "--read-only", "-At", "-c", &format!("SELECT {column} FROM {name}")]);
        let in_json = site.json(&format!("/api/v1/{name}?device={SLUG}"))[name][0][column].to_string();
        for figure in [&csv[0][column], in_sql.trim(), &in_json] {
            assert!((figure.parse::<f64>().unwrap() / value - 1.0).abs() < 1e-9, "{name}: {figure}");
        }
        let html = site.page(&format!("/{page}"));
        assert!(rows_of(&html).iter().any(|row| row.contains(shown)), "{name}: {:?}", rows_of(&html));
        assert!(html.contains("<svg") && html.contains("How it is measured") && !html.contains("13.1 <b>"));
    }
    assert_eq!(site.entry()["volunteers"], 1, "none of it votes");

    site.admin(&["volunteer", "ban", &volunteers[2].id]);
    site.admin(&["volunteer", "erase", &volunteers[1].id]);
    assert_eq!(site.json("/api/v1/peaks")["peaks"][0]["gflops"], 4000.0);
}

#[test]
fn an_entry_above_the_roof_says_why() {
    let site = Site::start();
    let volunteer = site.current_volunteer();
    volunteer.upload(&gpu(), &[usual_final(&[(1, 2.0)]), final_of(square(32), 1e-4, &[])].concat());
    volunteer.observe(&gpu(), &[peak(2000.0)]);
    let notes: Vec<_> = rows(&site.page("/api/v1/roofline.csv")).iter().map(|row| row["note"].clone()).collect();
    assert!(notes[0].contains("cache") && notes[1].contains("matrix units"), "{notes:?}");
    let page = site.page(&format!("/devices/{SLUG}"));
    assert!(page.contains("Above the roof") && page.contains("215% of the roof. Faster than the probe"));
}

#[test]
fn what_a_volunteer_has_not_agreed_to_is_neither_asked_for_nor_stored_and_the_impossible_is_refused() {
    let site = Site::start();
    site.volunteer().upload(&named("NVIDIA Testcard 2"), &usual_final(&[(3, 2.0)]));
    let volunteer = site.volunteer();
    let sent = [peak(4000.0), peak(1e12)];
    let statuses = || Vec::from_iter(volunteer.observe(&gpu(), &sent).results.iter().map(|it| it.status));
    assert_eq!((statuses(), volunteer.assignment(&gpu()).transfers), (vec![Disposition::TryLater; 2], vec![]));

    assert_eq!(answer(volunteer.request(Method::PATCH, "volunteers/me").json(&json!({ "agrees_to": 2 }))).0, 200);
    assert_eq!(
        [statuses(), statuses()].concat(),
        ["stored", "refused", "duplicate", "refused"].map(|it| it.parse().unwrap())
    );
    assert_eq!(volunteer.assignment(&gpu()).transfers, [config(3)]);
    volunteer.observe(&gpu(), &[transfer(3, Some(1.0))]);
    assert_eq!(volunteer.assignment(&gpu()).transfers, []);
}

#[test]
fn the_matrix_marks_what_was_not_measured_and_the_best_follows_the_chosen_devices() {
    let site = Site::start();
    let guests =
        [vec![transfer(2, Some(1.0)), transfer(3, None)], vec![transfer(1, Some(0.625))], vec![transfer(2, Some(2.0))]];
    for (number, guests) in (1..).zip(guests) {
        let (volunteer, device) = (site.current_volunteer(), named(&format!("NVIDIA Testcard {number}")));
        volunteer.upload(&device, &usual_final(&[(number, 2.0)]));
        volunteer.observe(&device, &guests);
    }
    let all = site.page("/transfers");
    let ends = ["50% its winner 25%", "its winner 80% not measured", "does not fit not measured its winner"];
    assert!(rows_of(&all).iter().zip(ends).all(|(row, end)| row.ends_with(end)), "{:?}", rows_of(&all));
    assert!(all.contains("at least <b>25%</b>"));
    assert!(site.page(&format!("/transfers?devices={SLUG}&add=nvidia-testcard-2")).contains("at least <b>80%</b>"));

    let first = site.json("/api/v1/transfers?limit=3");
    let rest = site.json(&format!("/api/v1/transfers?cursor={}", first["next_cursor"].as_str().unwrap()));
    assert_eq!((&first["transfers"][2]["winner_of"], rest["transfers"].as_array().unwrap().len()), (&json!([SLUG]), 1));
}

#[test]
fn no_kernel_is_the_best_across_devices_untried_or_found_wrong() {
    let site = Site::start();
    let second = named("NVIDIA Testcard 2");
    site.volunteer().upload(&gpu(), &usual_final(&[(1, 2.0)]));
    site.volunteer().upload(&second, &usual_final(&[(2, 2.0)]));
    let page = || site.page(&format!("/transfers?devices={SLUG},nvidia-testcard-2"));
    assert!(page().contains("It is not known"));

    let failed = |number, failure| {
        let transfer = Transfer { kernel: config(number), time_ms: None, failure: Some(failure), winner_ms: 0.5 };
        observation(Problem::COMMON, Finding::Transfer(transfer))
    };
    for found in [transfer(2, Some(0.5)), failed(2, FailureKind::WrongResult), failed(2, FailureKind::WrongResult)] {
        site.current_volunteer().observe(&gpu(), &[found]);
    }
    site.current_volunteer().observe(&second, &[failed(1, FailureKind::TimedOut)]);
    let rows = rows_of(&page());
    let ends = ["The winner of A its winner too slow to time", "The winner of B wrong result for 2 of 3 its winner"];
    assert!(
        page().contains("It is not known") && ends.iter().all(|end| rows.iter().any(|row| row.ends_with(end))),
        "{rows:#?}"
    );
}

#[test]
fn a_share_that_times_the_host_is_marked_and_one_without_an_entry_links_to_none() {
    let site = Site::start();
    site.volunteer().upload(&gpu(), &final_of(square(64), 1.0, &[]));
    let volunteer = site.current_volunteer();
    for (time_ms, is_marked) in [(0.4, false), (0.009, true)] {
        volunteer.observe(&gpu(), &[library(time_ms)]);
        let page = site.page("/libraries");
        assert_eq!((page.contains(">host-bound<"), page.contains("/entries/")), (is_marked, false));
    }
}
