//! What is not one of our kernels: CLBlast's parameters, researchers' own kernels, and other tools' results.

use gemmcrowd_core::{Config, Measurement, Method, Precision, Problem};
use gemmcrowd_kernels::regions;
use reqwest::Method as Verb;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::{
    data::unzip,
    fixtures::{SLUG, final_of, gpu, number, usual_final},
    harness::{Site, Volunteer, answer},
};

pub(crate) const OWN: &str = "own-0123456789abcdef";

pub(crate) fn clblast(index: usize) -> Config {
    let method = Method { families: vec!["clblast".into()], ..Method::default() };
    let region = regions(&gpu(), &Problem::COMMON, &method).unwrap().remove(0);
    region.space.config(&region.starts[index])
}

pub(crate) fn own() -> Config {
    Config { family: OWN.into(), revision: 1, parameters: [("TILE".into(), 4)].into() }
}

/// Our kernel 1 at twice the default's speed, and `other` at three times.
pub(crate) fn beaten_by(other: Config, problem: Problem) -> Vec<Measurement> {
    let mut measurements = final_of(problem, 1.0, &[(1, 2.0), (2, 3.0)]);
    measurements[2].config = other;
    measurements
}

pub(crate) fn import(device: Value, times_ms: &[f64]) -> Value {
    let result = |(index, time_ms)| json!({ "problem": Problem::COMMON, "library": "clblast", "config": clblast(index).parameters, "time_ms": time_ms });
    let results: Vec<_> = times_ms.iter().enumerate().map(result).collect();
    json!({ "tool": "clblast_tuner", "statistic": "minimum", "scope": "kernel", "device": device, "results": results })
}

pub(crate) fn send(volunteer: &Volunteer, import: &Value) -> Vec<Value> {
    let (status, body) = answer(volunteer.request(Verb::PUT, &format!("imports/{}", Uuid::new_v4())).json(import));
    assert_eq!(status, 200, "{body}");
    let receipt: Value = serde_json::from_str(&body).unwrap();
    receipt["results"].as_array().unwrap().iter().map(|verdict| verdict["status"].clone()).collect()
}

#[test]
fn clblast_ranks_is_labelled_in_half_precision_and_is_offered_as_its_own_files() {
    let site = Site::start();
    site.volunteer().upload(&gpu(), &beaten_by(clblast(0), Problem::COMMON));
    let entry = site.entry();
    assert_eq!(entry["family"], "clblast");
    let zip = site.request(Verb::GET, &format!("/api/v1/results/{}/kernel.zip", entry["result_id"].as_str().unwrap()));
    let files = unzip(zip.send().unwrap().bytes().unwrap().into());
    assert_eq!(files.keys().collect::<Vec<_>>(), ["clblast_xgemm_1_32.json", "override.c"]);
    let page = site.page(&format!("/devices/{SLUG}"));
    assert!(page.contains("CLBlastOverrideParameters") && !page.contains("sums in half"));

    let best = |rest: &str| site.json(&format!("/api/v1/best?device={SLUG}&size=1024{rest}"));
    assert_eq!((number(&best("")), &best("&family=clblast")["config"]), (1, &entry["config"]));
    site.volunteer().upload(&gpu(), &beaten_by(clblast(0), Problem { precision: Precision::H, ..Problem::COMMON }));
    assert!(site.page("/?precision=h").contains("sums in half"));
}

#[test]
fn imported_parameters_name_their_kernel_and_are_offered_and_a_default_that_only_stood_by_says_so() {
    let site = Site::start();
    send(&site.volunteer(), &import(json!({ "name": gpu().name }), &[0.5]));
    let row = &crate::harness::rows_of(&site.page(&format!("/devices/{SLUG}")))[0];
    assert!(
        ["clblast Xgemm ", "Make CLBlast use this", "CLBlastOverrideParameters"].iter().all(|it| row.contains(it)),
        "{row}"
    );

    let mut results = final_of(Problem::COMMON, 1.0, &[(1, 0.5)]);
    results[1].config = clblast(0);
    site.volunteer().upload(&gpu(), &results);
    for (query, verdict) in [("", ">Counts for the speed alone"), ("?family=clblast", ">Counts<")] {
        let page = site.page(&format!("/devices/{SLUG}/entries/s-1024-nn{query}"));
        assert!(page.contains(verdict) && !page.contains("No vote"), "{page}");
    }
}

#[test]
fn a_researchers_kernel_is_shown_but_takes_no_entry_and_goes_only_to_those_who_have_it() {
    let site = Site::start();
    let (stranger, mut holder) = (site.volunteer(), site.volunteer());
    holder.upload(&gpu(), &beaten_by(own(), Problem::COMMON));
    assert_eq!(number(&site.entry()), 1);
    assert_eq!(site.json(&format!("/api/v1/leaderboard?family={OWN}"))["entries"][0]["config"], json!({ "TILE": 4 }));
    assert!(site.page(&format!("/devices/{SLUG}")).contains(OWN));
    assert!(!json!(stranger.assignment(&gpu())).to_string().contains(OWN));

    for (name, line, extra, reason) in [
        ("mine", "kernel = '0123456789ABCDEF'", OWN, "needs_kernel"),
        ("theirs", "families = 'clblast'", "clblast", "needs_clblast"),
    ] {
        site.admin(&[
            "campaign",
            "add",
            &site.write("c.toml", &format!("name = '{name}'\n{line}\n[[problems]]\nsize = 1024")),
        ]);
        holder.extra_families = [extra.into()].into();
        assert_eq!((stranger.ask(&gpu(), Some(name)), holder.ask(&gpu(), Some(name)).0), ((204, reason.into()), 200));
    }
    holder.extra_families = [OWN.into()].into();
    assert_eq!(serde_json::from_str::<Value>(&holder.ask(&gpu(), Some("mine")).1).unwrap()["incumbent"]["family"], OWN);

    let hostile = Config { parameters: [("<b>".into(), 1)].into(), ..own() };
    assert_eq!(holder.upload(&gpu(), &beaten_by(hostile, Problem::COMMON)).results[2].status.as_str(), "refused");
}

#[test]
fn an_import_is_stored_once_shown_with_its_label_hinted_and_never_ranked() {
    let site = Site::start();
    let (volunteer, file) = (site.volunteer(), import(json!({ "name": "NVIDIA Testcard 1" }), &[0.5, 0.25, 1e-9]));
    assert_eq!(send(&volunteer, &file), ["stored", "stored", "refused"]);
    let second = site.volunteer();
    assert_eq!(send(&second, &file), ["duplicate", "duplicate", "refused"]);
    let page = site.page(&format!("/devices/{SLUG}"));
    assert!(page.contains("minimum of the bare kernel") && page.contains("8,590") && !page.contains("4,295"), "{page}");
    assert_eq!(site.entries().len(), 0);

    // The first real record joins the model that the file named, and says what it is.
    site.volunteer().upload(&gpu(), &usual_final(&[]));
    assert_eq!(site.json("/api/v1/devices")["devices"][0]["compute_units"], 80);
    assert_eq!((&site.entry()["device"]["slug"], number(&site.entry())), (&json!(SLUG), 0));
    let hints = || site.json(&format!("/api/v1/hints?device={SLUG}&size=2048&family=clblast"))["hints"].clone();
    let hinted =
        |index: usize| (hints()[0]["hints"][index]["config"].clone(), hints()[0]["hints"][index]["share"].clone());
    assert_eq!(
        [hinted(0), hinted(1)],
        [(json!(clblast(1).parameters), json!(1.0)), (json!(clblast(0).parameters), json!(0.5))]
    );

    let listed = || site.json("/api/v1/imports")["imports"].as_array().unwrap().clone();
    let id = listed()[0]["import_id"].as_str().unwrap().to_owned();
    let result = listed()[0]["id"].as_str().unwrap().to_owned();
    for (id, left) in [(&id, 0), (&result, 1)] {
        site.admin(&["result", "withdraw", id]);
        assert_eq!((listed().len(), hints()[0]["hints"].as_array().map_or(0, Vec::len)), (left, left));
        site.admin(&["result", "restore", id]);
        assert_eq!(listed().len(), 2);
    }
    assert_eq!(
        site.admin(&["volunteer", "list", &volunteer.id]).lines().nth(1).unwrap().split_whitespace().last(),
        Some("2")
    );
    for (sender, command, left) in [(&volunteer, "erase", 2), (&second, "ban", 0)] {
        site.admin(&["volunteer", command, &sender.id]);
        assert_eq!(listed().len(), left);
    }
    let volunteer = site.volunteer();
    assert_eq!(send(&volunteer, &file), ["stored", "stored", "refused"]);

    // A made-up twin does not make the name ambiguous.
    send(&volunteer, &import(json!({ "name": gpu().name, "compute_units": 3 }), &[0.6]));
    assert_eq!(site.json("/api/v1/best?name=NVIDIA%20Testcard%201&size=1024")["match"], "exact");
    send(&volunteer, &import(json!({ "name": "Testcard One" }), &[0.75]));
    site.admin(&["device", "merge", "testcard-one", SLUG]);
    assert_eq!(site.json(&format!("/api/v1/imports?device={SLUG}"))["imports"].as_array().unwrap().len(), 3);
}
