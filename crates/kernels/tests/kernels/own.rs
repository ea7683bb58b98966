//! Descriptors of researchers' own kernels.

use gemmcrowd_core::{Config, Invalid, Method, Precision};
use gemmcrowd_kernels::{Argument, BufferName, Catalog, OwnFiles, OwnKernel, Routine, has_point};
use serde_json::{Value, json};

use crate::devices::{amd, problem};

fn kernel(more: Value) -> Result<OwnKernel, Invalid> {
    let mut descriptor = json!({ "name": "mine", "file": "mine.cl", "type": "S", "transA": "N", "transB": "T" });
    descriptor.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    OwnFiles { descriptor: descriptor.to_string(), source: "line 1\nline 2\n".into() }.try_into()
}

#[test]
fn a_row_major_kernel_gets_our_operands_swapped() {
    let kernel = kernel(json!({ "di": 2, "dj": 4, "arguments": "a, b, c, m, n, k, lda, ldb, ldc" })).unwrap();
    let (problem, device) = (problem(Precision::S, [64, 10, 7], "tn"), amd(64));
    assert_eq!(kernel.problem([64, 10, 7]), problem);
    let method = Method { families: vec![kernel.family().into()], ..Method::default() };
    let catalog = Catalog { has_clblast: false, own: vec![kernel] };
    let region = catalog.regions(&device, &problem, &method).unwrap().remove(0);
    assert!(has_point(&region) && (region.admits)(&[8, 5]) && !(region.admits)(&[8, 2]));

    let Ok(Routine::Own(_, schedule)) = catalog.routine(&region.space.config(&[8, 5]), &problem, &device) else {
        panic!()
    };
    let buffers = [BufferName::B, BufferName::A, BufferName::C].map(Argument::Buffer);
    assert_eq!(schedule.launches[0].args, [&buffers[..], &[10, 64, 7, 7, 7, 64].map(Argument::Int)].concat());
    assert_eq!(schedule.launches[0].global, [16, 5]);
}

#[test]
fn a_constraint_is_evaluated_only_as_far_as_it_must_be() {
    let kernel = kernel(
        json!({ "macros": { "SPLIT": [0, 3, 4] }, "constraints": ["SPLIT == 0 || (k % SPLIT == 0)"], "local": [1, 1] }),
    )
    .unwrap();
    let (problem, method) =
        (kernel.problem([64; 3]), Method { families: vec![kernel.family().into()], ..Method::default() });
    let region =
        Catalog { has_clblast: false, own: vec![kernel] }.regions(&amd(64), &problem, &method).unwrap().remove(0);
    assert_eq!([0, 3, 4].map(|split| (region.admits)(&[split])), [true, false, true]);
}

/// The arguments after the first three, of a kernel whose macro `TILE` has this value, or why it cannot run.
fn arguments(listed: Value, tile: u32) -> Result<Vec<Argument>, Invalid> {
    let kernel = kernel(json!({ "arguments": listed, "macros": { "TILE": tile }, "local": [1, 1] })).unwrap();
    let (problem, device) = (kernel.problem([64; 3]), amd(64));
    let config = Config { family: kernel.family().into(), revision: 1, parameters: [("TILE".into(), tile)].into() };
    match (Catalog { has_clblast: false, own: vec![kernel] }).routine(&config, &problem, &device)? {
        Routine::Own(_, schedule) => Ok(schedule.launches[0].args[3..].to_vec()),
        _ => panic!("it is a researcher's kernel"),
    }
}

#[test]
fn a_whole_number_among_the_arguments_is_a_constant() {
    let given = arguments(json!(["a", "b", "c", 0, "7", 10.0, -1, "n"]), 1);
    assert_eq!(given.unwrap(), [0, 7, 10, u32::MAX, 64].map(Argument::Int));
}

#[test]
fn a_local_buffer_has_the_size_of_its_formula_and_must_fit_the_device() {
    let listed = json!(["a", "b", "c", { "local_bytes": "4 * max(TILE, n)" }, 5, { "local_bytes": 32 }]);
    assert_eq!(arguments(listed.clone(), 8).unwrap(), [Argument::Local(256), Argument::Int(5), Argument::Local(32)]);
    assert!(arguments(listed, 1 << 20).unwrap_err().0.contains("local buffers take 4194336 bytes"));

    let share = Argument::Local(u32::try_from(amd(64).local_memory_bytes / 4).unwrap());
    assert_eq!(arguments(json!("a, b, c, local, local"), 1).unwrap(), [share; 2]);
}

#[test]
fn the_hash_is_fixed_and_follows_the_content_alone() {
    let family = |more| kernel(more).unwrap().family().to_owned();
    assert_eq!(family(json!({})), "own-ab6f1d6a4aeb8e12");
    assert_eq!(
        family(json!({ "name": "other", "file": "x.cl", "type": "s", "di": "1", "dj": 1.0, "author": "x" })),
        family(json!({}))
    );
    assert_ne!(family(json!({ "opts": "-DX" })), family(json!({})));
    let with_last = |last: Value| family(json!({ "arguments": ["a", "b", "c", last] }));
    assert_ne!(with_last(json!(0)), with_last(json!(1)));
    assert_ne!(with_last(json!({ "local_bytes": "n" })), with_last(json!({ "local_bytes": "4 * n" })));
    let files = OwnFiles::from(kernel(json!({})).unwrap());
    let with_source = |source: &str| OwnKernel::try_from(OwnFiles { source: source.into(), ..files.clone() }).unwrap();
    assert_eq!(with_source("line 1\r\nline 2").family(), family(json!({})));
    assert_ne!(with_source("line 1\nline 3\n").family(), family(json!({})));
}

#[test]
fn a_faulty_descriptor_is_refused_by_its_key() {
    for (more, words) in [
        (json!({ "type": "Q" }), "type"),
        (json!({ "dj": 0 }), "dj"),
        (json!({ "format": 2 }), "upgrade"),
        (json!({ "format": 1, "macro": {} }), "unknown field `macro`"),
        (json!({ "macros": { "A -DB": [1] } }), "no parameter name"),
        (json!({ "macros": { "TILE": [] } }), "macros.TILE"),
        (json!({ "macros": { "TILE": [-1] } }), "macros.TILE"),
        (json!({ "macros": { "n": [1] } }), "name of a size"),
        (json!({ "constraints": ["TILE > 1"] }), "uses TILE"),
        (json!({ "constraints": ["m = n"] }), "write =="),
        (json!({ "constraints": ["m % 4"] }), "no comparison"),
        (json!({ "constraints": ["(".repeat(10_000)] }), "longer"),
        (json!({ "global": ["m * 0.5"] }), "no whole number"),
        (json!({ "global": ["m", "n"], "local": [1] }), "as many"),
        (json!({ "arguments": ["a", "b"] }), "lacks c"),
        (json!({ "arguments": ["a", "b", "c", 0.5] }), "a whole number of 32 bits"),
        (json!({ "arguments": ["a", "b", "c", { "local": "n" }] }), "local_bytes"),
        (json!({ "arguments": ["a", "b", "c", { "local_bytes": "TILE" }] }), "local_bytes: \"TILE\" uses TILE"),
    ] {
        let refusal = kernel(more.clone()).expect_err(words).0;
        assert!(refusal.contains(words), "{more:.100}: {refusal}");
    }
}
