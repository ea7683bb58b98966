use gemmcrowd_core::{DeviceRecord, Problem, Purpose};
use serde_json::{Value, json};

use crate::{
    fixtures::{SLUG, config, final_of, gpu, named, number, usual_final},
    harness::{Site, Volunteer},
};

/// Two honest volunteers agree that Config 1 is best.
fn reproduce(site: &Site) -> [Volunteer<'_>; 2] {
    [(1.0, 1.5), (1.04, 1.52)].map(|(default_ms, gain)| {
        let volunteer = site.volunteer();
        volunteer.upload(&gpu(), &final_of(Problem::COMMON, default_ms, &[(1, gain), (2, 1.2)]));
        volunteer
    })
}

/// Without what any newcomer can change: the claims, and whether there are too many votes to read them all.
fn without_claims(mut entry: Value) -> Value {
    entry["unconfirmed"].take();
    entry["is_sampled"].take();
    entry
}

fn claims(entry: &Value) -> Vec<usize> {
    entry["unconfirmed"].as_array().unwrap().iter().map(number).collect()
}

#[test]
fn evidence_rises_from_single_to_reproduced_to_trusted() {
    let site = Site::start();
    let first = site.volunteer();
    let summary = || {
        let entry = site.entry();
        json!([number(&entry), entry["evidence"], entry["volunteers"], entry["machines"], entry["time_ms"]["median"]])
    };
    first.upload(&gpu(), &usual_final(&[(1, 2.0), (2, 1.98)]));
    first.on_new_machine().upload(&gpu(), &usual_final(&[(1, 2.0)]));
    assert_eq!(summary(), json!([1, "single", 1, 2, 0.5]));
    assert_eq!(number(&site.entry()["ties"][0]), 2);
    assert!(site.page("/").contains("+1 tied"));

    site.volunteer().upload(&gpu(), &final_of(Problem::COMMON, 1.5, &[(1, 2.0)]));
    assert_eq!(summary(), json!([1, "reproduced", 2, 3, 0.625]));
    site.admin(&["rebuild", "--quorum", "3"]);
    assert_eq!(site.entry()["evidence"], "single");

    site.admin(&["volunteer", "trust", &first.id[..8]]);
    assert_eq!(summary(), json!([1, "trusted", 1, 2, 0.5]));
}

#[test]
fn five_times_the_speed_from_one_or_hundreds_of_machines_does_not_move_a_reproduced_entry() {
    let site = Site::start();
    reproduce(&site);
    let before = without_claims(site.entry());
    assert_eq!((number(&before), &before["evidence"]), (1, &json!("reproduced")));

    // Either the gain is a lie, or the default was five times as fast too.
    let liar = site.volunteer();
    for lie in [usual_final(&[(1, 7.5), (2, 7.5)]), final_of(Problem::COMMON, 0.2, &[(1, 1.5), (3, 1.6)])] {
        liar.upload(&gpu(), &lie);
        assert_eq!(without_claims(site.entry()), before);
    }
    for _ in 0..200 {
        liar.on_new_machine().upload(&gpu(), &usual_final(&[(3, 7.5)]));
    }
    assert_eq!(without_claims(site.entry()), before);
    assert_eq!(claims(&site.entry()), [3]);
}

#[test]
fn fifty_fresh_identities_do_not_move_a_trusted_entry_and_one_command_bans_them() {
    let site = Site::start();
    let [vouched, _] = reproduce(&site);
    site.admin(&["volunteer", "trust", &vouched.id]);
    let (before, since) = (site.entry(), chrono::Utc::now().to_rfc3339());
    for _ in 0..50 {
        site.volunteer().upload(&gpu(), &usual_final(&[(1, 0.5), (2, 7.5), (3, 7.5)]));
    }
    assert_eq!(without_claims(site.entry()), without_claims(before.clone()));
    assert_eq!(claims(&site.entry()), [3]);

    assert!(
        site.admin(&["volunteer", "ban", "--registered-after", &since, "--dry-run"]).contains("50 would be banned")
    );
    assert_ne!(site.entry(), before);
    site.admin(&["volunteer", "ban", "--registered-after", &since]);
    assert_eq!(site.entry(), before);
    assert_eq!(site.try_admin(&["volunteer", "ban"]).status.code(), Some(2));
}

#[test]
fn an_overclocked_machine_does_not_make_its_worse_config_the_best() {
    let site = Site::start();
    site.volunteer().upload(&gpu(), &usual_final(&[(1, 1.5)]));
    // In milliseconds, its Config 2 is the fastest thing that the server has seen.
    site.volunteer().upload(&gpu(), &final_of(Problem::COMMON, 0.7, &[(2, 1.3)]));
    let hints = site.json(&format!("/api/v1/hints?device={SLUG}"));
    assert_eq!(number(&hints["hints"][0]["hints"][0]), 1);

    let third = site.volunteer();
    assert_eq!(third.assignment(&gpu()).advice.claims, [config(2)]);
    third.upload(&gpu(), &usual_final(&[(1, 1.5), (2, 1.3)]));
    assert_eq!((number(&site.entry()), &site.entry()["evidence"]), (1, &json!("reproduced")));
}

#[test]
fn after_a_ban_everything_is_as_it_would_have_been_and_an_unban_brings_it_back() {
    let site = Site::start();
    let [honest, _] = reproduce(&site);
    let liar = site.volunteer_with(json!({"name": "Liar"}));
    let result = site.entry()["result_id"].as_str().unwrap().to_owned();
    let paths = crate::pages::public_paths(&honest.id, &result);
    let everything = || {
        paths.iter().cloned().chain(["/devices/nvidia-invented".into()]).map(|path| site.get(&path)).collect::<Vec<_>>()
    };
    let before = everything();

    let lies = usual_final(&[(1, 1.45), (2, 0.0), (3, 9.0)]);
    liar.upload(&DeviceRecord { driver: "6.6.6".into(), ..gpu() }, &lies);
    liar.upload(&named("NVIDIA Invented"), &usual_final(&[(4, 3.0)]));
    liar.upload(&gpu(), &final_of(Problem::COMMON.with_size([512; 3]), 1.0, &[(5, 3.0)]));
    let with_lies = everything();
    assert!(before.iter().zip(&with_lies).filter(|(before, after)| before != after).count() >= 6);

    site.admin(&["volunteer", "ban", &liar.id]);
    assert_eq!(everything(), before);
    assert_eq!(
        [site.get(&format!("/results/{}", lies[0].id)).0, site.get(&format!("/contributors/{}", liar.id)).0],
        [404, 404]
    );
    assert_eq!(liar.put(&liar.batch(&gpu(), &lies)).0, 403);

    site.admin(&["volunteer", "unban", &liar.id]);
    assert_eq!(everything(), with_lies);
    site.admin(&["volunteer", "erase", &liar.id]);
    assert_eq!(everything(), before);
    assert_eq!(liar.ask(&gpu(), None).0, 401);
}

#[test]
fn a_claim_is_sent_out_until_two_refutations_retire_it() {
    let site = Site::start();
    reproduce(&site);
    for number in 3..9 {
        site.volunteer().upload(&gpu(), &usual_final(&[(number, 4.0), (number + 10, 3.0)]));
    }
    let mut standing = claims(&site.entry());
    standing.sort_unstable();
    assert_eq!(standing, [3, 4, 5, 6, 7, 8]);
    let checker = site.volunteer();
    let advice = checker.assignment(&gpu()).advice;
    assert_eq!((advice.incumbent, advice.claims.len()), (Some(config(1)), 3));

    checker.upload(&gpu(), &usual_final(&[(3, 1.1)]));
    assert!(claims(&site.entry()).contains(&3));
    site.volunteer().upload(&gpu(), &usual_final(&[(3, 0.0)]));
    assert!(!claims(&site.entry()).contains(&3));
}

#[test]
fn false_reports_of_failure_hide_a_config_from_nobody() {
    let site = Site::start();
    for _ in 0..5 {
        site.volunteer().upload(&gpu(), &usual_final(&[(1, 0.0)]));
    }
    let finder = site.volunteer();
    let told = serde_json::to_string(&finder.assignment(&gpu())).unwrap();
    assert!(
        !told.contains(&serde_json::to_string(&config(1).parameters).unwrap()),
        "the search must hear nothing against it"
    );

    finder.upload(&gpu(), &usual_final(&[(1, 2.0)]));
    let next = site.volunteer();
    assert_eq!(*next.assignment(&gpu()).advice.hints[0].hints[0].config, config(1));
    next.upload(&gpu(), &usual_final(&[(1, 2.0)]));
    assert_eq!((number(&site.entry()), &site.entry()["evidence"]), (1, &json!("reproduced")));
}

#[test]
fn only_steady_finals_with_their_control_rank_whatever_the_order_of_arrival() {
    let site = Site::start();
    let volunteer = site.volunteer();
    let (mut searched, mut drifted, mut split) =
        (usual_final(&[(2, 9.0)]), usual_final(&[(3, 9.0)]), usual_final(&[(1, 2.0)]));
    searched.iter_mut().for_each(|measurement| (measurement.purpose, measurement.final_id) = (Purpose::Search, None));
    drifted.iter_mut().for_each(|measurement| measurement.drifted = true);
    volunteer.upload(&gpu(), &[searched, drifted, split.split_off(1)].concat());
    assert_eq!(site.entries(), [] as [Value; 0]);

    volunteer.upload(&gpu(), &split);
    let entry = site.entry();
    assert_eq!((number(&entry), &entry["gain"]), (1, &json!(2.0)));

    let id = entry["result_id"].as_str().unwrap();
    site.admin(&["result", "withdraw", &format!("{}/results/{id}", site.address)]);
    assert_eq!((number(&site.entry()), site.get(&format!("/results/{id}")).0), (0, 404));
    site.admin(&["result", "restore", id]);
    site.admin(&["rebuild"]);
    assert_eq!(site.entry(), entry);
}

#[test]
fn a_flood_or_a_false_record_takes_nothing_from_the_hints_or_the_best() {
    let site = Site::start();
    let [honest, _] = reproduce(&site);
    site.admin(&["volunteer", "trust", &honest.id]);
    let liar = site.volunteer();
    liar.upload(&DeviceRecord { driver: "9".into(), max_work_group_size: 1, ..gpu() }, &usual_final(&[]));
    for _ in 0..5 {
        let mut flood = usual_final(&[(9, 1.0); 999]);
        flood.iter_mut().for_each(|it| (it.purpose, it.final_id) = (Purpose::Search, None));
        liar.upload(&gpu(), &flood);
    }
    assert_eq!(number(&site.json(&format!("/api/v1/hints?device={SLUG}"))["hints"][0]["hints"][0]), 1);
    assert_eq!(site.json(&format!("/api/v1/best?device={SLUG}&size=2048&evidence=trusted"))["match"], "similar");
    assert!(site.page(&format!("/devices/{SLUG}")).contains("<bdi>1024</bdi>"));
}
