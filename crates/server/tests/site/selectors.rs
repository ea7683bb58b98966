//! The crowd's selectors, and the table of them.

use std::process::Command;

use gemmcrowd_core::{
    DeviceRecord, Probed, Problem,
    observation::{Finding, Observation},
};
use gemmcrowd_kernels::{Recipe, Table, defaults};
use gemmcrowd_testbed::{
    surveys::{is_rival, surveys},
    wait_until,
};
use reqwest::{Method, header};
use serde_json::Value;
use uuid::Uuid;

use crate::{
    fixtures::{SLUG, gpu, named, observation, square, usual_final},
    harness::{Site, client, client_binary, client_command, stdout},
};

/// One survey run, in which the rivals are so much faster than the defaults.
fn survey(device: &DeviceRecord, speedup: f32) -> Vec<Observation> {
    let (run, surveys) = (Uuid::new_v4(), surveys(device, Problem::COMMON, 120, |_| speedup));
    surveys.into_iter().map(|it| Observation { run, ..observation(Problem::COMMON, Finding::Survey(it)) }).collect()
}

fn table(site: &Site, evidence: &str) -> Table {
    Table::parse(site.page(&format!("/api/v1/table?evidence={evidence}")).as_bytes()).unwrap()
}

/// A size for which the table makes a library choose a rival on this device.
fn corrected_size(table: &Table, device: &DeviceRecord) -> Option<u32> {
    let chooser = table.selectors_of(device).first()?.for_device(device);
    (256..4096).step_by(256).find(|&size| chooser.corrections(&square(size)).first().is_some_and(|it| is_rival(it)))
}

/// Until the tables for single, reproduced and trusted evidence have a correction, or none.
#[track_caller]
fn wait_for_corrections(site: &Site, expected: [bool; 3]) {
    wait_until(&format!("the tables correct {expected:?}"), || {
        std::thread::sleep(std::time::Duration::from_millis(200));
        ["single", "reproduced", "trusted"].map(|it| corrected_size(&table(site, it), &gpu()).is_some()) == expected
    });
}

#[test]
fn a_selector_follows_the_surveys_that_count_at_each_level_of_evidence() {
    let site = Site::start();
    assert!(table(&site, "single").models.is_empty());
    let [first, second, doubter] = [(); 3].map(|()| site.current_volunteer());
    first.upload(&gpu(), &usual_final(&[]));
    first.observe(&gpu(), &survey(&gpu(), 1.6));
    wait_for_corrections(&site, [true, false, false]);
    assert!(second.assignment(&gpu()).rivals.iter().any(is_rival));
    assert!(site.sql("SELECT transposes FROM selectors WHERE gain > 1.05").contains("nn"));
    assert!(site.page(&format!("/devices/{SLUG}")).contains("What the crowd table gains"));

    doubter.observe(&gpu(), &survey(&gpu(), 0.5));
    wait_for_corrections(&site, [false, false, false]);
    site.admin(&["volunteer", "ban", &doubter.id]);
    wait_for_corrections(&site, [true, false, false]);

    let confirmation = survey(&gpu(), 1.5);
    second.observe(&gpu(), &confirmation);
    site.admin(&["volunteer", "trust", &second.id]);
    wait_for_corrections(&site, [true, true, true]);
    let ids: Vec<_> = confirmation.iter().map(|it| it.id.to_string()).collect();
    site.admin(&["result", "withdraw"].into_iter().chain(ids.iter().map(String::as_str)).collect::<Vec<_>>());
    wait_for_corrections(&site, [true, false, false]);
    site.admin(&["volunteer", "ban", &first.id]);
    wait_for_corrections(&site, [false, false, false]);
}

#[test]
fn the_table_finds_a_device_by_the_sites_own_rules_and_best_chooses_by_the_selector() {
    let site = Site::start();
    let volunteer = site.current_volunteer();
    let (merged, other) = (named("NVIDIA Testcard One"), named("NVIDIA Testcard 2"));
    for device in [&gpu(), &merged, &other] {
        volunteer.upload(device, &usual_final(&[(5, 2.0)]));
    }
    site.admin(&["device", "merge", "nvidia-testcard-one", SLUG]);
    let probed = DeviceRecord { probed: Some(Probed::new(80, 15e3, 900.0, 6144.0, 4e3)), ..gpu() };
    volunteer.observe(&probed, &survey(&probed, 1.6));
    wait_for_corrections(&site, [true, false, false]);

    let (all, updated) = (table(&site, "single"), DeviceRecord { driver: "9.9".into(), ..gpu() });
    let other_stack = DeviceRecord { stack: Some("rusticl".into()), ..gpu() };
    let found = [updated, merged, other, other_stack].map(|it| (all.entries_of(&it).count(), all.probe_of(&it)));
    assert_eq!(found, [(1, probed.probed), (1, probed.probed), (0, None), (0, None)]);

    let size = corrected_size(&all, &probed).filter(|&size| size != 1024).unwrap();
    assert!(is_rival(&serde_json::from_value(site.json(&format!("/api/v1/best?device={SLUG}&size={size}"))).unwrap()));

    let etag = site.request(Method::GET, "/api/v1/table").send().unwrap().headers()[header::ETAG].clone();
    let again = site.request(Method::GET, "/api/v1/table").header(header::IF_NONE_MATCH, etag).send().unwrap();
    assert_eq!(again.status(), 304);
}

/// The build options of PoCL's default for a cube of 128.
fn default_options(site: &Site) -> String {
    let listing =
        Command::new(client_binary()).args(["devices", "--json"]).env("GEMMCROWD_HOME", site.folder.path()).output();
    let listing: Value = serde_json::from_str(&stdout(&listing.unwrap())).unwrap();
    let is_pocl = |device: &&Value| device["stack"] == "pocl";
    let device = listing["devices"].as_array().unwrap().iter().find(is_pocl).unwrap();
    let device: DeviceRecord = serde_json::from_value(device.clone()).unwrap();
    Recipe::for_device(&defaults(&device, &square(128))[0], &square(128), &device).unwrap().program.options
}

#[test]
fn one_volunteers_survey_makes_a_strangers_program_faster_than_a_poor_default() {
    let site = Site::start();
    let poor = default_options(&site);
    let with_poor_default = |home, arguments: &[&str]| {
        let mut command = client_command(&site, home, arguments);
        command.env("SCRIPT", "one is poor").env("POOR", &poor);
        command
    };
    let calls = site.write("calls.csv", "m,n,k\n100:160:20,100:160:20,100:160:30\n");
    stdout(&with_poor_default("volunteer", &["tune", "--size", "64", "--evals", "1"]).output().unwrap());
    stdout(&with_poor_default("volunteer", &["tune", "--shapes", &calls]).output().unwrap());
    stdout(&client(&site, "volunteer", &["upload", "--server", &site.address, "--yes"]));
    wait_until("the table has a selector", || site.page("/api/v1/table").contains(r#""gain":{"#));

    let file = site.folder.path().join("table.json");
    let export = ["export", "--format", "table", "--server", &site.address, "--out", file.to_str().unwrap()];
    site.write("table.json", "an earlier table");
    let held_by_a_program = std::fs::File::open(&file).unwrap();
    stdout(&client(&site, "stranger", &export));
    assert_eq!(std::io::read_to_string(held_by_a_program).unwrap(), "an earlier table");
    let bench = ["bench", "--size", "128", "--against", "untuned", "--runs", "1", "--json"];
    let output = with_poor_default("stranger", &bench).env("GEMMCROWD_TABLE", &file).output().unwrap();
    let report: Value = serde_json::from_str(&stdout(&output)).unwrap();
    let time_ms = |library: &str| -> f64 {
        let own = report["results"].as_array().unwrap().iter().filter(|result| result["library"] == library);
        own.map(|result| result["time_ms"]["median"].as_f64().unwrap()).sum()
    };
    assert!(time_ms("gemmcrowd") < 0.5 * time_ms("untuned"), "{report}");
}
