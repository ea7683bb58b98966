//! CLBlast's three spaces under one name.

use gemmcrowd_core::{Config, Method, Precision, Problem};
use gemmcrowd_kernels::{Catalog, Family, Recipe, check_method, has_point, regions};
use serde_json::{from_value, json};

use crate::devices::{all, amd};

fn config(settings: &str) -> Config {
    let pair =
        |word: &str| word.split_once('=').map(|(name, value)| (name.to_owned(), value.parse().unwrap())).unwrap();
    Config { family: "clblast".into(), revision: 1, parameters: settings.split(' ').map(pair).collect() }
}

const STAGED: &str =
    "GEMMK=0 KREG=1 KWG=16 KWI=2 MDIMA=8 MDIMC=8 MWG=32 NDIMB=8 NDIMC=8 NWG=32 SA=1 SB=1 STRM=0 STRN=0 VWM=2 VWN=2";
const REGISTERS: &str =
    "GEMMK=1 KREG=4 KWG=1 KWI=1 MDIMA=8 MDIMC=8 MWG=32 NDIMB=8 NDIMC=8 NWG=32 SA=0 SB=0 STRM=0 STRN=0 VWM=2 VWN=2";
const DIRECT: &str = "KWID=2 MDIMAD=8 MDIMCD=8 NDIMBD=8 NDIMCD=8 PADA=1 PADB=1 VWMD=2 VWND=2 WGD=32";

#[test]
fn each_kernel_is_held_to_its_own_constraints() {
    for (settings, from, to, words) in [
        (STAGED, "VWM=2", "VWM=8", "vector width"),
        (STAGED, "MDIMA=8", "MDIMA=2", "depth"),
        (STAGED, "KREG=1", "KREG=2", "KREG"),
        (STAGED, " SB=1", "", "needs a value for SB"),
        (REGISTERS, "KREG=4", "KREG=1", "VWN must divide"),
        (REGISTERS, "MDIMA=8", "MDIMA=4", "MDIMA is MDIMC"),
        (DIRECT, "WGD=32", "WGD=8", "vector width"),
        (DIRECT, "PADA=1", "PADA=2", "PADA"),
    ] {
        assert_eq!(Family::validate(&config(settings), Precision::S), Ok(()));
        let refusal = Family::validate(&config(&settings.replace(from, to)), Precision::S).unwrap_err().to_string();
        assert!(refusal.contains(words), "{to}: {refusal}");
    }
}

#[test]
fn it_runs_only_where_it_is_installed_and_asked_for_and_is_never_exported_as_ours() {
    let (method, problem) = (Method { families: vec!["clblast".into()], ..Method::default() }, Problem::COMMON);
    let installed = Catalog { has_clblast: true, own: Vec::new() };
    for device in all() {
        assert!(installed.regions(&device, &problem, &method).unwrap().iter().any(has_point), "{}", device.name);
        assert!(
            regions(&device, &problem, &Method::default())
                .unwrap()
                .iter()
                .all(|region| region.space.family != "clblast")
        );
    }
    assert!(Catalog::default().regions(&amd(64), &problem, &method).unwrap().is_empty());
    assert!(installed.routine(&config(&REGISTERS.replace("MWG=32", "MWG=64")), &problem, &amd(64)).is_err());
    assert!(Catalog::default().routine(&config(DIRECT), &problem, &amd(64)).is_err());
    assert!(
        installed.routine(&config(DIRECT), &problem, &amd(64)).is_ok()
            && Recipe::of(&config(DIRECT), &problem, &amd(64)).is_err()
    );
}

#[test]
fn narrowing_in_either_case_keeps_the_spaces_that_have_the_values() {
    let method = |parameters| {
        from_value::<Method>(json!({ "families": ["clblast"], "parameters": { "clblast": parameters } })).unwrap()
    };
    let count = |parameters| regions(&amd(64), &Problem::COMMON, &method(parameters)).unwrap().len();
    assert_eq!(
        [
            json!({ "wgd": [32] }),
            json!({ "MWG": [64] }),
            json!({ "gemmk": [1] }),
            json!({ "GEMMK": [0, 1], "WGD": [8] })
        ]
        .map(count),
        [1, 2, 1, 3]
    );
    assert!(
        check_method(&method(json!({ "GEMMK": [2] }))).is_err()
            && check_method(&method(json!({ "NONE": [1] }))).is_err()
    );
}
