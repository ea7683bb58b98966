//! Multiplies two square matrices on the first OpenCL device, checks a row and prints the speed.
//!
//!     cargo run --release -p gemmcrowd-gemm --example multiply -- 2048

use std::{env, error::Error, iter, time::Instant};

use gemmcrowd_gemm::{
    Gemm, Layout, Matrix,
    ocl::{Buffer, Context, Queue},
};

const CALLS: u32 = 10;

fn main() -> Result<(), Box<dyn Error>> {
    let size: usize = env::args().nth(1).map_or(Ok(1024), |size| size.parse())?;
    let context = Context::builder().build()?;
    let queue = Queue::new(&context, context.devices()[0], None)?;

    // Small whole numbers make the product exact.
    let mut rng = fastrand::Rng::with_seed(1);
    let mut random = || iter::repeat_with(|| f32::from(rng.i8(-3..=3))).take(size * size).collect::<Vec<_>>();
    let (host_a, host_b) = (random(), random());
    let buffer = || Buffer::<f32>::builder().queue(queue.clone()).len(size * size);
    let a = buffer().copy_host_slice(&host_a).build()?;
    let b = buffer().copy_host_slice(&host_b).build()?;
    let c = buffer().build()?;

    let mut gemm = Gemm::new(&queue)?;
    let mut multiply = || {
        let [a, b, c] = [&a, &b, &c].map(|buffer| Matrix::new(buffer, size));
        gemm.enqueue(Layout::RowMajor, [size; 3], 1.0, a, b, 0.0, c)
    };
    // The first call compiles the kernel.
    multiply()?;
    queue.finish()?;
    let start = Instant::now();
    (0..CALLS).try_for_each(|_| multiply())?;
    queue.finish()?;
    let seconds = start.elapsed().as_secs_f64() / f64::from(CALLS);

    let mut first_row = vec![0.0; size];
    c.read(&mut first_row).enq()?;
    let expected = |column: usize| (0..size).map(|depth| host_a[depth] * host_b[depth * size + column]).sum::<f32>();
    if !first_row.into_iter().eq((0..size).map(expected)) {
        return Err("the product is wrong".into());
    }
    println!("{}: {:.1} GFLOP/s", queue.device().name()?, 2.0 * (size as f64).powi(3) / seconds / 1e9);
    Ok(())
}
