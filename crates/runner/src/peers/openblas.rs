//! OpenBLAS on the host's copy of the matrices, with as many threads as an OpenCL CPU device has.

use std::ffi::{CStr, c_char};

use gemmcrowd_core::{DeviceKind, DeviceRecord, Failure, Operand, PerOperand, Precision};

use super::{
    cblas::{COLUMN_MAJOR, cblas_transpose},
    library::Library,
    shared::Shared,
};
use crate::{case::Case, copies::Copies, failures::does_not_fit, fixture::Fixture};

/// Complex scalars are passed by address.
type Gemm<S> = unsafe extern "C" fn(i32, i32, i32, i32, i32, i32, S, *const u8, i32, *const u8, i32, S, *mut u8, i32);
type Call = Box<dyn Fn(&Case, &mut PerOperand<Vec<u8>>, PerOperand<usize>)>;

pub(super) struct Openblas {
    call: Call,
    buffers: PerOperand<Vec<u8>>,
    copies: Copies,
    version: String,
}

impl Openblas {
    pub(super) fn open(device: &DeviceRecord, fixture: &Fixture) -> Result<Self, Failure> {
        let library =
            Shared::open("OpenBLAS", &["libopenblas.so.0", "libopenblas.so", "libopenblas.dylib", "libopenblas.dll"])?;
        let call = match fixture.case.problem.precision {
            Precision::S => bind(library, "cblas_sgemm", 1.0_f32, 0.0),
            Precision::D => bind(library, "cblas_dgemm", 1.0_f64, 0.0),
            Precision::C => bind(library, "cblas_cgemm", &[1.0_f32, 0.0], &[0.0; 2]),
            Precision::Z => bind(library, "cblas_zgemm", &[1.0_f64, 0.0], &[0.0; 2]),
            _ => Err(does_not_fit("OpenBLAS has only s, d, c and z")),
        }?;
        // SAFETY: those are the signatures in OpenBLAS's cblas.h, and its configuration is a static string.
        let version = unsafe {
            if device.kind == DeviceKind::Cpu {
                library.function::<unsafe extern "C" fn(i32)>("openblas_set_num_threads")?(device.compute_units as i32);
            }
            let threads = library.function::<unsafe extern "C" fn() -> i32>("openblas_get_num_threads")?();
            let configuration =
                CStr::from_ptr(library.function::<unsafe extern "C" fn() -> *const c_char>("openblas_get_config")?());
            format!("{}, {threads} threads", configuration.to_string_lossy())
        };
        let mut copies = fixture.copies.clone();
        copies.rewind();
        Ok(Self {
            call,
            buffers: PerOperand::from_fn(|operand| copies.buffer(&fixture.case, operand)),
            copies,
            version,
        })
    }
}

fn bind<S: Copy + 'static>(library: Shared, name: &str, one: S, zero: S) -> Result<Call, Failure> {
    // SAFETY: that is CBLAS's signature, with 32-bit integers as libopenblas has them.
    let gemm: Gemm<S> = unsafe { library.function(name) }?;
    Ok(Box::new(move |case, buffers, offsets| {
        let [m, n, k] = case.call.size.map(|size| size as i32);
        let PerOperand { a: lda, b: ldb, c: ldc } = case.call.leading.map(|leading| leading as i32);
        let [trans_a, trans_b] = [case.problem.trans.a, case.problem.trans.b].map(cblas_transpose);
        // It has no call for a batch.
        for product in 0..case.call.batch as usize {
            let [a, b, c] = Operand::ALL.map(|operand| {
                let placement = &case.placements[operand];
                buffers[operand][offsets[operand] + placement.start_bytes(product) - placement.offset_bytes()..]
                    .as_mut_ptr()
            });
            // SAFETY: all three buffers were laid out for this call, and the allocator aligns them for any element.
            unsafe { gemm(COLUMN_MAJOR, trans_a, trans_b, m, n, k, one, a, lda, b, ldb, zero, c, ldc) }
        }
    }))
}

impl Library for Openblas {
    fn run(&mut self, fixture: &Fixture, calls: u32) -> Result<(), Failure> {
        for _ in 0..calls {
            let copy = self.copies.take();
            (self.call)(&fixture.case, &mut self.buffers, self.copies.offsets_bytes(copy));
        }
        Ok(())
    }

    fn check(&mut self, fixture: &mut Fixture) -> Result<f64, Failure> {
        fixture.case.check(&self.buffers.c[..fixture.case.placements.c.buffer_bytes()])
    }

    fn version(&self) -> Option<String> {
        Some(self.version.clone())
    }
}
