//! Configs and methods that come from outside.

use gemmcrowd_core::{Config, Method, Precision, Problem};
use gemmcrowd_kernels::{Family, Rejection, check_method, regions};

use crate::{
    devices::{amd, default},
    exporting::export,
};

fn judged(change: impl FnOnce(&mut Config)) -> Result<(), Rejection> {
    let mut config = default(&amd(64), &Problem::COMMON);
    change(&mut config);
    let verdict = Family::validate(&config, Precision::S);
    assert_eq!(export(&config, &Problem::COMMON, &amd(64)).map(drop), verdict);
    verdict
}

#[test]
fn a_config_outside_its_space_is_invalid() {
    let verdicts = [
        judged(|config| *config.parameters.values_mut().next().unwrap() = u32::MAX),
        judged(|config| drop(config.parameters.pop_first())),
        judged(|config| config.parameters.extend([("x -I/".into(), 1)])),
        judged(|config| config.revision = 0),
    ];
    assert!(verdicts.iter().all(|verdict| matches!(verdict, Err(Rejection::Invalid(_)))), "{verdicts:?}");
}

#[test]
fn listed_values_that_break_a_constraint_together_are_invalid() {
    let space = Family::named("tiled").unwrap().space(Precision::S);
    let largest: Vec<_> = space.parameters.iter().map(|parameter| *parameter.values.last().unwrap()).collect();
    assert!(matches!(Family::validate(&space.config(&largest), Precision::Z), Err(Rejection::Invalid(_))));
}

#[test]
fn an_unknown_family_or_a_newer_revision_is_unknown_and_not_invalid() {
    let verdicts = [
        judged(|config| config.family = "future".into()),
        judged(|config| config.revision = Family::named(&config.family).unwrap().revision + 1),
        judged(|config| (config.revision, config.parameters) = (u32::MAX, [("future".into(), 1)].into())),
    ];
    assert!(verdicts.iter().all(|verdict| matches!(verdict, Err(Rejection::Unknown(_)))), "{verdicts:?}");
}

#[test]
fn a_problem_beyond_the_limits_is_not_exported() {
    let config = default(&amd(64), &Problem::COMMON);
    for size in [[0, 1, 1], [u32::MAX; 3]] {
        assert!(matches!(export(&config, &Problem::COMMON.with_size(size), &amd(64)), Err(Rejection::Invalid(_))));
    }
}

#[test]
fn a_method_narrows_a_space_only_to_values_that_it_has() {
    let parameter = Family::named("simple").unwrap().space(Precision::S).parameters.remove(0);
    let method = |name: &str, value| Method {
        families: vec!["simple".into()],
        parameters: [("simple".into(), [(name.into(), vec![value])].into())].into(),
        ..Method::default()
    };
    let narrowed = regions(&amd(64), &Problem::COMMON, &method(&parameter.name, parameter.values[1])).unwrap();
    assert_eq!(narrowed.len(), 1);
    assert_eq!(narrowed[0].space.parameters[0].values, [parameter.values[1]]);

    assert!(check_method(&method(&parameter.name, 12_345)).is_err());
    assert!(check_method(&method("future", 1)).is_err());
    assert!(check_method(&Method { families: vec!["future".into()], ..Method::default() }).is_err());
}

#[test]
fn every_parameter_lists_its_values_in_ascending_order() {
    for parameter in Family::ALL.iter().flat_map(|family| family.space(Precision::S).parameters) {
        assert!(!parameter.values.is_empty() && parameter.values.is_sorted_by(|one, next| one < next), "{parameter:?}");
    }
}
