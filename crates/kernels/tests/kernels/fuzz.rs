//! Campaigns, descriptors and drivers' names, mutated.

use gemmcrowd_core::{Method, ModelKey, Problem, limits};
use gemmcrowd_kernels::{Catalog, OwnFiles, OwnKernel, Routine, parse_campaign, regions};
use gemmcrowd_testbed::fuzz;

use crate::devices::amd;

#[test]
fn a_mutated_campaign_is_refused_or_sound() {
    let samples = [
        "name = 'a'\nseed = 1\nrepetitions = 3\nfamilies = ['simple', 'clblast']\n[parameters.simple]\nunroll = [1, 2]\n\
         [[problems]]\nprecision = 's,3232'\nsize = [64, '4Kx8x16', '128:1024:128']\ntrans = 'nc'",
        r#"{"name": "b", "kernel": "0123456789abcdef", "parameters": {"clblast": {"WGD": 8}}, "problems": [{"m": 1, "n": 2, "k": 3}]}"#,
    ];
    fuzz(&samples, |bytes| {
        let Ok(campaign) = parse_campaign(&String::from_utf8_lossy(bytes)) else { return false };
        assert!((1..=limits::PROBLEMS).contains(&campaign.problems.len()));
        assert!(campaign.problems.iter().all(|problem| problem.validate().is_ok()));
        regions(&amd(64), &campaign.problems[0], &campaign.method).unwrap();
        true
    });
}

#[test]
fn a_mutated_descriptor_is_refused_or_gives_launches_that_a_driver_takes() {
    let samples = [
        r#"{"file": "a.cl", "type": "S", "transA": "N", "transB": "T", "di": 2, "dj": 4}"#,
        r#"{"file": "a.cl", "type": 64, "transA": "T", "transB": "N", "macros": {"T": [1, 4], "U": 2}, "local": ["T * 2", 1],
            "constraints": ["m % (T * 2) == 0 || -n / 1 < 3"], "global": ["round_up(m, 8) - 0", "max(ceil_div(n, U * 1), 2) % 9000"]}"#,
    ];
    fuzz(&samples, |bytes| {
        let files = OwnFiles { descriptor: String::from_utf8_lossy(bytes).into(), source: String::new() };
        let Ok(kernel) = OwnKernel::try_from(files) else { return false };
        let (device, problem) = (amd(64), kernel.problem(Problem::COMMON.size()));
        let method = Method { families: vec![kernel.family().into()], ..Method::default() };
        let catalog = Catalog { has_clblast: false, own: vec![kernel] };
        let region = catalog.regions(&device, &problem, &method).unwrap().remove(0);
        let first: Vec<_> = region.space.parameters.iter().map(|parameter| parameter.values[0]).collect();
        let routine = catalog.routine(&region.space.config(&first), &problem, &device);
        assert_eq!(routine.is_ok(), (region.admits)(&first));
        if let Ok(Routine::Own(_, schedule)) = routine {
            let launch = &schedule.launches[0];
            assert!(launch.global.iter().zip(&launch.local).all(|(global, local)| *global > 0 && global % local == 0));
            assert!((region.traits)(&first).iter().all(|size| size.is_finite() && *size > 0.0));
        }
        true
    });
}

#[test]
fn a_mutated_name_of_a_device_names_a_model_that_fits_itself() {
    let samples = [
        "pthread-skylake-avx512-Intel(R) Xeon(R) CPU @ 2.00GHz",
        "AMD Radeon RX 6600 (navi23, LLVM 15.0.7, DRM 3.49)",
        "Intel(R) Graphics [0x46a6]",
        "OpenCL C 3.0 Adreno(TM) 740",
    ];
    fuzz(&samples, |bytes| {
        let name = String::from_utf8_lossy(bytes);
        let key =
            ModelKey::new(gemmcrowd_core::Reported { name: &name, architecture: Some(&name), ..Default::default() });
        assert!(key.fits(&key) && !key.title().is_empty());
        true
    });
}
