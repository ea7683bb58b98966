//! CLBlast's kinds of GEMM routine. Each macro defines one under a symbol's name, for one type of element.
//!
//! A routine has the same arguments in C and in C++, in the order of CLBlast's headers. Its caller promises what it
//! would promise CLBlast: that handles are live, and that lists are as long as the batch.

/// A search for the real CLBlast's routine of this name. It gives a closure, which calls that with these arguments.
macro_rules! real_call {
    (@type_of $argument:expr) => { _ };
    ($symbol:literal, $($argument:expr),+) => {
        || {
            let routine: unsafe extern "C" fn($(real_call!(@type_of $argument)),+) -> Status =
                // SAFETY: it has the type of the routine that stands in for it.
                unsafe { real::function($symbol) }?;
            // SAFETY: the caller meant these arguments for it.
            Some(move || unsafe { routine($($argument),+) })
        }
    };
}

/// We keep scratch memory of our own, so a temporary buffer goes unused. It is not passed on either, as it has the size
/// that we asked for. The real CLBlast then makes its own.
macro_rules! gemm {
    ($element:ty, $symbol:literal $(, $temporary:ident: $temporary_type:ty)?) => {
        const _: () = {
            #[unsafe(export_name = $symbol)]
            unsafe extern "C" fn gemm(
                layout: c_int, a_transpose: c_int, b_transpose: c_int, m: usize, n: usize, k: usize,
                alpha: $element,
                a: CallersBuffer, a_offset: usize, a_leading: usize,
                b: CallersBuffer, b_offset: usize, b_leading: usize,
                beta: $element,
                c: CallersBuffer, c_offset: usize, c_leading: usize,
                queue: QueuePlace, event: EventPlace $(, $temporary: $temporary_type)?
            ) -> Status {
                let call = Call {
                    layout,
                    transposes: [a_transpose, b_transpose],
                    size: [m, n, k],
                    batch: 1,
                    alphas: &[alpha],
                    betas: &[beta],
                    operands: gemmcrowd_core::PerOperand {
                        a: a.operand(a_offset, a_leading, Steps::Stride(0)),
                        b: b.operand(b_offset, b_leading, Steps::Stride(0)),
                        c: c.operand(c_offset, c_leading, Steps::Stride(0)),
                    },
                    queue,
                    wants_event: event.is_given(),
                };
                event.deliver(call.answer(real_call!(
                    $symbol, layout, a_transpose, b_transpose, m, n, k, alpha, a, a_offset, a_leading,
                    b, b_offset, b_leading, beta, c, c_offset, c_leading, queue, event $(, <$temporary_type>::NONE)?
                )))
            }
        };
    };
}

macro_rules! gemm_with_temporary_buffer {
    ($element:ty, $symbol:literal) => {
        gemm!($element, $symbol, _temporary: CallersBuffer);
    };
}

macro_rules! gemm_strided_batched {
    ($element:ty, $symbol:literal) => {
        const _: () = {
            #[unsafe(export_name = $symbol)]
            unsafe extern "C" fn gemm_strided_batched(
                layout: c_int,
                a_transpose: c_int,
                b_transpose: c_int,
                m: usize,
                n: usize,
                k: usize,
                alpha: $element,
                a: CallersBuffer,
                a_offset: usize,
                a_leading: usize,
                a_stride: usize,
                b: CallersBuffer,
                b_offset: usize,
                b_leading: usize,
                b_stride: usize,
                beta: $element,
                c: CallersBuffer,
                c_offset: usize,
                c_leading: usize,
                c_stride: usize,
                batch: usize,
                queue: QueuePlace,
                event: EventPlace,
            ) -> Status {
                let call = Call {
                    layout,
                    transposes: [a_transpose, b_transpose],
                    size: [m, n, k],
                    batch,
                    alphas: &[alpha],
                    betas: &[beta],
                    operands: gemmcrowd_core::PerOperand {
                        a: a.operand(a_offset, a_leading, Steps::Stride(a_stride)),
                        b: b.operand(b_offset, b_leading, Steps::Stride(b_stride)),
                        c: c.operand(c_offset, c_leading, Steps::Stride(c_stride)),
                    },
                    queue,
                    wants_event: event.is_given(),
                };
                event.deliver(call.answer(real_call!(
                    $symbol,
                    layout,
                    a_transpose,
                    b_transpose,
                    m,
                    n,
                    k,
                    alpha,
                    a,
                    a_offset,
                    a_leading,
                    a_stride,
                    b,
                    b_offset,
                    b_leading,
                    b_stride,
                    beta,
                    c,
                    c_offset,
                    c_leading,
                    c_stride,
                    batch,
                    queue,
                    event
                )))
            }
        };
    };
}

macro_rules! gemm_batched {
    ($element:ty, $symbol:literal) => {
        const _: () = {
            #[unsafe(export_name = $symbol)]
            unsafe extern "C" fn gemm_batched(
                layout: c_int,
                a_transpose: c_int,
                b_transpose: c_int,
                m: usize,
                n: usize,
                k: usize,
                alphas: CallersList<$element>,
                a: CallersBuffer,
                a_offsets: CallersList<usize>,
                a_leading: usize,
                b: CallersBuffer,
                b_offsets: CallersList<usize>,
                b_leading: usize,
                betas: CallersList<$element>,
                c: CallersBuffer,
                c_offsets: CallersList<usize>,
                c_leading: usize,
                batch: usize,
                queue: QueuePlace,
                event: EventPlace,
            ) -> Status {
                // SAFETY: the caller vouches that each list is as long as the batch.
                let read_call = || unsafe {
                    Ok(Call {
                        layout,
                        transposes: [a_transpose, b_transpose],
                        size: [m, n, k],
                        batch,
                        alphas: alphas.read(batch)?,
                        betas: betas.read(batch)?,
                        operands: gemmcrowd_core::PerOperand {
                            a: a.operand(0, a_leading, Steps::Offsets(a_offsets.read(batch)?)),
                            b: b.operand(0, b_leading, Steps::Offsets(b_offsets.read(batch)?)),
                            c: c.operand(0, c_leading, Steps::Offsets(c_offsets.read(batch)?)),
                        },
                        queue,
                        wants_event: event.is_given(),
                    })
                };
                match read_call() {
                    Ok(call) => event.deliver(call.answer(real_call!(
                        $symbol,
                        layout,
                        a_transpose,
                        b_transpose,
                        m,
                        n,
                        k,
                        alphas,
                        a,
                        a_offsets,
                        a_leading,
                        b,
                        b_offsets,
                        b_leading,
                        betas,
                        c,
                        c_offsets,
                        c_leading,
                        batch,
                        queue,
                        event
                    ))),
                    Err(status) => status,
                }
            }
        };
    };
}

/// We need none. The answer is one element all the same, as OpenCL refuses to make an empty buffer.
macro_rules! temporary_buffer_size {
    ($element:ty, $symbol:literal) => {
        const _: () = {
            #[unsafe(export_name = $symbol)]
            extern "C" fn temporary_buffer_size(
                _layout: c_int,
                _a_transpose: c_int,
                _b_transpose: c_int,
                _m: usize,
                _n: usize,
                _k: usize,
                _a_offset: usize,
                _a_leading: usize,
                _b_offset: usize,
                _b_leading: usize,
                _c_offset: usize,
                _c_leading: usize,
                _queue: QueuePlace,
                bytes: Option<&mut MaybeUninit<usize>>,
            ) -> Status {
                let Some(bytes) = bytes else { return Status::INVALID_VALUE };
                bytes.write(size_of::<$element>());
                Status::SUCCESS
            }
        };
    };
}

/// Programs call this to make CLBlast let go of their contexts, so we let go too.
macro_rules! clear_cache {
    ($symbol:literal) => {
        const _: () = {
            #[unsafe(export_name = $symbol)]
            extern "C" fn clear_cache() -> Status {
                if catch_unwind(|| shared::release(ptr::null_mut())).is_err() {
                    return Status::UNEXPECTED_ERROR;
                }
                // SAFETY: that is its type.
                let routine: Option<extern "C" fn() -> Status> = unsafe { real::function($symbol) };
                routine.map_or(Status::SUCCESS, |routine| routine())
            }
        };
    };
}
