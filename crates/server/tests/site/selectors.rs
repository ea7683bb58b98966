//! The crowd's selectors, and the table of them.

use gemmcrowd_core::{
    Config, DeviceRecord, Problem,
    observation::{Finding, Observation, Survey},
};
use gemmcrowd_kernels::Table;

use crate::{
    fixtures::{SLUG, config, gpu, named, number, observation, square, usual_final},
    harness::{Site, client, stdout},
};

fn survey(number: usize, gflops: f64) -> Observation {
    let sizes = (1..=12).map(|step| 200 * step);
    let times_ms = sizes.clone().map(|size| (square(size).operations() / gflops / 1e6) as f32).collect();
    let shapes = sizes.map(|size| [size, size, size, 1]).collect();
    observation(Problem::COMMON, Finding::Survey(Survey { kernel: config(number), shapes, times_ms }))
}

/// What a library would choose on this device with the site's table.
fn choice(site: &Site, query: &str, device: &DeviceRecord) -> Option<Config> {
    let table = Table::parse(site.page(&format!("/api/v1/table?{query}")).as_bytes()).unwrap();
    table.selectors_of(device).first()?.for_device(device).choose(&square(1500), |_| true).map(|it| Config::clone(it))
}

#[test]
fn a_selector_follows_the_surveys_that_count_at_each_level_of_evidence() {
    let site = Site::start();
    assert_eq!(choice(&site, "", &gpu()), None);
    let [first, second] = [(); 2].map(|()| site.current_volunteer());
    first.upload(&gpu(), &usual_final(&[]));
    first.observe(&gpu(), &[survey(1, 100.0), survey(2, 1000.0)]);
    let choices =
        || ["single", "reproduced", "trusted"].map(|level| choice(&site, &format!("evidence={level}"), &gpu()));
    assert_eq!(choices(), [Some(config(2)), None, None]);

    let boldest = survey(3, 9000.0);
    second.observe(&gpu(), &[survey(1, 100.0), survey(2, 1000.0), boldest.clone()]);
    site.admin(&["volunteer", "trust", &first.id]);
    assert_eq!(choices(), [3, 2, 2].map(|number| Some(config(number))));
    site.admin(&["result", "withdraw", &boldest.id.to_string()]);
    assert_eq!(choices(), [2, 2, 2].map(|number| Some(config(number))));
    site.admin(&["volunteer", "ban", &second.id]);
    assert_eq!(choices(), [Some(config(2)), None, Some(config(2))]);
}

#[test]
fn the_table_finds_a_device_by_the_sites_own_rules_and_best_chooses_by_the_selector() {
    let site = Site::start();
    let volunteer = site.current_volunteer();
    let (merged, other) = (named("NVIDIA Testcard One"), named("NVIDIA Testcard 2"));
    for device in [&gpu(), &merged, &other] {
        volunteer.upload(device, &usual_final(&[(5, 2.0)]));
    }
    volunteer.observe(&gpu(), &[survey(1, 100.0), survey(2, 1000.0)]);
    site.admin(&["device", "merge", "nvidia-testcard-one", SLUG]);
    let updated = DeviceRecord { driver: "9.9".into(), ..gpu() };
    let other_stack = DeviceRecord { stack: Some("rusticl".into()), ..gpu() };
    let found = [updated, merged, other, other_stack].map(|device| choice(&site, "", &device).is_some());
    assert_eq!(found, [true, true, false, false]);

    assert_eq!(number(&site.json(&format!("/api/v1/best?device={SLUG}&size=1500"))), 2);

    let out = site.folder.path().join("table.json");
    stdout(&client(
        &site,
        "home",
        &["export", "--format", "table", "--server", &site.address, "--out", out.to_str().unwrap()],
    ));
    assert_eq!(Table::parse(&std::fs::read(out).unwrap()).unwrap().selectors_of(&gpu()).len(), 1);
}
