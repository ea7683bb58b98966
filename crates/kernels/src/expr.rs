//! Whole-number formulas over a call's sizes. One formula gives both our launches and those of `gemm.h`.

use std::{
    fmt,
    ops::{Add, Div, Mul, Rem},
};

use crate::Call;

/// Operands are numbered 0, 1 and 2 for A, B and C.
#[derive(Debug, Clone)]
pub(crate) enum Expr {
    Constant(u64),
    M,
    N,
    K,
    Offset(usize),
    Leading(usize),
    Binary(Operator, Box<[Expr; 2]>),
    /// The second if the first is not zero, else the third.
    Select(Box<[Expr; 3]>),
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Operator {
    Add,
    Mul,
    Div,
    Rem,
}

impl Expr {
    pub(crate) fn div_ceil(self, divisor: u32) -> Self {
        if divisor == 1 { self } else { (self + (divisor - 1)) / divisor }
    }

    pub(crate) fn round_up(self, multiple: u32) -> Self {
        if multiple == 1 { self } else { self.div_ceil(multiple) * multiple }
    }

    pub(crate) fn select(self, then: impl Into<Self>, otherwise: impl Into<Self>) -> Self {
        Self::Select(Box::new([self, then.into(), otherwise.into()]))
    }

    pub(crate) fn evaluate(&self, call: &Call) -> u64 {
        match self {
            Self::Constant(value) => *value,
            Self::M => call.size[0].into(),
            Self::N => call.size[1].into(),
            Self::K => call.size[2].into(),
            Self::Offset(operand) => call.offsets[*operand].into(),
            Self::Leading(operand) => call.leading[*operand].into(),
            Self::Binary(operator, operands) => {
                let [left, right] = operands.each_ref().map(|operand| operand.evaluate(call));
                match operator {
                    Operator::Add => left + right,
                    Operator::Mul => left * right,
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
        const OPERANDS: [char; 3] = ['a', 'b', 'c'];
        let is_wide = f.alternate();
        let text = |part: &Self| if is_wide { format!("{part:#}") } else { part.to_string() };
        let cast = if is_wide { "(cl_ulong)" } else { "" };
        match self {
            Self::Constant(value) => write!(f, "{value}"),
            Self::M => write!(f, "{cast}m"),
            Self::N => write!(f, "{cast}n"),
            Self::K => write!(f, "{cast}k"),
            Self::Offset(operand) => write!(f, "offset_{}", OPERANDS[*operand]),
            Self::Leading(operand) => write!(f, "ld{}", OPERANDS[*operand]),
            Self::Binary(operator, operands) => {
                let symbol = match operator {
                    Operator::Add => '+',
                    Operator::Mul => '*',
                    Operator::Div => '/',
                    Operator::Rem => '%',
                };
                write!(f, "({} {symbol} {})", text(&operands[0]), text(&operands[1]))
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
operators!(Add add, Mul mul, Div div, Rem rem);
