use std::thread;

use gemmcrowd_core::{
    Config, Measurement, Outcome, Problem, limits,
    protocol::{Disposition, Receipt},
};
use reqwest::Method;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::{
    fixtures::{gpu, named, usual_final},
    harness::{Site, answer},
    other_origins::{beaten_by, own},
};

fn statuses(receipt: &Receipt) -> Vec<Disposition> {
    receipt.results.iter().map(|verdict| verdict.status).collect()
}

#[test]
fn a_measurement_is_stored_once_however_often_and_wherever_it_is_sent() {
    let site = Site::start();
    let other = Site::start_in(site.folder.clone(), &[]);
    let volunteer = site.volunteer();
    let measurements = usual_final(&[(1, 2.0), (2, 1.5)]);
    let receipts: Vec<_> = thread::scope(|scope| {
        let send = |site| {
            scope.spawn({
                let (volunteer, measurements) =
                    (crate::harness::Volunteer { site, ..volunteer.clone() }, &measurements);
                move || volunteer.upload(&gpu(), measurements)
            })
        };
        [&site, &other, &site, &other].map(send).map(|thread| thread.join().unwrap()).into()
    });
    let all: Vec<_> = receipts.iter().flat_map(statuses).collect();
    let count = |status| all.iter().filter(|&&other| other == status).count();
    assert_eq!((count(Disposition::Stored), count(Disposition::Duplicate)), (3, 9));
    assert_eq!(site.entry(), other.entry());
}

#[test]
fn each_impossible_measurement_is_refused_alone_with_its_reason() {
    fn samples(measurement: &mut Measurement, samples_ms: Vec<f64>) {
        let Outcome::Timed(timed) = &mut measurement.outcome else { unreachable!() };
        timed.samples_ms = samples_ms;
    }
    type Spoiler = fn(&mut Measurement);
    let cases: [(Spoiler, Disposition, &str); 11] = [
        (|it| it.measured_at = "2016-12-31T23:59:60.5Z".parse().unwrap(), Disposition::Refused, "clock"),
        (|it| _ = it.config.parameters.insert("item_m".into(), 3), Disposition::Refused, "item_m is one of"),
        (|it| _ = it.config.parameters.insert("vector".into(), 8), Disposition::Refused, "vector must divide"),
        (|it| samples(it, vec![-1.0]), Disposition::Refused, "not positive"),
        (|it| samples(it, vec![1e-9]), Disposition::Refused, "beyond any device"),
        (|it| samples(it, vec![1.0; 257]), Disposition::Refused, "257 samples"),
        (|it| it.problem.k = 1 << 25, Disposition::Refused, "outside 1 to 16777216"),
        (|it| it.campaign = Some("a\0b".into()), Disposition::Refused, "NUL"),
        (|it| it.measured_at += chrono::TimeDelta::days(9), Disposition::TryLater, "clock"),
        (|it| it.config.revision += 1, Disposition::TryLater, "revision"),
        (|it| it.config.family = "quantum".into(), Disposition::TryLater, "quantum"),
    ];
    let site = Site::start();
    let volunteer = site.volunteer();
    for (spoil, status, reason) in cases {
        let mut measurements = usual_final(&[(1, 2.0)]);
        spoil(&mut measurements[1]);
        let receipt = volunteer.upload(&gpu(), &measurements);
        assert_eq!(statuses(&receipt), [Disposition::Stored, status], "{reason}");
        assert!(receipt.results[1].reason.as_ref().unwrap().contains(reason), "{:?}", receipt.results[1]);
    }
    assert_eq!(site.entry()["gain"], 1.0);
}

#[test]
fn a_malformed_or_oversized_batch_fails_whole_and_names_the_cause() {
    let site = Site::start();
    let volunteer = site.volunteer();
    let sound = usual_final(&[(1, 2.0)]);
    let mut malformed = serde_json::to_value(volunteer.batch(&gpu(), &sound)).unwrap();
    malformed["measurements"][1]["problem"]["m"] = "many".into();
    let mut nested = json!(volunteer.batch(&gpu(), &sound));
    nested["measurements"][0]["unknown"] = json!(vec![[[[[0; 0]]]]; 9_000]);
    let crowded: Vec<_> = (0..501).flat_map(|_| usual_final(&[(1, 2.0)])).collect();
    let put = |body: Vec<u8>| answer(volunteer.request(Method::PUT, &format!("batches/{}", Uuid::new_v4())).body(body));
    let cases = [
        (volunteer.put(&malformed), 400, "measurements[1].problem.m"),
        (put(b"{".to_vec()), 400, "malformed"),
        (put(vec![b' '; limits::BODY_BYTES + 1]), 413, "8 MiB"),
        (volunteer.put(&volunteer.batch(&gpu(), &crowded)), 422, "more than 1000"),
        (volunteer.put(&volunteer.batch(&named(&"x".repeat(5000)), &sound)), 422, "device.name"),
        (volunteer.put(&nested), 422, "more values"),
        (answer(site.request(Method::PUT, "/api/v1/batches/1").json(&json!({}))), 401, "Bearer"),
    ];
    for ((status, body), expected, cause) in cases {
        let document: Value = serde_json::from_str(&body).unwrap();
        assert_eq!((status, &document["status"]), (expected, &json!(expected)), "{body}");
        assert!(document["detail"].as_str().unwrap().contains(cause), "{body}");
    }
    assert_eq!(site.get(&format!("/api/v1/results/{}", sound[0].id)).0, 404);
}

#[test]
fn a_kernel_with_the_most_and_longest_parameter_names_is_stored() {
    let site = Site::start();
    let name = || format!("p{}{}", Uuid::new_v4().simple(), Uuid::new_v4().simple())[..limits::NAME_CHARS].to_owned();
    let config = Config { parameters: (0..limits::PARAMETERS).map(|_| (name(), u32::MAX)).collect(), ..own() };
    let receipt = site.volunteer().upload(&gpu(), &beaten_by(config, Problem::COMMON));
    assert_eq!(statuses(&receipt), [Disposition::Stored; 3]);
}
