use std::{collections::BTreeSet, thread};

use gemmcrowd_core::{DeviceRecord, Problem, SearchExtent, Strategy};

use crate::{
    fixtures::{SLUG, final_of, gpu, usual_final},
    harness::{Site, Volunteer, text},
};

const STUDY: &str = r#"
    name = "study"
    priority = 5
    families = ["tiled"]
    strategy = "random"
    repetitions = 7
    problems = [{ size = "96:128:32", trans = "nt" }]
    parameters.tiled.tile_m = [32, 64]
"#;

/// Every problem that a machine is given until the first one comes round again.
fn tour(volunteer: &Volunteer, device: &DeviceRecord) -> Vec<Problem> {
    let mut problems = Vec::new();
    loop {
        let problem = volunteer.assignment(device).problem;
        if problems.contains(&problem) {
            return problems;
        }
        volunteer.upload(device, &final_of(problem, 50.0, &[]));
        problems.push(problem);
    }
}

#[test]
fn every_device_gets_the_common_problem_first_and_then_only_what_it_can_run_briefly() {
    let site = Site::start();
    let large = tour(&site.volunteer(), &gpu());
    assert_eq!(large[0], Problem::COMMON);
    assert_eq!(large[..9].iter().map(|problem| problem.precision).collect::<BTreeSet<_>>().len(), 5);
    assert!(large.iter().any(|problem| problem.size() == [4096; 3]) && large.iter().any(|problem| problem.n == 1));

    assert!(large.iter().any(|problem| problem.batch > 1));

    let phone = DeviceRecord {
        name: "Mali-T1".into(),
        vendor: "ARM".into(),
        architecture: None,
        compute_units: 2,
        clock_mhz: 600,
        double_precision: false,
        ..gpu()
    };
    let small = tour(&site.volunteer(), &phone);
    assert_eq!(small[0], Problem::COMMON);
    assert!(
        small.len() > 5 && small.iter().all(|problem| !problem.precision.is_double() && problem.size() != [4096; 3]),
        "{small:?}"
    );
}

#[test]
fn volunteers_who_ask_two_servers_at_once_get_different_work() {
    let site = Site::start();
    let other = Site::start_in(site.folder.clone(), &[]);
    let volunteers: Vec<_> = [&site, &other].repeat(4).into_iter().map(Site::volunteer).collect();
    let ask_all = || {
        thread::scope(|scope| {
            let threads: Vec<_> =
                volunteers.iter().map(|volunteer| scope.spawn(|| volunteer.assignment(&gpu()))).collect();
            threads.into_iter().map(|thread| thread.join().unwrap()).collect::<Vec<_>>()
        })
    };
    assert_eq!(ask_all().iter().map(|assignment| assignment.seed).collect::<BTreeSet<_>>().len(), 8);
    for volunteer in &volunteers {
        volunteer.upload(&gpu(), &usual_final(&[]));
    }
    let second = ask_all();
    assert_eq!(second.iter().map(|assignment| assignment.problem).collect::<BTreeSet<_>>().len(), 8);
    assert!(second.iter().all(|assignment| (assignment.expires_at - chrono::Utc::now()).num_minutes() == 14));
}

#[test]
fn a_new_driver_is_measured_anew() {
    let site = Site::start();
    let volunteer = site.volunteer();
    volunteer.upload(&gpu(), &usual_final(&[(1, 2.0)]));
    assert_ne!(volunteer.assignment(&gpu()).problem, Problem::COMMON);
    assert_eq!(volunteer.assignment(&DeviceRecord { driver: "2.0".into(), ..gpu() }).problem, Problem::COMMON);
}

#[test]
fn a_campaign_is_added_paused_resumed_and_cleaned() {
    let site = Site::start();
    let volunteer = site.volunteer();
    volunteer.upload(&gpu(), &usual_final(&[]));
    let file = site.write("study.toml", STUDY);
    site.admin(&["campaign", "add", &file]);
    assert!(text(&site.try_admin(&["campaign", "add", &file]).stderr).contains("--replace"));

    let assignment = volunteer.assignment(&gpu());
    assert_eq!((assignment.campaign.as_str(), assignment.problem.to_string().as_str()), ("study", "SGEMM 96x96x96 nt"));
    let method = &assignment.method;
    assert_eq!(
        (method.strategy, method.repetitions, &method.parameters["tiled"]["tile_m"]),
        (Strategy::Random, Some(7), &vec![32, 64])
    );
    let mut results = final_of(assignment.problem, 1.0, &[(1, 2.0)]);
    results.iter_mut().for_each(|measurement| measurement.campaign = Some("study".into()));
    volunteer.upload(&gpu(), &results);
    assert_eq!(volunteer.assignment(&gpu()).problem.m, 128);

    site.admin(&["campaign", "pause", "study"]);
    assert!(site.admin(&["campaign", "list"]).contains("paused"));
    assert_eq!(volunteer.assignment(&gpu()).campaign, "default");
    assert!(volunteer.ask(&gpu(), Some("study")).1.contains("paused"));
    site.admin(&["campaign", "resume", "study"]);

    let before = site.entries();
    site.admin(&["campaign", "clean", "study"]);
    assert_eq!((site.entries().len(), volunteer.assignment(&gpu()).problem.m), (1, 96));
    site.admin(&["campaign", "clean", "study", "--undo"]);
    assert_eq!(site.entries(), before);
}

#[test]
fn a_campaign_that_names_no_real_parameter_or_suits_no_device_says_so() {
    let site = Site::start();
    let output = site.try_admin(&["campaign", "add", &site.write("bad.toml", &STUDY.replace("[32, 64]", "48"))]);
    assert!(text(&output.stderr).contains("tile_m is one of"), "{output:?}");

    let huge = site.write("huge.json", r#"{"name": "huge", "problems": [{"size": "512K"}]}"#);
    assert!(site.admin(&["campaign", "add", &huge]).contains("Warning: no machine"));
    assert_eq!(site.volunteer().ask(&gpu(), Some("huge")), (204, "too_large".into()));
    assert!(site.volunteer().ask(&gpu(), Some("nothing")).1.contains("no campaign"));
    for name in ["default", "huge"] {
        site.admin(&["campaign", "pause", name]);
    }
    assert_eq!(site.volunteer().ask(&gpu(), None), (204, "paused".into()));
}

#[test]
fn a_seeded_campaign_counts_its_seeds_and_skips_devices_that_its_parameters_do_not_fit() {
    let site = Site::start();
    let campaign = "name = 'wide'\nseed = 7\nfamilies = 'simple'\nproblems = [{ size = 64 }]\nparameters.simple = { group_m = 16, group_n = 16 }";
    site.admin(&["campaign", "add", &site.write("wide.toml", campaign)]);
    let volunteer = site.volunteer();
    let seed = |_| {
        serde_json::from_str::<serde_json::Value>(&volunteer.on_new_machine().ask(&gpu(), Some("wide")).1).unwrap()["seed"].clone()
    };
    assert_eq!([(); 3].map(seed), [7, 8, 9]);
    assert_eq!(
        volunteer.ask(&DeviceRecord { max_work_group_size: 128, ..gpu() }, Some("wide")),
        (204, "unsuited".into())
    );
}

#[test]
fn cleaning_a_campaign_removes_its_hints_also_where_it_held_no_final() {
    let site = Site::start();
    let volunteer = site.volunteer();
    volunteer.upload(&gpu(), &usual_final(&[]));
    let mut searched = usual_final(&[(1, 2.0)]);
    searched[1].purpose = gemmcrowd_core::Purpose::Search;
    searched
        .iter_mut()
        .for_each(|measurement| (measurement.final_id, measurement.campaign) = (None, Some("default".into())));
    volunteer.upload(&gpu(), &searched);
    let hints =
        || site.json(&format!("/api/v1/hints?device={SLUG}&size=1024"))["hints"][0]["hints"].as_array().unwrap().len();
    assert_eq!(hints(), 2);
    site.admin(&["campaign", "clean", "default"]);
    assert_eq!(hints(), 1);
}

#[test]
fn a_campaign_is_covered_only_by_what_it_asked_for_and_then_finishes_and_can_be_removed() {
    let site = Site::start();
    let add = |name: &str| {
        let campaign =
            format!("name = '{name}'\nfamilies = 'tiled'\nstrategy = 'exhaustive'\nproblems = [{{ size = 1024 }}]");
        site.try_admin(&["campaign", "add", &site.write("c.toml", &campaign)])
    };
    assert_eq!(["all", "All", "-x"].map(|name| add(name).status.success()), [true, false, false]);
    let volunteer = site.volunteer();
    for (is_tiled, gain, search, covered) in [
        (false, 2.0, Some(SearchExtent::Exhausted), 0),
        (true, 0.0, Some(SearchExtent::Exhausted), 0),
        (true, 2.0, None, 0),
        (true, 2.0, Some(SearchExtent::Exhausted), 1),
    ] {
        assert_eq!(volunteer.ask(&gpu(), Some("ALL")).0, 200);
        let mut results = usual_final(&[(1, gain)]);
        results.iter_mut().for_each(|it| (it.campaign, it.search) = (Some("all".into()), search));
        if is_tiled {
            results[1].config = gemmcrowd_kernels::defaults(&gpu(), &Problem::COMMON).remove(0);
        }
        volunteer.upload(&gpu(), &results);
        assert!(site.page("/campaigns/all").contains(&format!("<dd>{covered} of 1")), "{is_tiled} {gain} {search:?}");
    }
    assert!(site.admin(&["campaign", "list"]).contains("finished"));
    assert_eq!(volunteer.ask(&gpu(), Some("all")), (204, "finished".into()));

    site.admin(&["campaign", "pause", "all"]);
    assert!(!site.page("/campaigns/all").contains("--campaign"));
    site.admin(&["campaign", "remove", "all"]);
    assert_eq!((site.get("/campaigns/all").0, site.entries().len()), (404, 1));
    assert!(!site.try_admin(&["campaign", "remove", "default"]).status.success());
}
