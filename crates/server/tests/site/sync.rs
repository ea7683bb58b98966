//! What the real client sends to a site that erases, withdraws and goes back in time.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    process::Command,
};

use fastrand::Rng;
use gemmcrowd_core::{
    DeviceRecord, Problem,
    observation::{Finding, Peak},
};
use serde_json::json;
use uuid::Uuid;

use crate::{
    fixtures::{gpu, journal_of, number, observation, usual_final},
    harness::{Site, client, client_binary, stdout, text},
    other_origins::import,
};

/// A computer with a journal of invented runs.
struct Computer<'a> {
    site: &'a Site,
    home: &'static str,
}

impl Computer<'_> {
    fn keep(&self, name: &str, text: &str) {
        let path = self.site.folder.path().join(self.home).join("journal").join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    /// Adds a final of two measurements, and returns its run.
    fn measure(&self) -> Uuid {
        let measurements = usual_final(&[(1, 2.0)]);
        self.keep(&format!("{}.jsonl", measurements[0].run), &journal_of(&gpu(), &measurements));
        measurements[0].run
    }

    fn probe(&self) -> Uuid {
        let mut peak = observation(Problem::COMMON, Finding::Peak(Peak { gflops: 100.0, gbs: 10.0 }));
        peak.run = Uuid::new_v4();
        let header = json!({ "format": 2, "id": peak.run, "client_version": "test", "machine": Uuid::max(),
                             "device": gpu(), "problem": peak.problem, "observes": "peak" });
        let lines = [json!({ "run": header }), json!({ "observation": peak }), json!({ "end": {} })];
        self.keep(&format!("{}.jsonl", peak.run), &lines.map(|line| format!("{line}\n")).concat());
        peak.run
    }

    /// All that a command prints, which must succeed.
    fn run(&self, line: &str) -> String {
        let output = client(self.site, self.home, &line.split(' ').collect::<Vec<_>>());
        stdout(&output) + &text(&output.stderr)
    }

    fn upload(&self) -> String {
        self.run(&format!("upload --yes --server {}", self.site.address))
    }

    fn whoami(&self, label: &str) -> String {
        self.run("whoami").lines().find_map(|line| line.strip_prefix(label)).unwrap().trim().to_owned()
    }

    fn volunteer(&self) -> String {
        self.whoami("Page:").rsplit('/').next().unwrap().to_owned()
    }
}

/// The runs that the site holds, withdrawn or not.
fn held(site: &Site) -> BTreeSet<Uuid> {
    let sql = "SELECT run FROM internal.measurements GROUP BY 1 HAVING count(*) = 2 UNION SELECT run FROM internal.observations";
    site.sql(sql).lines().map(|run| run.parse().unwrap()).collect()
}

#[test]
fn erased_results_never_return_under_a_new_token_or_another_address_unless_that_is_asked_for() {
    let site = Site::start();
    let [first, second] = ["first", "second"].map(|home| Computer { site: &site, home });
    first.measure();
    first.upload();
    let id = first.volunteer();
    first.run("forget --yes");
    site.admin(&["volunteer", "erase", &id]);
    assert!(first.upload().contains("upload --again") && held(&site).is_empty());

    second.measure();
    let mut sharing = Command::new(client_binary());
    sharing.env("GEMMCROWD_HOME", site.folder.path().join("second")).env("GEMMCROWD_TOKEN", first.whoami("Token:"));
    assert!(stdout(&sharing.args(["upload", "--server", &site.address]).output().unwrap()).contains("2 stored"));
    first.run("forget --results --yes");
    second.run(&format!("upload --yes --server {}", site.address.replace("127.0.0.1", "localhost")));
    second.upload();
    assert!(held(&site).is_empty());
    assert!(second.run("upload --again").contains("2 stored"));
}

#[test]
fn a_withdrawal_is_no_loss_but_a_lost_probe_import_run_or_registration_is_sent_again() {
    let site = Site::start();
    let (computer, before_joining) = (Computer { site: &site, home: "home" }, site.back_up());
    computer.measure();
    computer.upload();
    for id in site.sql("SELECT id FROM measurements").lines() {
        site.admin(&["result", "withdraw", id]);
    }
    assert_eq!(computer.upload().trim(), "Nothing waits to be sent.");

    let backup = site.back_up();
    computer.probe();
    computer.keep(
        "imports/one.json",
        &json!({ "format": 2, "import": import(json!({ "name": gpu().name }), &[0.5]) }).to_string(),
    );
    computer.run("upload --include imports");
    // The latest uploads then hold only duplicates.
    computer.run("upload --again");
    site.go_back_to(&backup);
    let said = computer.upload();
    assert!(said.contains("has lost some") && said.contains("2 stored"), "{said}");
    assert!(computer.upload().contains("Nothing waits"));

    site.go_back_to(&before_joining);
    let said = computer.upload();
    assert!(said.contains("joined again") && said.contains("4 stored"), "{said}");
}

#[test]
fn an_erasure_that_a_restore_has_undone_is_carried_out_again() {
    let site = Site::start();
    let computer = Computer { site: &site, home: "home" };
    computer.measure();
    computer.upload();
    assert!(computer.run("rename Ada").contains("shown as Ada"));
    let backup = site.back_up();
    computer.run("forget --results --yes");
    site.go_back_to(&backup);
    assert!(site.page("/contributors").contains("Ada"));
    assert!(computer.run("forget --results --yes").contains("carried out again"));
    assert_eq!((held(&site).len(), site.sql("SELECT count(*) FROM contributors")), (0, "0\n".into()));
}

#[test]
fn a_site_that_was_reset_is_a_new_site_and_the_old_one_is_known_again_when_it_returns() {
    let (site, other) = (Site::start(), Site::start());
    let computer = Computer { site: &site, home: "home" };
    computer.measure();
    computer.upload();
    let (token, backup) = (computer.whoami("Token:"), site.back_up());
    site.go_back_to(&other.back_up());
    assert_eq!(client(&site, "home", &["upload"]).status.code(), Some(2), "it needs consent of its own");
    assert!(computer.upload().contains("2 stored"));
    site.go_back_to(&backup);
    assert!(computer.upload().contains("Nothing waits") && computer.whoami("Token:") == token);
}

#[test]
fn a_running_server_publishes_the_config_that_was_sent_after_its_database_has_gone_back() {
    let site = Site::start();
    let (volunteer, backup) = (site.volunteer(), site.back_up());
    volunteer.upload(&gpu(), &usual_final(&[(1, 2.0)]));
    for sent in [2, 1] {
        site.go_back_to(&backup);
        volunteer.upload(&gpu(), &usual_final(&[(sent, 2.0)]));
        assert_eq!((number(&site.entry()), site.sql("SELECT count(*) FROM measurements")), (sent, "2\n".into()));
    }
}

#[test]
fn a_device_record_goes_with_the_last_volunteer_who_sent_it() {
    let site = Site::start();
    let [staying, leaving] = [(); 2].map(|()| site.volunteer());
    staying.upload(&gpu(), &usual_final(&[]));
    for driver in ["1.0", "my own build"] {
        leaving.upload(&DeviceRecord { driver: driver.into(), ..gpu() }, &usual_final(&[]));
    }
    site.admin(&["volunteer", "erase", &leaving.id]);
    assert_eq!(site.sql("SELECT driver FROM internal.device_records"), "1.0\n");
}

/// What the site should hold. Identities are numbered.
#[derive(Default)]
struct Expected {
    /// By run, the identity that sent it.
    senders: BTreeMap<Uuid, usize>,
    /// An admin's erasure is part of the database, so a restore undoes it. A volunteer's own is repeated by the client.
    erased_by_admin: BTreeSet<usize>,
    erased_by_owner: BTreeSet<usize>,
    on_site: BTreeSet<Uuid>,
}

#[test]
fn after_any_history_the_site_holds_exactly_what_was_sent_and_not_erased() {
    let site = Site::start();
    let (mut expected, mut rng, mut identities) = (Expected::default(), Rng::with_seed(3), 0..);
    let mut backups = vec![(site.back_up(), BTreeSet::new(), BTreeSet::new())];
    let mut computers = ["one", "two"].map(|home| (Computer { site: &site, home }, identities.next().unwrap()));
    let mut happened = BTreeSet::new();
    for step in 0..90 {
        let (computer, identity) = &mut computers[rng.usize(..2)];
        let mut sync = |expected: &mut Expected, identity: usize| {
            expected.senders.insert(if rng.bool() { computer.measure() } else { computer.probe() }, identity);
            computer.upload();
            expected
                .on_site
                .extend(expected.senders.iter().filter(|(_, sender)| **sender == identity).map(|(run, _)| run));
        };
        let action = [
            "upload",
            "upload",
            "upload",
            "withdraw",
            "backup",
            "backup",
            "restore",
            "restore",
            "forget",
            "erase",
            "admin erases",
        ][Rng::with_seed(step).usize(..11)];
        happened.insert(action);
        match action {
            "backup" => backups.push((site.back_up(), expected.on_site.clone(), expected.erased_by_admin.clone())),
            "restore" => {
                let backup;
                (backup, expected.on_site, expected.erased_by_admin) = rng.choice(&backups).unwrap().clone();
                site.go_back_to(&backup);
            }
            "withdraw" => {
                let latest = site.sql("SELECT id FROM internal.measurements ORDER BY position DESC LIMIT 1");
                latest.lines().for_each(|id| _ = site.admin(&["result", "withdraw", id]));
            }
            "upload" => sync(&mut expected, *identity),
            _ => {
                sync(&mut expected, *identity);
                if action == "admin erases" {
                    site.admin(&["volunteer", "erase", &computer.volunteer()]);
                    expected.erased_by_admin.insert(*identity);
                }
                computer.run(if action == "erase" { "forget --yes --results" } else { "forget --yes" });
                expected.erased_by_owner.extend((action == "erase").then_some(*identity));
                *identity = identities.next().unwrap();
            }
        }
        if step % 15 == 14 {
            for (computer, identity) in &computers {
                expected.senders.insert(computer.measure(), *identity);
                computer.upload();
                expected
                    .on_site
                    .extend(expected.senders.iter().filter(|(_, sender)| *sender == identity).map(|(run, _)| run));
            }
            let Expected { senders, erased_by_admin, erased_by_owner, on_site } = &expected;
            let is_erased =
                |run: &Uuid| erased_by_admin.contains(&senders[run]) || erased_by_owner.contains(&senders[run]);
            assert_eq!(
                held(&site),
                on_site.iter().copied().filter(|run| !is_erased(run)).collect(),
                "after step {step}"
            );
        }
    }
    assert_eq!(happened.len(), 7);
}
