//! How a crowd table chooses the kernel, and where it stands in the order of choice.

use std::{fs, process::Command};

use gemmcrowd_core::{Config, DeviceRecord};
use gemmcrowd_engine::{Cache, Choices, CrowdTable, Source, Tables, TunedTable};
use gemmcrowd_gemm::{Error, Gemm};
use gemmcrowd_kernels::defaults;
use gemmcrowd_testbed::with_fault;

use crate::{
    choices::{assert_serves, cube, device, entry, in_fresh_home, rival, save, table_for, tiled},
    opencl,
};

const SIZE: u32 = 61;

fn default() -> Config {
    defaults(&device(), &cube(SIZE)).remove(0)
}

#[track_caller]
fn assert_a_new_gemm_uses(config: &Config) {
    let queue = opencl::queue();
    assert_serves(&mut Gemm::new(&queue).unwrap(), &queue, SIZE, config);
}

fn name_the_table(command: &mut Command) {
    command.env("GEMMCROWD_TABLE", "crowd.json");
}

#[test]
fn each_source_takes_over_from_those_below_it() {
    in_fresh_home(name_the_table, || {
        assert_a_new_gemm_uses(&default());
        let nearby = entry(cube(48), tiled(4));
        save(TunedTable::FILE, &TunedTable::new(vec![nearby.clone()]));
        assert_a_new_gemm_uses(&tiled(4));
        save("crowd.json", &table_for(&device(), &[rival(4)]));
        assert_a_new_gemm_uses(&rival(4));
        save(Tables::LOCAL_FILE, &table_for(&device(), &[rival(5)]));
        assert_a_new_gemm_uses(&rival(5));
        // A survey that found nothing better than the default outweighs a nearby problem's winner.
        fs::remove_file("crowd.json").unwrap();
        save(Tables::LOCAL_FILE, &table_for(&device(), &[]));
        assert_a_new_gemm_uses(&default());
        save(TunedTable::FILE, &TunedTable::new(vec![nearby, entry(cube(SIZE), tiled(2))]));
        assert_a_new_gemm_uses(&tiled(2));
    });
}

#[test]
fn a_device_is_found_by_model_and_stack_whatever_its_drivers_version() {
    let work = || {
        let elsewhere = DeviceRecord { driver: "0.1-earlier".into(), clock_mhz: 1234, ..device() };
        let (queue, table) = (opencl::queue(), save("shipped.json", &table_for(&elsewhere, &[rival(4)])));
        assert_serves(&mut Gemm::with_crowd_table(&queue, table).unwrap(), &queue, SIZE, &rival(4));
    };
    in_fresh_home(|_| {}, work);
}

#[test]
fn an_unknown_model_or_stack_gets_the_defaults() {
    let another_model = DeviceRecord { name: "Another Chip 9000".into(), ..device() };
    let another_stack = DeviceRecord { platform: "Another".into(), stack: Some("other".into()), ..device() };
    for stranger in [another_model, another_stack] {
        let file = tempfile::NamedTempFile::new().unwrap();
        serde_json::to_writer(&file, &table_for(&stranger, &[rival(4)])).unwrap();
        let tables = Tables { crowd: CrowdTable::read(file.path()).unwrap(), ..Tables::default() };
        let first_for = |device| Choices::new(&tables, device).candidates(cube(SIZE)).next().unwrap();
        assert_eq!(first_for(stranger).source, Source::CrowdSelector);
        assert_eq!((first_for(device()).source, first_for(device()).config), (Source::Default, default().into()));
    }
}

#[test]
fn a_kernel_that_fails_its_check_is_passed_over() {
    let spoil = |command: &mut Command| name_the_table(with_fault(command, "miscompiles -DITEM_N=4 "));
    in_fresh_home(spoil, || {
        save("crowd.json", &table_for(&device(), &[rival(4), rival(5)]));
        assert_a_new_gemm_uses(&rival(5));
        save("crowd.json", &table_for(&device(), &[rival(4)]));
        assert_a_new_gemm_uses(&default());
    });
}

#[test]
fn a_home_that_cannot_keep_anything_only_costs_time() {
    in_fresh_home(name_the_table, || {
        fs::write(Cache::FOLDER, "a file in the folder's place").unwrap();
        save("crowd.json", &table_for(&device(), &[rival(4)]));
        assert_a_new_gemm_uses(&rival(4));
    });
}

#[test]
fn a_damaged_table_is_an_error_if_the_program_names_it_and_a_warning_if_the_environment_does() {
    let warnings = in_fresh_home(name_the_table, || {
        for (text, words) in [(r#"{"format": 1, "mod"#, "it is no table"), (r#"{"format": 9}"#, "a newer release")] {
            fs::write("shipped.json", text).unwrap();
            let error = Gemm::with_crowd_table(&opencl::queue(), "shipped.json").unwrap_err();
            assert!(matches!(&error, Error::Table(message) if message.contains(words)), "{error}");
        }
        fs::write("crowd.json", "[").unwrap();
        assert_a_new_gemm_uses(&default());
    });
    assert!(warnings.is_none_or(|text| text.contains("going on without a table: cannot read crowd.json")));
}
