//! Describing a product, the cache folder, and timing a call.

use std::fs;

use gemmcrowd_engine::TunedTable;
use gemmcrowd_gemm::{
    Error, Gemm, KernelSource, Layout, Matrix, Operand, Product,
    ocl::{CommandQueueProperties, Queue},
};

use crate::{
    choices::{cube, device, entry, in_fresh_home, open, rival, save, selectable, table_for, tiled},
    opencl::{self, upload},
};

fn square(side: usize) -> Product {
    Product::new::<f32>(Layout::ColumnMajor, [side; 3])
}

#[test]
fn a_description_names_the_kernel_and_its_source() {
    let work = || {
        let queue = opencl::queue();
        let mut untuned = Gemm::untuned(&queue).unwrap();
        assert_eq!(untuned.describe(&square(5)).unwrap().source, KernelSource::Default);
        assert!(matches!(untuned.describe(&square(0)), Err(Error::InvalidArgument(_))));

        save(TunedTable::FILE, &TunedTable::new(vec![entry(cube(48), selectable(16))]));
        let table = save("shipped.json", &table_for(&device(), &[rival(4)]));
        let mut gemm = Gemm::with_crowd_table(&queue, table).unwrap();
        for (side, config, source) in [(48, selectable(16), KernelSource::Tuned), (61, rival(4), KernelSource::Table)] {
            let description = gemm.describe(&square(side)).unwrap();
            assert_eq!((description.kernel, description.source), (config.to_string(), source));
        }
    };
    in_fresh_home(|_| {}, work);
}

#[test]
fn a_batch_that_shares_a_matrix_is_one_product() {
    let queue = opencl::queue();
    let mut gemm = open(&queue, vec![entry(cube(64), selectable(8))]);
    let rows = Product::new::<f32>(Layout::RowMajor, [1, 64, 64]).batch(64).b(Operand::default().shared());
    gemm.prepare(&[rows]).unwrap();
    assert!(format!("{gemm:?}").contains(&format!("{{\"{}\": ", cube(64))), "{gemm:?}");
}

#[test]
fn programs_are_kept_in_the_cache_folder_or_nowhere() {
    let work = || {
        let queue = opencl::queue();
        for (folder, kept) in [(None, &[][..]), (Some("mine".as_ref()), &["mine"])] {
            let mut gemm = Gemm::new(&queue).unwrap();
            gemm.set_cache_folder(folder);
            gemm.prepare(&[square(5)]).unwrap();
            assert_eq!(fs::read_dir(".").unwrap().map(|it| it.unwrap().file_name()).collect::<Vec<_>>(), kept);
        }
    };
    in_fresh_home(|_| {}, work);
}

#[test]
fn a_call_is_timed_on_a_queue_with_profiling() {
    let plain = opencl::queue();
    let profiling = Some(CommandQueueProperties::PROFILING_ENABLE);
    let profiled = Queue::new(&plain.context(), plain.device(), profiling).unwrap();
    let (input, output) = (upload(&plain, &[1_f32; 48 * 48]), upload(&plain, &[0_f32; 48 * 48]));
    let (a, c) = (Matrix::new(&input, 48), Matrix::new(&output, 48));
    let time_on = |queue| {
        let mut gemm = open(queue, vec![entry(cube(48), tiled(2))]);
        gemm.enqueue_timed(Layout::ColumnMajor, [48; 3], 1, 1.0, a, a, 0.0, c).unwrap().wait()
    };
    assert!(!time_on(&profiled).unwrap().is_zero());
    assert!(time_on(&plain).unwrap_err().to_string().contains("CL_PROFILING_INFO_NOT_AVAILABLE"));
}
