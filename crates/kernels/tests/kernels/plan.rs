//! The contents of the exported folder, which other people's hosts rely on.

use gemmcrowd_core::{DeviceRecord, Precision, Problem};
use gemmcrowd_kernels::{Export, Pedigree, Prefix};
use serde_json::{Value, json};

use crate::{
    devices::{amd, cpu, default, nvidia, problem},
    exporting::{export, plain, text_of},
};

fn exported(device: &DeviceRecord, problem: &Problem, name: &str) -> String {
    text_of(&plain(&default(device, problem), problem, device), name)
}

fn plan(device: &DeviceRecord, problem: &Problem) -> Value {
    serde_json::from_str(&exported(device, problem, "plan.json")).unwrap()
}

#[test]
fn a_plan_names_only_what_the_folder_holds() {
    let problem = problem(Precision::D, [301, 200, 9000], "tn");
    for device in [cpu(8), amd(64), nvidia("9.0")] {
        let plan = plan(&device, &problem);
        assert_eq!(plan["format"], 2);
        assert_eq!(plan["problem"], json!({"precision": "d", "m": 301, "n": 200, "k": 9000, "trans": "tn"}));
        assert_eq!(plan["config"], json!(default(&device, &problem).parameters));
        assert_eq!(plan["build"], "source");
        assert!(plan["options"].as_str().unwrap().split(' ').all(|option| option.starts_with("-D")));
        let scratch = plan["scratch"].as_object().unwrap();
        assert!(scratch.values().all(|bytes| bytes.as_u64() > Some(0)));

        let source = exported(&device, &problem, plan["source"].as_str().unwrap());
        let launches = plan["launches"].as_array().unwrap();
        assert!(!launches.is_empty());
        for launch in launches {
            assert!(source.contains(&format!("void {}(", launch["kernel"].as_str().unwrap())));
            let [global, local] = ["global", "local"].map(|key| launch[key].as_array().unwrap());
            assert!(global.len() == local.len() && global.iter().chain(local).all(Value::is_u64));
            for argument in launch["args"].as_array().unwrap() {
                let is_sound = match &argument.as_object().unwrap().iter().collect::<Vec<_>>()[..] {
                    [(kind, Value::Number(value))] => *kind == "int" && value.as_u64() <= Some(i32::MAX as u64),
                    [(kind, Value::String(name))] if *kind == "scalar" => name == "alpha" || name == "beta",
                    [(kind, Value::String(name))] if *kind == "buffer" => {
                        ["a", "b", "c"].contains(&name.as_str()) || scratch.contains_key(name)
                    }
                    _ => false,
                };
                assert!(is_sound, "{argument}");
            }
        }
    }
}

#[test]
fn only_hoppers_half_precision_asks_for_the_two_step_build() {
    let halves = problem(Precision::H, [4096; 3], "nn");
    assert_eq!(plan(&nvidia("9.0"), &halves)["build"], "ptx-sm90a");
    assert_eq!(plan(&nvidia("8.0"), &halves)["build"], "source");
}

#[test]
fn the_readme_names_the_problem_and_every_other_file() {
    let files = export(&default(&cpu(8), &Problem::COMMON), &Problem::COMMON, &cpu(8)).unwrap();
    let readme = exported(&cpu(8), &Problem::COMMON, "README.md");
    assert!(readme.starts_with("# SGEMM 1024x1024x1024 nn\n") && !readme.contains('{'));
    assert!(files.iter().all(|file| file.name == "README.md" || readme.contains(file.name)));
}

#[test]
fn a_plan_states_its_batch() {
    let batch = plan(&cpu(8), &Problem::COMMON.with_size([8; 3]).with_batch(36));
    assert_eq!([&batch["format"], &batch["problem"]["batch"]], [2, 36]);
}

/// The text of each file but the example, which is the same in every export.
fn described(pedigree: Pedigree) -> [String; 4] {
    let device = cpu(8);
    let config = default(&device, &Problem::COMMON);
    let export = Export { pedigree, ..plain(&config, &Problem::COMMON, &device) };
    ["README.md", "kernel.cl", "gemm.h", "plan.json"].map(|name| text_of(&export, name))
}

fn tuned_on(device: &str) -> Pedigree {
    Pedigree {
        device: device.into(),
        driver: Some("PoCL 3.1".into()),
        chosen: "tuned for this problem".into(),
        gflops: Some(123.4),
        checked: true,
    }
}

#[test]
fn the_files_say_where_the_kernel_was_tuned_and_how_fast_it_ran() {
    for text in described(tuned_on("Ryzen 7 5800X")) {
        assert!(["Ryzen 7 5800X", "PoCL 3.1", "123.4"].iter().all(|fact| text.contains(fact)), "{text}");
        assert!(!text.contains("Unchecked"), "{text}");
    }
    let [texts @ .., plan] = described(Pedigree { checked: false, ..tuned_on("Ryzen 7 5800X") });
    assert!(texts.iter().all(|text| text.contains("Unchecked")) && plan.contains("\"checked\": false"));
}

#[test]
fn a_devices_name_cannot_end_the_comment_that_it_stands_in() {
    let [texts @ .., _] = described(tuned_on("Card */\n#error out"));
    assert!(
        texts.iter().all(|text| text.contains("For Card") && !text.contains("Card */") && !text.contains("#error out"))
    );
}

#[test]
fn a_prefix_must_be_a_name_in_c() {
    assert_eq!("my_gemm_".parse::<Prefix>(), "my_gemm".parse());
    assert!(["", "_", "9lives", "a-b", "a b", "é"].iter().all(|text| text.parse::<Prefix>().is_err()));
}

#[test]
fn a_prefix_that_holds_the_usual_name_is_put_in_once() {
    let device = cpu(8);
    let config = default(&device, &Problem::COMMON);
    for prefix in ["gemm_nn", "MY_GEMM_A", "GEMM"] {
        let export = Export { prefix: prefix.parse().unwrap(), ..plain(&config, &Problem::COMMON, &device) };
        let header = text_of(&export, "gemm.h");
        for name in [
            format!("cl_int {prefix}("),
            format!("cl_int {prefix}_init("),
            format!("#define {}_OPTIONS ", prefix.to_uppercase()),
        ] {
            assert!(header.contains(&name), "there is no {name}");
        }
    }
}
