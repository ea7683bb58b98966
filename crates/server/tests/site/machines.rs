//! What a volunteer is told after an upload, and the page that they share.

use gemmcrowd_core::{
    DeviceRecord, Precision, Problem,
    observation::{Finding, LibraryTiming, Peak, Peer},
    protocol::{MachineSummary, News, Place, ShareOfLibrary},
};
use reqwest::Method;
use serde_json::json;

use crate::{
    fixtures::{config, final_of, gpu, named, observation, square, usual_final},
    harness::{Site, Volunteer, answer, rows_of},
};

fn summary(volunteer: &Volunteer) -> MachineSummary {
    serde_json::from_value(volunteer.site.json(&format!("/api/v1/machines/{}", volunteer.machine))).unwrap()
}

#[test]
fn a_machine_has_its_own_speeds_and_a_percentile_only_among_many() {
    let site = Site::start();
    let owner = site.current_volunteer();
    let path = format!("/machines/{}", owner.machine);
    assert_eq!(site.get(&path).0, 404);
    let double = Problem { precision: Precision::D, ..square(512) };
    owner.upload(&DeviceRecord { driver: "0.9".into(), ..gpu() }, &usual_final(&[(1, 9.0)]));
    for (problem, gain) in [(Problem::COMMON, 2.0), (square(256), 2.0), (square(2048), 2.0), (double, 1.02)] {
        owner.upload(&gpu(), &final_of(problem, 1.0, &[(1, gain)]));
    }
    let timing =
        LibraryTiming { library: Peer::Cublas, version: None, time_ms: 0.4, kernel: config(1), winner_ms: 0.5 };
    let peak = Peak { gflops: Problem::COMMON.gflops(0.125), gbs: 100.0 };
    owner.observe(&gpu(), &[Finding::Library(timing), Finding::Peak(peak)].map(|it| observation(Problem::COMMON, it)));
    site.volunteer().upload(&named("NVIDIA Testcard 2"), &final_of(Problem::COMMON, 0.1, &[]));
    site.volunteer().upload(&gpu(), &usual_final(&[(1, 2.5)]));

    let own = summary(&owner);
    assert_eq!(Vec::from_iter(own.speeds.iter().map(|it| it.problem)), [Problem::COMMON, square(2048), double]);
    let first = &own.speeds[0];
    assert_eq!((first.gflops, first.gain, first.share_of_peak), (Problem::COMMON.gflops(0.5), 2.0, Some(0.25)));
    assert_eq!(first.libraries, [ShareOfLibrary { library: Peer::Cublas, share: 0.8, is_host_bound: false }]);
    assert_eq!(
        (own.problems, own.among_machines, own.among_models),
        (4, Place { place: 2, of: 2 }, Place { place: 2, of: 2 })
    );
    let page = site.page(&path);
    assert_eq!(rows_of(&page)[0], "SGEMM 1024³ nn 4,295 2.00× 25% 80% of cuBLAS");
    assert_eq!(rows_of(&page)[2], "DGEMM 512³ nn 274 a tie not probed none timed");
    assert!(page.contains("too few for a percentile") && !page.contains("at least as fast as"));
    assert!(page.contains(r#"<meta property="og:title" content="NVIDIA Testcard 1 at 4,295 GFLOP/s">"#));

    // The address is public, so anyone can name this machine.
    Volunteer { machine: owner.machine, ..site.volunteer() }.upload(&gpu(), &usual_final(&[(1, 1.1)]));
    assert_eq!(summary(&owner).speeds, own.speeds);

    for _ in 0..9 {
        site.volunteer().upload(&gpu(), &usual_final(&[(1, 1.9)]));
    }
    assert!(site.page(&path).contains("at least as fast as <b>90%</b> of the other 10"));
    site.admin(&["volunteer", "ban", &owner.id]);
    assert_eq!(summary(&owner).among_machines, Place { place: 11, of: 11 });
}

#[test]
fn a_receipt_says_what_was_new_to_the_site() {
    let site = Site::start();
    let (first, second, common) = (site.volunteer(), site.volunteer(), || vec![Problem::COMMON]);
    let news = |volunteer: &Volunteer, gains| volunteer.upload(&gpu(), &usual_final(gains)).news;
    assert_eq!(news(&first, &[(1, 2.0)]), News { is_new_model: true, first_entries: common(), ..News::default() });
    assert_eq!(news(&second, &[(2, 3.0)]), News { taken_entries: common(), ..News::default() });
    assert_eq!(news(&first, &[(2, 2.9)]), News { confirmed_entries: common(), ..News::default() });
    assert_eq!([news(&first, &[(2, 2.9)]), news(&second, &[(2, 3.0)])], [News::default(), News::default()]);
}

#[test]
fn a_name_that_is_taken_is_answered_with_the_one_that_pages_show() {
    let site = Site::start();
    let rename = |volunteer: &Volunteer| {
        let (_, body) = answer(volunteer.request(Method::PATCH, "volunteers/me").json(&json!({ "name": "Ada" })));
        serde_json::from_str::<gemmcrowd_core::protocol::Volunteer>(&body).unwrap().shown_as
    };
    let (first, second) = (site.volunteer(), site.volunteer());
    assert_eq!([rename(&first), rename(&second)], [None, Some(format!("Ada ({})", &second.id[..4]))]);
}
