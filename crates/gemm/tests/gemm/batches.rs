//! Several products in one call.

use std::collections::HashSet;

use fastrand::Rng;
use gemmcrowd_gemm::{
    Error, Gemm, Layout, Matrix,
    ocl::{
        Queue,
        prm::{Double2, Float2},
    },
};

use crate::{
    choices::{cube, entry, open, tiled},
    host::{
        Batch, Number,
        Spread::{self, Interleaved, Listed, Shared, Strided},
        check_random_batch,
    },
    opencl::{self, download, upload},
};

const SPREADS: [[Spread; 3]; 6] = [
    [Strided; 3],
    [Shared, Strided, Strided],
    [Strided, Shared, Interleaved],
    [Interleaved; 3],
    [Listed; 3],
    [Shared, Listed, Strided],
];

fn check_batches<T: Number>(gemm: &mut Gemm, queue: &Queue, trans: &str, size: [usize; 3]) {
    let mut rng = Rng::with_seed(1);
    for spreads in SPREADS {
        for layout in [Layout::ColumnMajor, Layout::RowMajor] {
            check_random_batch::<T>(gemm, queue, &mut rng, layout, trans, size, Batch { count: 3, spreads });
        }
    }
}

#[test]
fn batches_by_stride_and_by_list_match_the_host_in_every_precision() {
    let queue = opencl::queue();
    let gemm = &mut Gemm::untuned(&queue).unwrap();
    check_batches::<u16>(gemm, &queue, "nn", [5, 6, 7]);
    check_batches::<f32>(gemm, &queue, "nn", [5, 6, 7]);
    check_batches::<f64>(gemm, &queue, "nn", [5, 6, 7]);
    check_batches::<Float2>(gemm, &queue, "nn", [5, 6, 7]);
    check_batches::<Double2>(gemm, &queue, "nn", [5, 6, 7]);
    check_batches::<f32>(gemm, &queue, "tn", [83, 75, 40]);
}

#[test]
fn batches_match_the_host_where_the_sums_are_split() {
    let queue = opencl::queue();
    let gemm = &mut open(&queue, vec![entry(cube(48).with_batch(3), tiled(2))]);
    check_batches::<f32>(gemm, &queue, "nn", [41, 45, 70]);
    assert!(format!("{gemm:?}").contains(&tiled(2).to_string()), "{gemm:?}");
}

#[test]
fn a_stride_is_refused_exactly_where_two_products_would_write_one_element() {
    const BATCH: usize = 3;
    let queue = opencl::queue();
    let (mut gemm, buffer) = (Gemm::untuned(&queue).unwrap(), upload(&queue, &[0_f32; 100]));
    for [m, n, leading] in [[2, 1, 2], [2, 3, 2], [2, 3, 5], [2, 2, 7], [1, 3, 4], [3, 2, 9]] {
        for stride in 0..24 {
            let elements = |product| (0..m * n).map(move |index| product * stride + index / m * leading + index % m);
            let overlaps = (0..BATCH).flat_map(elements).collect::<HashSet<_>>().len() < BATCH * m * n;
            let c = Matrix::new(&buffer, leading).stride(stride);
            let outcome = gemm.enqueue_batch(Layout::ColumnMajor, [m, n, 0], BATCH, 0.0, c, c, 0.0, c);
            let refusal =
                Error::InvalidArgument(format!("with a stride of {stride}, the products' matrices C overlap"));
            assert_eq!(outcome.err(), overlaps.then_some(refusal), "{m}x{n} with leading dimension {leading}");
        }
    }
}

#[test]
fn a_batch_that_leaves_its_buffer_or_its_list_is_refused_and_c_is_left_alone() {
    let queue = opencl::queue();
    let (input, output) = (upload(&queue, &[1_f32; 12]), upload(&queue, &[7_f32; 12]));
    let (sound, c) = (Matrix::new(&input, 2), Matrix::new(&output, 2).stride(4));
    let mut gemm = Gemm::untuned(&queue).unwrap();
    for (batch, a, words) in [
        (3, sound.stride(5), "A needs 14 elements"),
        (3, sound.offsets(&[0, 9, 4]), "A needs 13 elements"),
        (3, sound.offset(1).offsets(&[0, usize::MAX, 4]), "the offset of A"),
        (3, sound.stride(usize::MAX), "the stride of A"),
        (3, sound.offsets(&[0, 4]), "A lists 2 offsets for a batch of 3"),
        (4, sound, "C needs 16 elements"),
        ((1 << 20) + 1, sound, "the batch 1048577 is above"),
    ] {
        let error = gemm.enqueue_batch(Layout::ColumnMajor, [2; 3], batch, 1.0, a, sound, 0.0, c).unwrap_err();
        assert!(error.to_string().contains(words), "{words}: {error}");
    }
    gemm.enqueue_batch(Layout::ColumnMajor, [2; 3], 0, 1.0, sound, sound, 0.0, c).unwrap();
    assert_eq!(download(&output), [7.0; 12]);
}
