//! The same for the research pages, a campaign and credit, after each of a series of uploads, withdrawals and bans.

use std::collections::BTreeMap;

use gemmcrowd_core::{
    Problem, SearchExtent,
    observation::{Energy, Finding, LibraryTiming, Peer, Transfer},
};
use serde_json::Value;

use super::{median, time_ms};
use crate::{
    fixtures::{SLUG, config, final_of, gpu, named, number, observation},
    harness::{Site, Volunteer, links_of, rows_of},
};

const DEFAULT_MS: f64 = 2.0;
const OTHERS_WINNER: usize = 9;

/// One final and what was observed after it, as it was sent.
struct Visit {
    volunteer: String,
    result: String,
    winner_ms: f64,
    /// The library's time, the transfer's time and the joules.
    figure: f64,
    observations: Vec<String>,
    is_observation_withdrawn: bool,
    is_after_widening: bool,
}

struct Story<'a> {
    site: &'a Site,
    visits: Vec<Visit>,
    banned: Vec<String>,
}

impl Story<'_> {
    fn visit(&mut self, volunteer: &Volunteer, winner: usize, winner_ms: f64, figure: f64) {
        let mut results = final_of(Problem::COMMON, DEFAULT_MS, &[(winner, DEFAULT_MS / winner_ms)]);
        results
            .iter_mut()
            .for_each(|it| (it.campaign, it.search) = (Some("all".into()), Some(SearchExtent::Exhausted)));
        volunteer.upload(&gpu(), &results);
        let (kernel, time_ms, joules) = (config(winner), figure, figure);
        let (clock_mhz, memory_clock_mhz, celsius) = (None, None, None);
        let observations = [
            Finding::Library(LibraryTiming {
                library: Peer::Cublas,
                version: None,
                time_ms,
                kernel: kernel.clone(),
                winner_ms,
            }),
            Finding::Transfer(Transfer {
                kernel: config(OTHERS_WINNER),
                time_ms: Some(time_ms),
                failure: None,
                winner_ms,
            }),
            Finding::Energy(Energy {
                kernel,
                time_ms,
                joules,
                uncertainty_joules: 0.0,
                clock_mhz,
                memory_clock_mhz,
                celsius,
            }),
        ];
        let observations = observations.map(|finding| observation(Problem::COMMON, finding));
        volunteer.observe(&gpu(), &observations);
        self.visits.push(Visit {
            volunteer: volunteer.id.clone(),
            result: results[1].id.to_string(),
            winner_ms,
            figure,
            observations: observations.iter().map(|it| it.id.to_string()).collect(),
            is_observation_withdrawn: false,
            is_after_widening: true,
        });
        self.check();
    }

    fn admin(&self, arguments: &[&str]) {
        self.site.admin(arguments);
        self.check();
    }

    fn check(&self) {
        let raw = self.site.json(&format!("/api/v1/results?device={SLUG}&purpose=final"))["results"].take();
        let mut by_config = BTreeMap::<_, Vec<&Value>>::new();
        raw.as_array()
            .unwrap()
            .iter()
            .rev()
            .for_each(|result| by_config.entry(number(result)).or_default().push(result));
        // Each volunteer times a Config once, and all machines are equally fast.
        let standing = |results: &&Vec<&Value>| (results.len() > 1, (1e6 / time_ms(results[0])) as u64);
        let entry = by_config.values().max_by_key(standing).map_or(&[][..], Vec::as_slice);
        let config_of = |visit: &Visit| {
            by_config.iter().find(|(_, all)| all.iter().any(|it| it["id"] == *visit.result)).map(|it| *it.0)
        };
        let observed =
            || self.visits.iter().filter(|it| !it.is_observation_withdrawn && !self.banned.contains(&it.volunteer));

        let libraries = latest_median(observed().filter(|it| config_of(it).is_some()), |it| it.figure / it.winner_ms);
        self.has_row("/libraries", libraries.map(|share| format!("cuBLAS {share:.2}× ")));
        for config in 1..=3 {
            let joules = latest_median(observed().filter(|it| config_of(it) == Some(config)), |it| it.figure);
            let rows = self.site.json("/api/v1/energy")["energy"].take();
            let row = rows.as_array().unwrap().iter().find(|row| number(row) == config);
            assert_eq!(row.map(|row| row["joules"].as_f64().unwrap()), joules);
        }
        if let Some(found) = entry.first() {
            let share = latest_median(observed(), |it| time_ms(found) / it.figure).unwrap();
            self.has_row(
                &format!("/transfers?devices={SLUG},nvidia-testcard-2"),
                Some(format!("of B {:.0}% its winner", 100.0 * share)),
            );
        }

        let is_covered = self.visits.iter().any(|it| it.is_after_widening && !self.banned.contains(&it.volunteer));
        assert!(self.site.page("/campaigns/all").contains(&format!("<dd>{} of 1<", u8::from(is_covered))));

        for visit in self.visits.iter().filter(|it| !self.banned.contains(&it.volunteer)) {
            let place = entry.iter().position(|result| result["contributor"] == *visit.volunteer);
            let page = self.site.page(&format!("/contributors/{}", visit.volunteer));
            for (name, has) in [("Records", place == Some(0)), ("Confirmations", place > Some(0))] {
                assert!(
                    page.contains(&format!("<dt>{name}</dt><dd>{}<", u8::from(has))),
                    "{name} of {place:?}: {page}"
                );
            }
        }
        for path in ["/libraries", "/energy"] {
            for link in links_of(&self.site.page(path)).iter().filter(|link| link.starts_with("/devices/")) {
                assert_eq!(self.site.get(link).0, 200, "{path} links to {link}");
            }
        }
    }

    fn has_row(&self, path: &str, expected: Option<String>) {
        let rows = rows_of(&self.site.page(path));
        assert!(
            expected.as_ref().map_or(rows.is_empty(), |it| rows.iter().any(|row| row.contains(it))),
            "{expected:?}: {rows:#?}"
        );
    }
}

/// Each volunteer has one voice, their latest.
fn latest_median<'a>(visits: impl Iterator<Item = &'a Visit>, figure: impl Fn(&Visit) -> f64) -> Option<f64> {
    let latest: BTreeMap<_, _> = visits.map(|visit| (&visit.volunteer, figure(visit))).collect();
    (!latest.is_empty()).then(|| median(latest.into_values().collect()))
}

#[test]
fn research_campaigns_and_credit_follow_from_the_raw_results_as_the_site_changes() {
    let site = Site::start();
    let campaign = |items: &str| {
        let head = "name = 'all'\nfamilies = 'simple'\nstrategy = 'exhaustive'\nproblems = [{ size = 1024 }]";
        site.write("all.toml", &format!("{head}\nparameters.simple.item_m = {items}"))
    };
    site.admin(&["campaign", "add", &campaign("[1, 2, 4]")]);
    site.volunteer().upload(&named("NVIDIA Testcard 2"), &final_of(Problem::COMMON, 1.0, &[(OTHERS_WINNER, 2.0)]));
    let [first, second, third] = [(); 3].map(|()| site.current_volunteer());
    let mut story = Story { site: &site, visits: Vec::new(), banned: Vec::new() };

    story.visit(&first, 1, 1.0, 0.9);
    story.visit(&second, 2, 0.25, 0.8);
    story.visit(&third, 2, 0.25, 0.5);
    story.admin(&["volunteer", "trust", &third.id]);
    story.admin(&["volunteer", "trust", "--undo", &third.id]);
    story.admin(&["rebuild", "--quorum", "3"]);
    story.admin(&["result", "withdraw", &story.visits[1].result]);

    story.admin(&["campaign", "add", "--replace", &campaign("[1, 2]")]);
    assert_eq!(first.ask(&gpu(), Some("all")).0, 204, "asking for less keeps what was covered");
    story.visits.iter_mut().for_each(|visit| visit.is_after_widening = false);
    story.admin(&["campaign", "add", "--replace", &campaign("[1, 2, 4, 8]")]);
    assert_eq!(first.ask(&gpu(), Some("all")).0, 200);
    story.visit(&first, 3, 0.5, 0.7);

    let listed = site.page(&format!("/observations?contributor={}", third.id));
    assert!(story.visits[2].observations.iter().all(|id| listed.contains(id)));
    story.visits[2].is_observation_withdrawn = true;
    story.admin(
        &[&["result", "withdraw"][..], &Vec::from_iter(story.visits[2].observations.iter().map(String::as_str))]
            .concat(),
    );
    story.banned.push(third.id.clone());
    story.admin(&["volunteer", "ban", &third.id]);

    site.admin(&["campaign", "remove", "all"]);
    story.visits.iter_mut().for_each(|visit| visit.is_after_widening = false);
    story.admin(&["campaign", "add", &campaign("[1, 2, 4, 8]")]);
    assert!(site.page("/campaigns/all").contains("/results?campaign=all"));
    story.banned.push(first.id.clone());
    story.admin(&["volunteer", "ban", &first.id]);
}
