//! Descriptors of researchers' own kernels.

use gemmcrowd_core::{Invalid, Method, Precision};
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

#[test]
fn the_hash_is_fixed_and_follows_the_content_alone() {
    let family = |more| kernel(more).unwrap().family().to_owned();
    assert_eq!(family(json!({})), "own-ab6f1d6a4aeb8e12");
    assert_eq!(
        family(json!({ "name": "other", "file": "x.cl", "type": "s", "di": "1", "dj": 1.0, "author": "x" })),
        family(json!({}))
    );
    assert_ne!(family(json!({ "opts": "-DX" })), family(json!({})));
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
    ] {
        let refusal = kernel(more.clone()).expect_err(words).0;
        assert!(refusal.contains(words), "{more:.100}: {refusal}");
    }
}
