//! cuBLASLt on the same card: the fastest of the algorithms that its heuristic suggests, with a workspace.

use std::{ffi::c_void, ptr};

use gemmcrowd_core::{DeviceRecord, Failure, PerOperand};
use gemmcrowd_engine::cl::Queue;

use super::{
    cuda::{self, Address, Allocation, Handle, Matrices, Scalar, Types, call, succeeded},
    library::Library,
    shared::Shared,
};
use crate::{case::Case, clocks::wall_ms, failures::does_not_fit, fixture::Fixture};

/// Twice what NVIDIA recommends for Hopper.
const WORKSPACE_BYTES: usize = 64 << 20;
const SUGGESTIONS: usize = 16;
/// Each suggestion is timed for about this long in a round, and the slower half leaves after each.
const TRIAL_MS: f64 = 2.0;

// From cublasLt.h.
const DESC_TRANSA: i32 = 3;
const DESC_TRANSB: i32 = 4;
const LAYOUT_BATCH_COUNT: i32 = 5;
const LAYOUT_STRIDED_BATCH_OFFSET: i32 = 6;
const PREF_MAX_WORKSPACE_BYTES: i32 = 1;
const PREF_REDUCTION_SCHEME_MASK: i32 = 3;
const REDUCTION_SCHEME_COMPUTE_TYPE: u32 = 2;
const STATUS_NOT_SUPPORTED: i32 = 15;

/// `cublasLtMatmulAlgo_t`
type Algorithm = [u64; 8];

/// `cublasLtMatmulHeuristicResult_t`
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Suggestion {
    algorithm: Algorithm,
    workspace_bytes: usize,
    status: i32,
    waves: f32,
    reserved: [i32; 4],
}

#[rustfmt::skip]
type Heuristic = unsafe extern "C" fn(
    Handle, Handle, Handle, Handle, Handle, Handle, Handle,
    i32, *mut Suggestion, *mut i32,
) -> i32;
#[rustfmt::skip]
type Matmul = unsafe extern "C" fn(
    Handle, Handle,
    Scalar, Address, Handle, Address, Handle,
    Scalar, Address, Handle, Address, Handle,
    *const Algorithm, Address, usize, Handle,
) -> i32;

pub(crate) struct Cublaslt {
    library: Shared,
    matmul: Matmul,
    handle: Handle,
    operation: Handle,
    preference: Handle,
    /// Of A, B and C.
    layouts: [Handle; 3],
    algorithm: Algorithm,
    types: Types,
    workspace: Allocation,
    matrices: Matrices,
    version: String,
}

impl Cublaslt {
    pub(crate) fn open(device: &DeviceRecord, queue: &Queue, fixture: &Fixture) -> Result<Self, Failure> {
        let library = cuda::open("cuBLASLt", "cublasLt", device)?;
        let matrices = Matrices::upload(queue, fixture)?;
        // SAFETY: those are the signatures in cublasLt.h.
        let (matmul, get_property) =
            unsafe { (library.function("cublasLtMatmul")?, library.function("cublasLtGetProperty")?) };
        let mut this = Self {
            library,
            matmul,
            handle: ptr::null_mut(),
            operation: ptr::null_mut(),
            preference: ptr::null_mut(),
            layouts: [ptr::null_mut(); 3],
            algorithm: Algorithm::default(),
            types: Types::of(fixture.case.problem.precision)?,
            workspace: matrices.workspace(WORKSPACE_BYTES)?,
            matrices,
            version: cuda::version(get_property)?,
        };
        this.describe(&fixture.case)?;
        this.algorithm = this.fastest(fixture)?;
        this.matrices.reset(&fixture.case)?;
        Ok(this)
    }

    fn describe(&mut self, case: &Case) -> Result<(), Failure> {
        let (library, Types { element, scale, compute, .. }) = (self.library, self.types);
        // SAFETY: the signatures are those of cublasLt.h, and each attribute has the type that it gives there.
        unsafe {
            call!(library, "cublasLtCreate", &mut self.handle => *mut Handle)?;
            call!(library, "cublasLtMatmulDescCreate", &mut self.operation => *mut Handle, compute => i32, scale => i32)?;
            // cublasOperation_t counts n, t, c from 0, as we do.
            for (attribute, trans) in [(DESC_TRANSA, case.problem.trans.a), (DESC_TRANSB, case.problem.trans.b)] {
                set(library, "cublasLtMatmulDescSetAttribute", self.operation, attribute, trans as i32)?;
            }
            for (layout, placement) in self.layouts.iter_mut().zip(case.placements) {
                let (rows, columns) = (placement.extent.rows.into(), placement.extent.columns.into());
                call!(
                    library, "cublasLtMatrixLayoutCreate", layout => *mut Handle, element => i32,
                    rows => u64, columns => u64, placement.leading.into() => i64
                )?;
                if placement.batch > 1 {
                    let setter = "cublasLtMatrixLayoutSetAttribute";
                    set(library, setter, *layout, LAYOUT_BATCH_COUNT, placement.batch as i32)?;
                    set(library, setter, *layout, LAYOUT_STRIDED_BATCH_OFFSET, i64::from(placement.stride))?;
                }
            }
            call!(library, "cublasLtMatmulPreferenceCreate", &mut self.preference => *mut Handle)?;
            let setter = "cublasLtMatmulPreferenceSetAttribute";
            set(library, setter, self.preference, PREF_MAX_WORKSPACE_BYTES, WORKSPACE_BYTES as u64)?;
            // The other schemes of split-K add partial sums in C's type.
            if case.problem.precision.is_narrow() {
                set(library, setter, self.preference, PREF_REDUCTION_SCHEME_MASK, REDUCTION_SCHEME_COMPUTE_TYPE)?;
            }
        }
        Ok(())
    }

    fn suggestions(&self) -> Result<Vec<Algorithm>, Failure> {
        let (mut found, mut count, [a, b, c]) = ([Suggestion::default(); SUGGESTIONS], 0, self.layouts);
        let name = "cublasLtMatmulAlgoGetHeuristic";
        // SAFETY: that is the signature in cublasLt.h, and there is room for as many as are asked for.
        let status = unsafe {
            let (ask, room): (Heuristic, _) = (self.library.function(name)?, SUGGESTIONS as i32);
            ask(self.handle, self.operation, a, b, c, c, self.preference, room, found.as_mut_ptr(), &mut count)
        };
        if status != STATUS_NOT_SUPPORTED {
            succeeded(name, status)?;
        }
        Ok(found.iter().take(count as usize).filter(|it| it.status == 0).map(|it| it.algorithm).collect())
    }

    /// They are timed on the fixture's copies, as the winner will be.
    fn fastest(&mut self, fixture: &Fixture) -> Result<Algorithm, Failure> {
        let (mut contenders, mut calls) = (Vec::new(), 1);
        for algorithm in self.suggestions()? {
            self.algorithm = algorithm;
            // The first call loads the kernel, or refuses a suggestion that does not suit these matrices after all.
            if self.run(fixture, 1).is_ok() {
                calls = calls.max((TRIAL_MS / wall_ms(|| self.run(fixture, 1))?).ceil() as u32);
                contenders.push((f64::INFINITY, algorithm));
            }
        }
        while contenders.len() > 1 {
            for _ in 0..2 {
                for (least_ms, algorithm) in &mut contenders {
                    self.algorithm = *algorithm;
                    *least_ms = least_ms.min(wall_ms(|| self.run(fixture, calls))?);
                }
            }
            contenders.sort_by(|one, other| one.0.total_cmp(&other.0));
            contenders.truncate(contenders.len().div_ceil(2));
        }
        contenders.pop().map(|(_, algorithm)| algorithm).ok_or_else(|| does_not_fit("cuBLASLt has no algorithm for it"))
    }
}

/// # Safety
/// `setter` must be the `SetAttribute` function of `object`, and `T` the attribute's type.
unsafe fn set<T>(library: Shared, setter: &str, object: Handle, attribute: i32, value: T) -> Result<(), Failure> {
    type Setter = unsafe extern "C" fn(Handle, i32, *const c_void, usize) -> i32;
    // SAFETY: all those functions have this signature, and copy the value.
    let status =
        unsafe { library.function::<Setter>(setter)?(object, attribute, (&raw const value).cast(), size_of::<T>()) };
    succeeded(setter, status)
}

impl Library for Cublaslt {
    fn run(&mut self, _: &Fixture, calls: u32) -> Result<(), Failure> {
        let (Types { one, zero, .. }, [layout_a, layout_b, layout_c]) = (self.types, self.layouts);
        for _ in 0..calls {
            let PerOperand { a, b, c } = self.matrices.take();
            // SAFETY: the layouts describe these matrices, and the workspace has this size.
            #[rustfmt::skip]
            let status = unsafe {
                (self.matmul)(
                    self.handle, self.operation,
                    one, a, layout_a, b, layout_b, zero, c, layout_c, c, layout_c,
                    &self.algorithm, self.workspace.address, WORKSPACE_BYTES, ptr::null_mut(),
                )
            };
            succeeded("cublasLtMatmul", status)?;
        }
        self.matrices.wait()
    }

    fn check(&mut self, fixture: &mut Fixture) -> Result<f64, Failure> {
        self.matrices.check(&fixture.case)
    }

    fn version(&self) -> Option<String> {
        Some(format!("cuBLASLt {}", self.version))
    }
}

impl Drop for Cublaslt {
    fn drop(&mut self) {
        let objects = self.layouts.map(|layout| ("cublasLtMatrixLayoutDestroy", layout)).into_iter().chain([
            ("cublasLtMatmulPreferenceDestroy", self.preference),
            ("cublasLtMatmulDescDestroy", self.operation),
            ("cublasLtDestroy", self.handle),
        ]);
        for (name, object) in objects.filter(|(_, object)| !object.is_null()) {
            // SAFETY: each function takes its object alone, which is ours and is not used afterwards.
            let _ = unsafe {
                self.library.function::<unsafe extern "C" fn(Handle) -> i32>(name).map(|destroy| destroy(object))
            };
        }
    }
}
