//! Integer formulas over a call's sizes. One formula gives both our launches and those of `gemm.h`.

use std::{
    fmt,
    ops::{Add, Div, Mul, Rem, Sub},
    sync::Arc,
};

use gemmcrowd_core::Operand;

use crate::plan::call::Call;

#[derive(Debug, Clone)]
pub(crate) enum Expr {
    Constant(u64),
    M,
    N,
    K,
    Batch,
    Offset(Operand),
    Leading(Operand),
    Stride(Operand),
    /// See [`Call::start_bits`].
    StartBits(Operand),
    /// Of the call's epilogue. In C both are 0, as `gemm.h` has none.
    BiasKind,
    Activation,
    BiasOffset,
    /// A formula that others share. In C it is a variable.
    Named(&'static str, Arc<Expr>),
    Binary(Operator, Box<[Expr; 2]>),
    /// The second if the first is not zero, else the third.
    Select(Box<[Expr; 3]>),
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Operator {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Min,
    Max,
}

/// A formula or a plain number, so that one function can compute either. [`Self::select`] evaluates both branches, so
/// neither may divide by zero.
pub(crate) trait Integer:
    Clone
    + From<u32>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Rem<Output = Self>
{
    fn at_most(self, most: impl Into<Self>) -> Self;
    fn at_least(self, least: impl Into<Self>) -> Self;
    /// `then` if it is not zero.
    fn select(self, then: impl Into<Self>, otherwise: impl Into<Self>) -> Self;
}

impl Integer for u64 {
    fn at_most(self, most: impl Into<Self>) -> Self {
        self.min(most.into())
    }

    fn at_least(self, least: impl Into<Self>) -> Self {
        self.max(least.into())
    }

    fn select(self, then: impl Into<Self>, otherwise: impl Into<Self>) -> Self {
        if self != 0 { then.into() } else { otherwise.into() }
    }
}

impl Integer for Expr {
    fn at_most(self, most: impl Into<Self>) -> Self {
        Self::Binary(Operator::Min, Box::new([self, most.into()]))
    }

    fn at_least(self, least: impl Into<Self>) -> Self {
        Self::Binary(Operator::Max, Box::new([self, least.into()]))
    }

    fn select(self, then: impl Into<Self>, otherwise: impl Into<Self>) -> Self {
        Self::Select(Box::new([self, then.into(), otherwise.into()]))
    }
}

impl Expr {
    pub(crate) fn div_ceil(self, divisor: u32) -> Self {
        if divisor == 1 { self } else { (self + (divisor - 1)) / divisor }
    }

    pub(crate) fn round_up(self, multiple: u32) -> Self {
        if multiple == 1 { self } else { self.div_ceil(multiple) * multiple }
    }

    pub(crate) fn evaluate(&self, call: &Call) -> u64 {
        match self {
            Self::Constant(value) => *value,
            Self::M => call.size[0].into(),
            Self::N => call.size[1].into(),
            Self::K => call.size[2].into(),
            Self::Named(_, value) => value.evaluate(call),
            Self::Batch => call.batch.into(),
            Self::BiasKind => call.epilogue.bias_kind().into(),
            Self::Activation => call.epilogue.activation_number().into(),
            Self::BiasOffset => call.bias_offset.into(),
            Self::Stride(operand) => call.stride(*operand).into(),
            Self::StartBits(operand) => call.start_bits(*operand).into(),
            Self::Offset(operand) => call.offsets[*operand].into(),
            Self::Leading(operand) => call.leading[*operand].into(),
            Self::Binary(operator, operands) => {
                let [left, right] = operands.each_ref().map(|operand| operand.evaluate(call));
                match operator {
                    // Saturate, so that a size beyond any device's memory is refused and does not wrap around.
                    Operator::Add => left.saturating_add(right),
                    Operator::Mul => left.saturating_mul(right),
                    Operator::Sub => left.saturating_sub(right),
                    Operator::Min => left.min(right),
                    Operator::Max => left.max(right),
                    Operator::Div => left / right,
                    Operator::Rem => left % right,
                }
            }
            Self::Select(parts) => {
                let [condition, then, otherwise] = &**parts;
                if condition.evaluate(call) != 0 { then.evaluate(call) } else { otherwise.evaluate(call) }
            }
        }
    }
}

/// As C. With `{:#}` it is computed in 64 bits also where `size_t` has 32.
impl fmt::Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_wide = f.alternate();
        let text = |part: &Self| if is_wide { format!("{part:#}") } else { part.to_string() };
        let cast = if is_wide { "(cl_ulong)" } else { "" };
        match self {
            Self::Constant(value) => write!(f, "{value}"),
            Self::M => write!(f, "{cast}m"),
            Self::N => write!(f, "{cast}n"),
            Self::K => write!(f, "{cast}k"),
            Self::Named(name, _) => write!(f, "{cast}{name}"),
            Self::Batch => write!(f, "{cast}batch"),
            Self::BiasOffset | Self::BiasKind | Self::Activation => write!(f, "0"),
            Self::Offset(operand) => write!(f, "offset_{}", operand.letter()),
            Self::Leading(operand) => write!(f, "ld{}", operand.letter()),
            Self::Stride(operand) => write!(f, "stride_{}", operand.letter()),
            Self::StartBits(operand) => write!(f, "(offset_{0} | stride_{0})", operand.letter()),
            Self::Binary(operator, operands) => {
                let [left, right] = operands.each_ref().map(text);
                match operator {
                    Operator::Add => write!(f, "({left} + {right})"),
                    Operator::Sub => write!(f, "({left} - {right})"),
                    Operator::Mul => write!(f, "({left} * {right})"),
                    Operator::Div => write!(f, "({left} / {right})"),
                    Operator::Rem => write!(f, "({left} % {right})"),
                    Operator::Min => write!(f, "gemmcrowd_size_min({left}, {right})"),
                    Operator::Max => write!(f, "gemmcrowd_size_max({left}, {right})"),
                }
            }
            Self::Select(parts) => {
                let [condition, then, otherwise] = &**parts;
                write!(f, "({condition} != 0 ? {} : {})", text(then), text(otherwise))
            }
        }
    }
}

impl From<u32> for Expr {
    fn from(value: u32) -> Self {
        Self::Constant(value.into())
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident),+) => {$(
        impl<T: Into<Expr>> $operator<T> for Expr {
            type Output = Self;

            fn $method(self, right: T) -> Self {
                Self::Binary(Operator::$operator, Box::new([self, right.into()]))
            }
        }
    )+};
}
operators!(Add add, Sub sub, Mul mul, Div div, Rem rem);
