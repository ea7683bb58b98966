//! Products that need more scratch memory than the limit allows.

use fastrand::Rng;
use gemmcrowd_core::Config;
use gemmcrowd_gemm::{Gemm, Layout, Product};

use crate::{
    choices::{cube, entry, open, tiled},
    host::{
        Batch,
        Spread::{Interleaved, Listed, Shared, Strided},
        check_random_batch,
    },
    opencl,
};

/// It always copies B, and also an A that is not aligned.
fn copying() -> Config {
    let mut config = tiled(1);
    config.parameters.insert("transpose_b".into(), 1);
    config
}

#[test]
fn blocks_along_each_size_and_the_batch_give_the_whole_product() {
    let (queue, mut rng) = (opencl::queue(), Rng::with_seed(1));
    // The copies of each take over the limit, and only one way to cut it helps.
    let cases = [([8, 8, 6000], 1), ([8, 8, 6000], 3), ([1000, 4, 72], 3), ([4, 1000, 72], 3), ([20, 20, 20], 200)];
    let winners = cases.map(|(size, batch)| entry(cube(1).with_size(size).with_batch(batch), copying()));
    let mut gemm = open(&queue, winners.to_vec());
    gemm.set_scratch_limit(160 << 10);
    for (size, count) in cases {
        let kinds = [[Strided; 3], [Listed; 3], [Listed, Strided, Interleaved]];
        for spreads in if count == 1 { [[Shared; 3]; 3] } else { kinds } {
            let (size, batch) = (size.map(|size| size as usize), Batch { count: count as usize, spreads });
            check_random_batch::<f32>(&mut gemm, &queue, &mut rng, Layout::ColumnMajor, "nn", size, batch);
        }
    }
    let served = format!("{gemm:?}");
    assert!(
        served.contains("programs: 1,") && served.matches(&copying().to_string()).count() == cases.len(),
        "{served}"
    );
}

#[test]
fn a_kernel_whose_smallest_block_needs_too_much_is_passed_over_until_the_limit_is_raised() {
    let mut gemm = open(&opencl::queue(), vec![entry(cube(64), copying())]);
    let kernel = |gemm: &mut Gemm| gemm.describe(&Product::new::<f32>(Layout::ColumnMajor, [64; 3])).unwrap().kernel;
    gemm.set_scratch_limit(0);
    assert_ne!(kernel(&mut gemm), copying().to_string());
    gemm.set_scratch_limit(1 << 20);
    assert_eq!(kernel(&mut gemm), copying().to_string());
}
