//! What a call through each library costs the host, beside enqueueing the same launches by hand.
//!
//!     cargo bench -p gemmcrowd-clblast --bench overhead
//!
//! It runs on Linux, on the first GPU or else the first device. The two shared libraries must lie beside the program,
//! which is where Cargo puts them.
#![expect(unsafe_code, reason = "it calls the shared libraries as a C program would")]

use std::{env, error::Error, ffi::c_int, ptr, time::Instant};

use gemmcrowd::product::{CMatrix, CProduct, CScalar};
use gemmcrowd_core::{DeviceKind, PerOperand, Precision, Problem, Transposes};
use gemmcrowd_engine::{
    Cache, Choices, Operands, Scratch, Tables,
    cl::{self, Raw},
    default_home, describe, with_usable_local_memory,
};
use gemmcrowd_gemm::{Gemm, Layout, Matrix, ocl};
use gemmcrowd_kernels::{Build, Call, Recipe, Schedule};
use libloading::Library;

/// The second has a long sum, which most devices split into a second launch.
const SIZES: [[u32; 3]; 3] = [[64, 64, 64], [32, 32, 4096], [256, 256, 256]];
/// So few that no driver's queue fills up, which would make the host wait for the device.
const CALLS: u32 = 50;
const ROUNDS: usize = 101;

type Outcome<T = ()> = Result<T, Box<dyn Error>>;
type Enqueue = unsafe extern "C" fn(Raw, *const CProduct, u32, *const Raw, *mut Raw) -> c_int;
#[rustfmt::skip]
type Sgemm = unsafe extern "C" fn(
    c_int, c_int, c_int, usize, usize, usize, f32, Raw, usize, usize, Raw, usize, usize, f32, Raw, usize, usize,
    *const Raw, *mut Raw,
) -> c_int;

/// The kernel that the libraries choose, launched with one `clSetKernelArg` for each argument and no checks.
struct ByHand {
    queue: cl::Queue,
    schedule: Schedule,
    /// One for each launch.
    kernels: Vec<cl::Kernel>,
    buffers: Vec<cl::Buffer>,
    scratch: Scratch,
}

impl ByHand {
    fn new(queue: &ocl::Queue, problem: Problem, buffers: &[ocl::Buffer<f32>]) -> Outcome<Self> {
        let (queue, home) = (cl::Queue::of(queue)?, default_home());
        let device = describe(queue.device)?;
        let cache = Cache::new(home.as_deref(), &device);
        let device = with_usable_local_memory(device, &cache, || queue.sibling());
        let choices = Choices::new(&Tables::usual_with_warnings(home.as_deref()), device);
        let call = Call::tightly_packed(&problem);
        let mut recipes =
            choices.candidates(problem).filter_map(|it| Recipe::for_device(&it.config, &problem, &choices.device).ok());
        let recipe =
            recipes.find(|recipe| recipe.schedule(&call).keeps_copies_small(&problem)).ok_or("no kernel fits")?;
        assert_eq!(recipe.program.build, Build::Source);

        let schedule = recipe.schedule(&call);
        let program = cl::Program::from_source(&queue, &recipe.program.source, &recipe.program.options)?;
        let kernels =
            schedule.launches.iter().map(|launch| program.kernel(&launch.kernel)).collect::<Result<_, _>>()?;
        let mut scratch = Scratch::default();
        scratch.reserve(&queue, &schedule)?;
        let buffers = buffers.iter().map(|buffer| cl::Buffer::of(buffer.as_core())).collect::<Result<_, _>>()?;
        Ok(Self { queue, schedule, kernels, buffers, scratch })
    }

    /// A program that repeats one call could set them only once.
    fn set_arguments(&mut self) -> Outcome {
        let operands = Operands {
            precision: Precision::S,
            buffers: PerOperand { a: &self.buffers[0], b: &self.buffers[1], c: &self.buffers[2] },
            bias: None,
            list: None,
            scratch: &self.scratch,
            alpha: [1.0, 0.0],
            beta: [0.0; 2],
        };
        for (launch, kernel) in self.schedule.launches.iter().zip(&mut self.kernels) {
            for (index, argument) in launch.args.iter().enumerate() {
                match operands.value(*argument) {
                    // `Kernel::set` would skip an integer that has not changed, which a program by hand does not.
                    // SAFETY: the kernel lives, and the driver copies the four bytes.
                    cl::Value::Int(int) => succeeded(unsafe {
                        ocl::ffi::clSetKernelArg(kernel.raw(), index as u32, size_of::<u32>(), (&raw const int).cast())
                    })?,
                    // SAFETY: the launch is this kernel's.
                    value => unsafe { kernel.set(index, value) }?,
                }
            }
        }
        Ok(())
    }

    fn launch(&mut self) -> Outcome {
        for (launch, kernel) in self.schedule.launches.iter().zip(&mut self.kernels) {
            // SAFETY: the launch was scheduled for these buffers, which are kept.
            unsafe { kernel.enqueue(&self.queue, (&launch.global, &launch.local), &[], false) }?;
        }
        Ok(())
    }
}

fn open_queue() -> Outcome<(ocl::Context, ocl::Queue)> {
    let mut devices = Vec::new();
    for platform in ocl::Platform::list() {
        devices.extend(ocl::Device::list_all(platform).unwrap_or_default().into_iter().map(|it| (platform, it)));
    }
    let mut queues = Vec::new();
    for (platform, device) in devices {
        let context = ocl::Context::builder().platform(platform).devices(device).build()?;
        let queue = ocl::Queue::new(&context, device, None)?;
        if describe(cl::Queue::of(&queue)?.device)?.kind == DeviceKind::Gpu {
            return Ok((context, queue));
        }
        queues.push((context, queue));
    }
    Ok(queues.into_iter().next().ok_or("OpenCL has no device")?)
}

/// # Safety
/// `F` must be the function's type.
unsafe fn function<F: Copy>(library: &str, name: &str) -> Outcome<F> {
    // SAFETY: the library is ours and is never closed, and the caller vouches for the type.
    unsafe {
        Ok(*Box::leak(Box::new(Library::new(env::current_exe()?.with_file_name(library))?)).get(name.as_bytes())?)
    }
}

fn succeeded(status: c_int) -> Outcome {
    if status == 0 { Ok(()) } else { Err(format!("a call answered {status}").into()) }
}

/// Each way's median time for a call, in microseconds. They take turns, so that a drift hits all alike.
fn medians<const WAYS: usize>(
    queue: &ocl::Queue,
    mut ways: [&mut dyn FnMut() -> Outcome; WAYS],
) -> Outcome<[f64; WAYS]> {
    let mut times = [(); WAYS].map(|()| Vec::new());
    for _ in 0..ROUNDS {
        for (way, times) in ways.iter_mut().zip(&mut times) {
            let start = Instant::now();
            (0..CALLS).try_for_each(|_| way())?;
            times.push(start.elapsed().as_secs_f64() * 1e6 / f64::from(CALLS));
            queue.finish()?;
        }
    }
    Ok(times.map(|mut times| *times.select_nth_unstable_by(ROUNDS / 2, f64::total_cmp).1))
}

fn measure(queue: &ocl::Queue, problem: Problem, enqueue: Enqueue, sgemm: Sgemm) -> Outcome {
    let [m, n, k] = problem.size().map(|size| size as usize);
    let buffer = |length: usize| ocl::Buffer::builder().queue(queue.clone()).len(length).fill_val(1_f32).build();
    let buffers = [buffer(m * k)?, buffer(k * n)?, buffer(m * n)?];
    let (raw_queue, [a, b, c]) = (queue.as_core().as_ptr(), buffers.each_ref().map(|it| it.as_core().as_ptr()));

    let (mut by_hand, mut set_once) = (ByHand::new(queue, problem, &buffers)?, ByHand::new(queue, problem, &buffers)?);
    set_once.set_arguments()?;
    let launches = by_hand.schedule.launches.len();
    let mut gemm = Gemm::new(queue)?;
    let mut through_rust = || {
        let [a, b, c] = [Matrix::new(&buffers[0], m), Matrix::new(&buffers[1], k), Matrix::new(&buffers[2], m)];
        Ok(gemm.enqueue(Layout::ColumnMajor, [m, n, k], 1.0, a, b, 0.0, c)?)
    };
    let matrix = |buffer, leading_dimension| CMatrix {
        buffer,
        leading_dimension,
        offset: 0,
        transpose: 0,
        stride: 0,
        offsets: ptr::null(),
    };
    let [alpha, beta] = [1.0, 0.0].map(|real| CScalar { real, imaginary: 0.0 });
    let product = CProduct {
        precision: 2,
        layout: 1,
        m,
        n,
        k,
        alpha,
        a: matrix(a, m),
        b: matrix(b, k),
        beta,
        c: matrix(c, m),
        bias: ptr::null_mut(),
        bias_offset: 0,
        bias_axis: 0,
        activation: 0,
    };
    // SAFETY: the queue and the buffers outlive the closure.
    let mut through_c = || succeeded(unsafe { enqueue(raw_queue, &product, 0, ptr::null(), ptr::null_mut()) });
    // SAFETY: as above. The first three are CLBlast's codes for column-major and for no transposes.
    let mut through_clblast = || unsafe {
        succeeded(sgemm(102, 111, 111, m, n, k, 1.0, a, 0, m, b, 0, k, 0.0, c, 0, m, &raw_queue, ptr::null_mut()))
    };

    let mut launch_only = || set_once.launch();
    let mut set_and_launch = || by_hand.set_arguments().and_then(|()| by_hand.launch());
    let [bare, whole, rust, c, clblast] = medians(
        queue,
        [&mut launch_only, &mut set_and_launch, &mut through_rust, &mut through_c, &mut through_clblast],
    )?;
    let size = format!("{m}x{n}x{k}");
    print!("{size:>12} {launches:>9} {bare:>14.2} {whole:>9.2}");
    println!("{:>+9.2}{:>+9.2}{:>+9.2}", rust - whole, c - whole, clblast - whole);
    Ok(())
}

fn main() -> Outcome {
    // SAFETY: that is its type in `gemmcrowd.h`.
    let enqueue = unsafe { function("libgemmcrowd.so", "gemmcrowd_enqueue") }?;
    // SAFETY: that is its type in `clblast_c.h`.
    let sgemm = unsafe { function("libgemmcrowd_clblast.so", "CLBlastSgemm") }?;
    let (_context, queue) = open_queue()?;
    println!(
        "{}: microseconds of the host for each call, and what each library adds to \"by hand\"",
        queue.device().name()?
    );
    println!(
        "{:>12} {:>9} {:>14} {:>9}{:>9}{:>9}{:>9}",
        "s, nn", "launches", "launches only", "by hand", "Rust", "C", "CLBlast"
    );
    SIZES
        .into_iter()
        .try_for_each(|size| measure(&queue, Problem::new(Precision::S, size, Transposes::NN), enqueue, sgemm))
}
