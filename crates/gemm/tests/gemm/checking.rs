//! No kernel runs on a program's data before it has passed its check.

use fastrand::Rng;
use gemmcrowd_engine::TunedTable;
use gemmcrowd_gemm::{Error, Gemm, Layout, Matrix, Product};
use gemmcrowd_testbed::{in_child, with_fault};

use crate::{
    choices::{cube, entry, in_fresh_home, open, save, selectable},
    host::check_random_call,
    opencl::{self, download, upload},
};

fn under_fault(fault: &str, work: impl FnOnce()) {
    in_child(|command| _ = with_fault(command, fault), work);
}

#[test]
fn a_miscompiled_default_gives_way_to_the_next() {
    under_fault("miscompiles -DVECTORS=", || {
        let queue = opencl::queue();
        let mut gemm = Gemm::untuned(&queue).unwrap();
        check_random_call::<f32>(&mut gemm, &queue, &mut Rng::with_seed(3), Layout::ColumnMajor, "nn", [96; 3]);
        assert!(!format!("{gemm:?}").contains("programs: 1,"), "the first default was sound: {gemm:?}");
    });
}

#[test]
fn a_winner_of_this_driver_is_checked_when_it_serves_other_transposes() {
    under_fault("miscompiles -DTILE_K=8 ", || {
        let queue = opencl::queue();
        let mut gemm = open(&queue, vec![entry(cube(61), selectable(8)), entry(cube(50), selectable(16))]);
        check_random_call::<f32>(&mut gemm, &queue, &mut Rng::with_seed(3), Layout::ColumnMajor, "nt", [61; 3]);
        assert!(format!("{gemm:?}").contains(&selectable(16).to_string()), "{gemm:?}");
    });
}

#[test]
fn if_no_kernel_passes_the_error_says_so_and_c_is_left_alone_even_where_only_beta_zero_is_wrong() {
    under_fault("reads C though beta is zero", || {
        let queue = opencl::queue();
        let (input, output) = (upload(&queue, &[1_f32; 4]), upload(&queue, &[7_f32; 4]));
        let (a, c, mut gemm) = (Matrix::new(&input, 2), Matrix::new(&output, 2), Gemm::untuned(&queue).unwrap());
        // With alpha 0, C is only scaled, by a kernel of its own.
        for alpha in [1.0, 0.0] {
            let error = gemm.enqueue(Layout::RowMajor, [2; 3], alpha, a, a, 0.0, c).unwrap_err();
            let says_so = |message: &str| message.starts_with("no kernel passed") && message.contains("with beta 0");
            assert!(matches!(&error, Error::WrongResult(message) if says_so(message)), "{error:?}");
        }
        assert_eq!(download(&output), [7.0; 4]);
    });
}

#[test]
fn a_full_device_is_an_error_that_changes_no_later_choice() {
    under_fault("a full CPU at first", || {
        let (queue, product) = (opencl::queue(), Product::new::<f32>(Layout::ColumnMajor, [61; 3]));
        let mut gemm = open(&queue, vec![entry(cube(61), selectable(8))]);
        assert!(matches!(gemm.describe(&product), Err(Error::Driver { code: Some(-4), .. })));
        assert_eq!(gemm.describe(&product).unwrap().kernel, selectable(8).to_string());
    });
}

#[test]
fn a_program_is_checked_once_for_all_sizes_and_later_runs() {
    let work = || {
        let winners = [cube(64), cube(90)].map(|problem| entry(problem, selectable(8)));
        save(TunedTable::FILE, &TunedTable::new(winners.to_vec()));
        let products: Vec<_> = (50..100).map(|side| Product::new::<f32>(Layout::ColumnMajor, [side; 3])).collect();
        for _ in 0..2 {
            Gemm::new(&opencl::queue()).unwrap().prepare(&products).unwrap();
        }
    };
    if let Some(said) = in_fresh_home(|command| _ = command.env("GEMMCROWD_VERBOSE", "1"), work) {
        let words = ["read the table", "built a program", "checked a program", "loaded a program", "chose for"];
        assert_eq!(words.map(|words| said.matches(words).count()), [2, 1, 1, 1, 100], "{said}");
    }
}
