use super::*;

fn numbered(number: u32) -> Arc<Config> {
    Config { family: "tiled".into(), revision: 1, parameters: [("number".into(), number)].into() }.into()
}

/// A volunteer's showing for the Config of that number. A gain of 0 is a failure.
fn showing(volunteer: u128, config: u32, gain: f64) -> Showing {
    let time_ms = 10.0 / gain;
    Showing {
        result: Uuid::from_u128(volunteer << 96 | u128::from(config) << 64 | u128::from(gain.to_bits())),
        volunteer: Uuid::from_u128(volunteer),
        is_trusted: false,
        machine: Uuid::nil(),
        driver: "1".into(),
        config: numbered(config),
        control: numbered(0),
        measured_at: DateTime::UNIX_EPOCH,
        score: (gain > 0.0).then_some((gain, Interval { median: time_ms, low: time_ms, high: time_ms })),
    }
}

fn later(showing: Showing) -> Showing {
    Showing { measured_at: showing.measured_at + chrono::Days::new(1), ..showing }
}

fn summary(showings: &[Showing]) -> Vec<String> {
    let describe = |standing: &Standing| {
        format!("{} {} {} {:.2}", standing.role, standing.config.parameters["number"], standing.evidence, standing.gain)
    };
    rank(showings, 2).iter().map(describe).collect()
}

#[test]
fn stronger_evidence_wins_and_a_faster_claim_stands_beside_it_once_for_each_claimant() {
    let showings =
        [showing(1, 1, 1.5), showing(2, 1, 1.6), showing(3, 2, 2.0), showing(3, 3, 3.0), showing(4, 4, 1.52)];
    assert_eq!(summary(&showings), ["entry 1 reproduced 1.50", "claim 3 single 3.00"]);
    assert_eq!(rank(&showings, 3)[0].evidence, Evidence::Single);
}

#[test]
fn three_percent_or_overlapping_intervals_are_a_tie() {
    let wide = Showing { score: Some((1.8, Interval { median: 5.0, low: 4.0, high: 6.0 })), ..showing(1, 4, 1.8) };
    let showings = [showing(1, 1, 2.0), showing(1, 2, 1.95), showing(1, 3, 1.9), wide];
    assert_eq!(summary(&showings), ["entry 1 single 2.00", "tie 2 single 1.95", "tie 4 single 1.80"]);
}

#[test]
fn two_refutations_retire_a_claim_and_one_does_not() {
    let mut showings = vec![showing(1, 1, 1.5), showing(2, 1, 1.5), showing(3, 2, 4.0), showing(1, 2, 1.2)];
    assert_eq!(summary(&showings), ["entry 1 reproduced 1.50", "claim 2 single 4.00"]);
    showings.push(showing(2, 2, 0.0));
    assert_eq!(summary(&showings), ["entry 1 reproduced 1.50"]);
}

#[test]
fn a_machine_votes_with_its_latest_score_on_its_latest_driver() {
    assert_eq!(summary(&[showing(1, 1, 3.0), later(showing(1, 1, 2.0))]), ["entry 1 single 2.00"]);
    assert_eq!(
        summary(&[showing(1, 1, 3.0), Showing { driver: "2".into(), ..later(showing(1, 2, 2.0)) }]),
        ["entry 2 single 2.00"]
    );
}

#[test]
fn an_older_revision_ranks_until_a_newer_one_has_equal_evidence() {
    let revised = |volunteer| {
        let old = showing(volunteer, 2, 1.2);
        Showing { config: Config { revision: 2, ..Config::clone(&old.config) }.into(), ..old }
    };
    let mut showings = vec![showing(1, 1, 1.5), showing(2, 1, 1.5), revised(1)];
    assert_eq!(summary(&showings), ["entry 1 reproduced 1.50"]);
    showings.push(revised(2));
    assert_eq!(summary(&showings), ["entry 2 reproduced 1.20"]);
}

#[test]
fn the_default_alone_earns_no_ticket() {
    let mut showings = vec![showing(1, 0, 1.0), showing(2, 0, 1.0), showing(3, 0, 1.0), showing(1, 1, 1.5)];
    assert!(reproduced_votes(&showings, 2).is_empty());
    showings.push(showing(2, 1, 1.5));
    assert_eq!(
        reproduced_votes(&showings, 2).iter().map(|(volunteer, _)| volunteer.as_u128()).collect::<Vec<_>>(),
        [1, 2]
    );
}

#[test]
fn the_order_of_arrival_never_matters() {
    let mut rng = fastrand::Rng::with_seed(5);
    for _ in 0..100 {
        let random = |_| {
            let showing = showing(rng.u128(..6), rng.u32(..4), f64::from(rng.u8(..8)) / 4.0);
            let machine = rng.u128(..2);
            let showing = Showing { control: numbered(rng.u32(..2)), ..at_speed(1.0 + rng.f64(), showing) };
            Showing { machine: Uuid::from_u128(machine), result: Uuid::from_u128(rng.u128(..)), ..showing }
        };
        let mut showings: Vec<_> = (0..30).map(random).collect();
        let before = rank(&showings, 2);
        rng.shuffle(&mut showings);
        assert_eq!(rank(&showings, 2), before);
    }
}

fn at_speed(factor: f64, showing: Showing) -> Showing {
    let score = showing.score.map(|(gain, time_ms)| (gain, time_ms.inverted(|time_ms| time_ms / factor)));
    Showing { score, ..showing }
}

#[test]
fn a_liar_can_neither_split_a_quorum_nor_lift_a_runner_up() {
    let honest = [showing(1, 1, 2.0), showing(2, 1, 2.15), showing(1, 2, 1.8)];
    for lie in [at_speed(5.0, showing(3, 1, 1.9)), at_speed(2.9, showing(3, 2, 1.97)), showing(3, 2, 1.97)] {
        assert_eq!(rank(&[&honest[..], &[lie]].concat(), 2)[0], rank(&honest, 2)[0]);
    }
    let close = [showing(1, 1, 2.0), showing(2, 1, 2.0), showing(1, 2, 1.95), showing(3, 2, 2.14)];
    assert_eq!(summary(&close), ["entry 1 reproduced 2.00", "tie 2 reproduced 1.95"]);
}

#[test]
fn a_gain_over_a_slower_control_does_not_beat_a_faster_kernel() {
    let fallen_back = |volunteer| Showing { control: numbered(9), ..at_speed(0.25, showing(volunteer, 2, 2.0)) };
    assert_eq!(summary(&[showing(1, 1, 1.15), fallen_back(2)]), ["entry 1 single 1.15"]);
    let outnumbered = [showing(1, 1, 1.15), fallen_back(2), fallen_back(3)];
    assert_eq!(summary(&outnumbered), ["entry 2 reproduced 2.00", "claim 1 single 4.60"]);
}

#[test]
fn a_trusted_failure_retires_one_volunteers_word_but_not_a_quorum() {
    let failure = |config| Showing { is_trusted: true, ..showing(9, config, 0.0) };
    let showings = [showing(1, 1, 2.0), showing(2, 1, 2.0), showing(3, 2, 3.0), failure(1), failure(2)];
    assert_eq!(summary(&showings), ["entry 1 reproduced 2.00"]);
}
