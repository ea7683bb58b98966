//! Every symbol that the library exports. `c++filt` turns a C++ name back into its declaration in `clblast.h`.

use std::{ffi::c_int, mem::MaybeUninit, panic::catch_unwind, ptr};

use gemmcrowd_engine::{Steps, shared};

use crate::{
    arguments::{CallersBuffer, CallersList, EventPlace, QueuePlace},
    call::Call,
    element::{Complex, Half},
    real,
    status::Status,
};

// ---- C ----

gemm!(Half, "CLBlastHgemm");
gemm!(f32, "CLBlastSgemm");
gemm!(f64, "CLBlastDgemm");

gemm_with_temporary_buffer!(Half, "CLBlastHgemmWithTempBuffer");
gemm_with_temporary_buffer!(f32, "CLBlastSgemmWithTempBuffer");
gemm_with_temporary_buffer!(f64, "CLBlastDgemmWithTempBuffer");

temporary_buffer_size!(Half, "CLBlastHGemmTempBufferSize");
temporary_buffer_size!(f32, "CLBlastSGemmTempBufferSize");
temporary_buffer_size!(f64, "CLBlastDGemmTempBufferSize");
temporary_buffer_size!(Complex<f32>, "CLBlastCGemmTempBufferSize");
temporary_buffer_size!(Complex<f64>, "CLBlastZGemmTempBufferSize");

gemm_strided_batched!(Half, "CLBlastHgemmStridedBatched");
gemm_strided_batched!(f32, "CLBlastSgemmStridedBatched");
gemm_strided_batched!(f64, "CLBlastDgemmStridedBatched");

gemm_batched!(Half, "CLBlastHgemmBatched");
gemm_batched!(f32, "CLBlastSgemmBatched");
gemm_batched!(f64, "CLBlastDgemmBatched");
gemm_batched!(Complex<f32>, "CLBlastCgemmBatched");
gemm_batched!(Complex<f64>, "CLBlastZgemmBatched");

clear_cache!("CLBlastClearCache");

// These take `cl_float2` or `cl_double2` by value. Those are unions, which RISC-V and LoongArch, among others, pass in
// other registers than a struct of two numbers. There CLBlast's own C functions get the call, and make the C++ one below.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
const _: () = {
    gemm!(Complex<f32>, "CLBlastCgemm");
    gemm!(Complex<f64>, "CLBlastZgemm");
    gemm_with_temporary_buffer!(Complex<f32>, "CLBlastCgemmWithTempBuffer");
    gemm_with_temporary_buffer!(Complex<f64>, "CLBlastZgemmWithTempBuffer");
    gemm_strided_batched!(Complex<f32>, "CLBlastCgemmStridedBatched");
    gemm_strided_batched!(Complex<f64>, "CLBlastZgemmStridedBatched");
};

// ---- C++ ----

gemm_with_temporary_buffer! { Half, "_ZN7clblast4GemmItEENS_10StatusCodeENS_6LayoutENS_9TransposeES3_mmmT_P7_cl_memmmS6_mmS4_S6_mmPP17_cl_command_queuePP9_cl_eventS6_" }
gemm_with_temporary_buffer! { f32, "_ZN7clblast4GemmIfEENS_10StatusCodeENS_6LayoutENS_9TransposeES3_mmmT_P7_cl_memmmS6_mmS4_S6_mmPP17_cl_command_queuePP9_cl_eventS6_" }
gemm_with_temporary_buffer! { f64, "_ZN7clblast4GemmIdEENS_10StatusCodeENS_6LayoutENS_9TransposeES3_mmmT_P7_cl_memmmS6_mmS4_S6_mmPP17_cl_command_queuePP9_cl_eventS6_" }
gemm_with_temporary_buffer! { Complex<f32>, "_ZN7clblast4GemmISt7complexIfEEENS_10StatusCodeENS_6LayoutENS_9TransposeES5_mmmT_P7_cl_memmmS8_mmS6_S8_mmPP17_cl_command_queuePP9_cl_eventS8_" }
gemm_with_temporary_buffer! { Complex<f64>, "_ZN7clblast4GemmISt7complexIdEEENS_10StatusCodeENS_6LayoutENS_9TransposeES5_mmmT_P7_cl_memmmS8_mmS6_S8_mmPP17_cl_command_queuePP9_cl_eventS8_" }

temporary_buffer_size! { Half, "_ZN7clblast18GemmTempBufferSizeItEENS_10StatusCodeENS_6LayoutENS_9TransposeES3_mmmmmmmmmPP17_cl_command_queueRm" }
temporary_buffer_size! { f32, "_ZN7clblast18GemmTempBufferSizeIfEENS_10StatusCodeENS_6LayoutENS_9TransposeES3_mmmmmmmmmPP17_cl_command_queueRm" }
temporary_buffer_size! { f64, "_ZN7clblast18GemmTempBufferSizeIdEENS_10StatusCodeENS_6LayoutENS_9TransposeES3_mmmmmmmmmPP17_cl_command_queueRm" }
temporary_buffer_size! { Complex<f32>, "_ZN7clblast18GemmTempBufferSizeISt7complexIfEEENS_10StatusCodeENS_6LayoutENS_9TransposeES5_mmmmmmmmmPP17_cl_command_queueRm" }
temporary_buffer_size! { Complex<f64>, "_ZN7clblast18GemmTempBufferSizeISt7complexIdEEENS_10StatusCodeENS_6LayoutENS_9TransposeES5_mmmmmmmmmPP17_cl_command_queueRm" }

gemm_strided_batched! { Half, "_ZN7clblast18GemmStridedBatchedItEENS_10StatusCodeENS_6LayoutENS_9TransposeES3_mmmT_P7_cl_memmmmS6_mmmS4_S6_mmmmPP17_cl_command_queuePP9_cl_event" }
gemm_strided_batched! { f32, "_ZN7clblast18GemmStridedBatchedIfEENS_10StatusCodeENS_6LayoutENS_9TransposeES3_mmmT_P7_cl_memmmmS6_mmmS4_S6_mmmmPP17_cl_command_queuePP9_cl_event" }
gemm_strided_batched! { f64, "_ZN7clblast18GemmStridedBatchedIdEENS_10StatusCodeENS_6LayoutENS_9TransposeES3_mmmT_P7_cl_memmmmS6_mmmS4_S6_mmmmPP17_cl_command_queuePP9_cl_event" }
gemm_strided_batched! { Complex<f32>, "_ZN7clblast18GemmStridedBatchedISt7complexIfEEENS_10StatusCodeENS_6LayoutENS_9TransposeES5_mmmT_P7_cl_memmmmS8_mmmS6_S8_mmmmPP17_cl_command_queuePP9_cl_event" }
gemm_strided_batched! { Complex<f64>, "_ZN7clblast18GemmStridedBatchedISt7complexIdEEENS_10StatusCodeENS_6LayoutENS_9TransposeES5_mmmT_P7_cl_memmmmS8_mmmS6_S8_mmmmPP17_cl_command_queuePP9_cl_event" }

gemm_batched! { Half, "_ZN7clblast11GemmBatchedItEENS_10StatusCodeENS_6LayoutENS_9TransposeES3_mmmPKT_P7_cl_memPKmmS8_SA_mS6_S8_SA_mmPP17_cl_command_queuePP9_cl_event" }
gemm_batched! { f32, "_ZN7clblast11GemmBatchedIfEENS_10StatusCodeENS_6LayoutENS_9TransposeES3_mmmPKT_P7_cl_memPKmmS8_SA_mS6_S8_SA_mmPP17_cl_command_queuePP9_cl_event" }
gemm_batched! { f64, "_ZN7clblast11GemmBatchedIdEENS_10StatusCodeENS_6LayoutENS_9TransposeES3_mmmPKT_P7_cl_memPKmmS8_SA_mS6_S8_SA_mmPP17_cl_command_queuePP9_cl_event" }
gemm_batched! { Complex<f32>, "_ZN7clblast11GemmBatchedISt7complexIfEEENS_10StatusCodeENS_6LayoutENS_9TransposeES5_mmmPKT_P7_cl_memPKmmSA_SC_mS8_SA_SC_mmPP17_cl_command_queuePP9_cl_event" }
gemm_batched! { Complex<f64>, "_ZN7clblast11GemmBatchedISt7complexIdEEENS_10StatusCodeENS_6LayoutENS_9TransposeES5_mmmPKT_P7_cl_memPKmmSA_SC_mS8_SA_SC_mmPP17_cl_command_queuePP9_cl_event" }

clear_cache!("_ZN7clblast10ClearCacheEv");

// ---- C++ with libc++, whose complex numbers are `std::__1::complex` ----

gemm_with_temporary_buffer! { Complex<f32>, "_ZN7clblast4GemmINSt3__17complexIfEEEENS_10StatusCodeENS_6LayoutENS_9TransposeES6_mmmT_P7_cl_memmmS9_mmS7_S9_mmPP17_cl_command_queuePP9_cl_eventS9_" }
gemm_with_temporary_buffer! { Complex<f64>, "_ZN7clblast4GemmINSt3__17complexIdEEEENS_10StatusCodeENS_6LayoutENS_9TransposeES6_mmmT_P7_cl_memmmS9_mmS7_S9_mmPP17_cl_command_queuePP9_cl_eventS9_" }

temporary_buffer_size! { Complex<f32>, "_ZN7clblast18GemmTempBufferSizeINSt3__17complexIfEEEENS_10StatusCodeENS_6LayoutENS_9TransposeES6_mmmmmmmmmPP17_cl_command_queueRm" }
temporary_buffer_size! { Complex<f64>, "_ZN7clblast18GemmTempBufferSizeINSt3__17complexIdEEEENS_10StatusCodeENS_6LayoutENS_9TransposeES6_mmmmmmmmmPP17_cl_command_queueRm" }

gemm_strided_batched! { Complex<f32>, "_ZN7clblast18GemmStridedBatchedINSt3__17complexIfEEEENS_10StatusCodeENS_6LayoutENS_9TransposeES6_mmmT_P7_cl_memmmmS9_mmmS7_S9_mmmmPP17_cl_command_queuePP9_cl_event" }
gemm_strided_batched! { Complex<f64>, "_ZN7clblast18GemmStridedBatchedINSt3__17complexIdEEEENS_10StatusCodeENS_6LayoutENS_9TransposeES6_mmmT_P7_cl_memmmmS9_mmmS7_S9_mmmmPP17_cl_command_queuePP9_cl_event" }

gemm_batched! { Complex<f32>, "_ZN7clblast11GemmBatchedINSt3__17complexIfEEEENS_10StatusCodeENS_6LayoutENS_9TransposeES6_mmmPKT_P7_cl_memPKmmSB_SD_mS9_SB_SD_mmPP17_cl_command_queuePP9_cl_event" }
gemm_batched! { Complex<f64>, "_ZN7clblast11GemmBatchedINSt3__17complexIdEEEENS_10StatusCodeENS_6LayoutENS_9TransposeES6_mmmPKT_P7_cl_memPKmmSB_SD_mS9_SB_SD_mmPP17_cl_command_queuePP9_cl_event" }
