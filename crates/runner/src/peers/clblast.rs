//! CLBlast, as shipped or with a Config's parameters, on our own queue and buffers.

use std::{
    ffi::{CString, c_char, c_void},
    ptr,
};

use gemmcrowd_core::{Config, Failure, FailureKind, Precision};
use gemmcrowd_formats::clblast_tuner;
use ocl::{
    Queue,
    core::{self, BufferRegion, Mem, MemFlags},
};

use super::{COLUMN_MAJOR, Library, Shared, cblas_transpose, unavailable};
use crate::{
    Case, failed_call,
    fixture::{Fixture, finish},
    host_matrix::GUARD_BYTES,
};

type Handle = *mut c_void;
type Gemm<S> = unsafe extern "C" fn(
    i32,
    i32,
    i32,
    usize,
    usize,
    usize,
    S,
    Handle,
    usize,
    usize,
    Handle,
    usize,
    usize,
    S,
    Handle,
    usize,
    usize,
    *mut Handle,
    *mut Handle,
) -> i32;

type Override = unsafe extern "C" fn(Handle, *const c_char, i32, usize, *const *const c_char, *const usize) -> i32;

/// `cl_float2` and `cl_double2`, as they are passed by value.
#[derive(Clone, Copy)]
#[repr(C, align(8))]
struct ComplexSingle([f32; 2]);

#[derive(Clone, Copy)]
#[repr(C, align(16))]
struct ComplexDouble([f64; 2]);

const INVALID_DIMENSION: i32 = -1017;
const NO_HALF_PRECISION: i32 = -2045;
const BUILD_FAILURE: i32 = -11;

/// Multiplies matrices of these sizes.
type Call = Box<dyn Fn(&Queue, [u32; 3]) -> i32>;

pub(crate) struct Clblast {
    library: Shared,
    queue: Queue,
    call: Call,
    config: Option<Config>,
}

fn load() -> Result<Shared, Failure> {
    Shared::open("CLBlast", &["libclblast.so.1", "libclblast.so", "libclblast.dylib", "clblast.dll"])
}

impl Clblast {
    pub(crate) fn is_installed() -> bool {
        load().is_ok()
    }

    pub(crate) fn open(queue: &Queue, fixture: &mut Fixture, config: Option<&Config>) -> Result<Self, Failure> {
        let (library, scalars) = (load()?, [fixture.case.alpha, fixture.case.beta]);
        let call = match fixture.case.problem.precision {
            Precision::H => {
                bind(library, "CLBlastHgemm", fixture, scalars.map(|[real, _]| half::f16::from_f64(real).to_bits()))
            }
            Precision::S => bind(library, "CLBlastSgemm", fixture, scalars.map(|[real, _]| real as f32)),
            Precision::D => bind(library, "CLBlastDgemm", fixture, scalars.map(|[real, _]| real)),
            Precision::C => bind(
                library,
                "CLBlastCgemm",
                fixture,
                scalars.map(|parts| ComplexSingle(parts.map(|part| part as f32))),
            ),
            Precision::Z => bind(library, "CLBlastZgemm", fixture, scalars.map(ComplexDouble)),
        }?;
        fixture.reset(queue, None)?;
        Ok(Self { library, queue: queue.clone(), call, config: config.cloned() })
    }

    /// Builds its program and launches nothing: CLBlast compiles first, and only then refuses a size of zero.
    pub(crate) fn compile(&self, fixture: &Fixture) -> Result<(), Failure> {
        self.set_parameters(fixture.case.problem.precision)?;
        let status = (self.call)(&self.queue, [0; 3]);
        if status == INVALID_DIMENSION { Ok(()) } else { check(status) }
    }

    /// They hold for the process, so each Config sets its own before it runs. CLBlast keeps a program for each.
    fn set_parameters(&self, precision: Precision) -> Result<(), Failure> {
        let Some(config) = &self.config else { return Ok(()) };
        // SAFETY: that is the signature in clblast_c.h.
        let set: Override = unsafe { self.library.function("CLBlastOverrideParameters") }?;
        let text = |text: &str| CString::new(text).expect("these names are our own");
        for (kernel, parameters) in clblast_tuner::overrides(config) {
            let (names, values): (Vec<_>, Vec<_>) =
                parameters.iter().map(|(name, value)| (text(name), *value as usize)).unzip();
            let pointers: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
            let (device, kernel, code) =
                (self.queue.device().as_core().as_raw(), text(kernel), clblast_tuner::precision_code(precision));
            // SAFETY: both lists have this length, and outlive the call.
            check(unsafe {
                set(device, kernel.as_ptr(), code as i32, values.len(), pointers.as_ptr(), values.as_ptr())
            })?;
        }
        Ok(())
    }
}

fn check(status: i32) -> Result<(), Failure> {
    match status {
        0 => Ok(()),
        NO_HALF_PRECISION => Err(unavailable("CLBlast needs cl_khr_fp16 for half precision, and this driver lacks it")),
        BUILD_FAILURE => Err(Failure::new(FailureKind::BuildFailed, "the compiler refused CLBlast's kernels")),
        status => Err(Failure::new(FailureKind::LaunchFailed, format!("CLBlast answered status {status}"))),
    }
}

/// An operand's buffer and offset. CLBlast copies any matrix that has an offset, so the guard in front of a timed one
/// is hidden from it.
fn matrix(fixture: &Fixture, operand: usize) -> Result<(Mem, usize), Failure> {
    let (buffer, placement) = (&fixture.buffers[operand], &fixture.case.placements[operand]);
    if placement.offset_bytes() != GUARD_BYTES {
        return Ok((buffer.clone(), placement.offset as usize));
    }
    let region = BufferRegion::<u8>::new(GUARD_BYTES, placement.buffer_bytes() - GUARD_BYTES);
    Ok((core::create_sub_buffer(buffer, MemFlags::READ_WRITE, &region).map_err(failed_call("clCreateSubBuffer"))?, 0))
}

fn bind<S: Copy + 'static>(
    library: Shared,
    name: &str,
    fixture: &Fixture,
    [alpha, beta]: [S; 2],
) -> Result<Call, Failure> {
    // SAFETY: that is the signature in clblast_c.h.
    let gemm: Gemm<S> = unsafe { library.function(name) }?;
    let case = &fixture.case;
    let [(a, offset_a), (b, offset_b), (c, offset_c)] = [matrix(fixture, 0)?, matrix(fixture, 1)?, matrix(fixture, 2)?];
    let [lda, ldb, ldc] = case.call.leading.map(|leading| leading as usize);
    let [trans_a, trans_b] = [case.problem.trans.a, case.problem.trans.b].map(cblas_transpose);
    Ok(Box::new(move |queue, size| {
        let ([m, n, k], [a, b, c]) = (size.map(|size| size as usize), [&a, &b, &c].map(Mem::as_ptr));
        // SAFETY: the fixture's buffers hold its call, and belong to the queue's context.
        unsafe {
            gemm(
                COLUMN_MAJOR,
                trans_a,
                trans_b,
                m,
                n,
                k,
                alpha,
                a,
                offset_a,
                lda,
                b,
                offset_b,
                ldb,
                beta,
                c,
                offset_c,
                ldc,
                &mut queue.as_ptr(),
                ptr::null_mut(),
            )
        }
    }))
}

impl Library for Clblast {
    fn run(&mut self, fixture: &Fixture, calls: u32) -> Result<(), Failure> {
        self.set_parameters(fixture.case.problem.precision)?;
        (0..calls).try_for_each(|_| check((self.call)(&self.queue, fixture.case.call.size)))?;
        finish(&self.queue)
    }

    fn check(&mut self, fixture: &mut Fixture) -> Result<f64, Failure> {
        fixture.check_with(&self.queue, None, Case::check_narrow_sums)
    }
}
