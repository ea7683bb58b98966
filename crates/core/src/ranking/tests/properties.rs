use fastrand::Rng;

use super::*;

/// Config n is truly this many times as fast as the default. Neighbours differ by more than honest noise.
fn true_gain(config: u32) -> f64 {
    0.7 * 1.15_f64.powi(config as i32)
}

/// A final of a few Configs, on a machine of its own speed.
fn with_honest(crowd: Crowd, volunteer: u128, configs: &[u32], rng: &mut Rng) -> Crowd {
    let gains: Vec<_> = configs.iter().map(|&config| (config, true_gain(config) * (0.98 + 0.04 * rng.f64()))).collect();
    crowd.with_changed(volunteer, &gains, slowed(0.8 + 0.4 * rng.f64()))
}

fn some_configs(rng: &mut Rng) -> Vec<u32> {
    let count = rng.usize(1..5);
    rng.choose_multiple(1..10, count)
}

fn honest_crowd(rng: &mut Rng) -> Crowd {
    (1..rng.u128(2..8)).fold(crowd(), |crowd, volunteer| with_honest(crowd, volunteer, &some_configs(rng), rng))
}

/// Any gains and failures, on any of a few machines, at any speed and with any noise.
fn with_wild(crowd: Crowd, volunteer: u128, rng: &mut Rng) -> Crowd {
    let gains: Vec<_> = some_configs(rng).into_iter().map(|config| (config, f64::from(rng.u8(..24)) / 4.0)).collect();
    let (machine, speed, noise) = (100 + rng.u128(..3), 0.1 * 100_f64.powf(rng.f64()), rng.f64() * 0.9);
    let has_other_default = rng.u8(..4) == 0;
    crowd.with_changed(volunteer, &gains, |result| {
        result.machine = Uuid::from_u128(machine);
        slowed(speed)(result);
        noisy(noise)(result);
        if result.is_control && has_other_default {
            result.config = numbered(99);
        }
    })
}

#[test]
fn the_order_of_arrival_never_matters() {
    let mut rng = Rng::with_seed(5);
    for _ in 0..200 {
        let mut crowd = (0..12).fold(honest_crowd(&mut rng), |crowd, _| with_wild(crowd, rng.u128(..6), &mut rng));
        crowd.trusted.extend((rng.u8(..4) == 0).then_some(1));
        let before = crowd.ranking();
        rng.shuffle(&mut crowd.results);
        let mut votes = crowd.votes();
        rng.shuffle(&mut votes);
        assert_eq!(rank(&votes, 2), before);
    }
}

#[test]
fn an_honest_volunteer_who_beats_the_default_never_hands_it_the_entry() {
    let (mut rng, mut tried) = (Rng::with_seed(6), 0);
    for _ in 0..500 {
        let crowd = honest_crowd(&mut rng);
        let configs = some_configs(&mut rng);
        if !crowd.entry().tally.is_default && configs.iter().any(|&config| true_gain(config) > 1.1) {
            tried += 1;
            assert!(!with_honest(crowd, 50, &configs, &mut rng).entry().tally.is_default);
        }
    }
    assert!(tried > 300, "{tried}");
}

#[test]
fn one_liar_displaces_no_reproduced_entry_but_by_seconding_a_better_claim() {
    let (mut rng, mut tried) = (Rng::with_seed(7), 0);
    for _ in 0..1_000 {
        let crowd = honest_crowd(&mut rng);
        let before = crowd.entry();
        if before.tally.evidence == Evidence::Reproduced {
            tried += 1;
            let after = (0..4).fold(crowd.clone(), |crowd, _| with_wild(crowd, 66, &mut rng)).entry();
            let is_truly_better = crowd
                .ranking()
                .standings()
                .any(|honest| honest.config == after.config && honest.tally.gain > before.tally.gain);
            assert!(after.config == before.config || is_truly_better, "{before:?}\n{after:?}");
            assert_eq!(after.tally.evidence, Evidence::Reproduced);
        }
    }
    assert!(tried > 400, "{tried}");
}
