//! CLBlast as shipped, on our own queue and buffers.

use std::{ffi::c_void, ptr};

use gemmcrowd_core::{Failure, FailureKind, Precision};
use ocl::Queue;

use super::{COLUMN_MAJOR, Library, Shared, cblas_transpose, unavailable};
use crate::fixture::{Fixture, finish};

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

/// `cl_float2` and `cl_double2`, as they are passed by value.
#[derive(Clone, Copy)]
#[repr(C, align(8))]
struct ComplexSingle([f32; 2]);

#[derive(Clone, Copy)]
#[repr(C, align(16))]
struct ComplexDouble([f64; 2]);

const NO_HALF_PRECISION: i32 = -2045;

type Call = Box<dyn Fn(&Queue, &Fixture) -> i32>;

pub(super) struct Clblast {
    queue: Queue,
    call: Call,
}

impl Clblast {
    pub(super) fn open(queue: &Queue, fixture: &mut Fixture) -> Result<Self, Failure> {
        let library =
            Shared::open("CLBlast", &["libclblast.so.1", "libclblast.so", "libclblast.dylib", "clblast.dll"])?;
        let call = match fixture.case.problem.precision {
            Precision::H => bind(library, "CLBlastHgemm", half::f16::ONE.to_bits(), 0),
            Precision::S => bind(library, "CLBlastSgemm", 1.0_f32, 0.0),
            Precision::D => bind(library, "CLBlastDgemm", 1.0_f64, 0.0),
            Precision::C => bind(library, "CLBlastCgemm", ComplexSingle([1.0, 0.0]), ComplexSingle([0.0; 2])),
            Precision::Z => bind(library, "CLBlastZgemm", ComplexDouble([1.0, 0.0]), ComplexDouble([0.0; 2])),
        }?;
        fixture.reset(queue, None)?;
        Ok(Self { queue: queue.clone(), call })
    }
}

fn bind<S: Copy + 'static>(library: Shared, name: &str, one: S, zero: S) -> Result<Call, Failure> {
    // SAFETY: that is the signature in clblast_c.h.
    let gemm: Gemm<S> = unsafe { library.function(name) }?;
    Ok(Box::new(move |queue, fixture| {
        let case = &fixture.case;
        let [[m, n, k], [offset_a, offset_b, offset_c], [lda, ldb, ldc]] =
            [case.call.size, case.call.offsets, case.call.leading].map(|values| values.map(|value| value as usize));
        let [a, b, c] = fixture.buffers.each_ref().map(|buffer| buffer.as_ptr());
        let [trans_a, trans_b] = [case.problem.trans.a, case.problem.trans.b].map(cblas_transpose);
        // SAFETY: the fixture's buffers hold its call, and belong to the queue's context.
        unsafe {
            gemm(
                COLUMN_MAJOR,
                trans_a,
                trans_b,
                m,
                n,
                k,
                one,
                a,
                offset_a,
                lda,
                b,
                offset_b,
                ldb,
                zero,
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
        for _ in 0..calls {
            match (self.call)(&self.queue, fixture) {
                0 => {}
                NO_HALF_PRECISION => {
                    return Err(unavailable("CLBlast needs cl_khr_fp16 for half precision, and this driver lacks it"));
                }
                status => {
                    return Err(Failure::new(FailureKind::LaunchFailed, format!("CLBlast answered status {status}")));
                }
            }
        }
        finish(&self.queue)
    }

    fn check(&mut self, fixture: &mut Fixture) -> Result<f64, Failure> {
        fixture.check(&self.queue, None)
    }
}
