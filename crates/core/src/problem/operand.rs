//! The three matrices of a product, and a value for each.

use std::{
    array, fmt,
    ops::{Index, IndexMut},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Operand {
    A,
    B,
    C,
}

impl Operand {
    pub const ALL: [Self; 3] = [Self::A, Self::B, Self::C];
    pub const INPUTS: [Self; 2] = [Self::A, Self::B];

    /// As in the names of arguments, such as `lda`.
    pub fn letter(self) -> char {
        PerOperand { a: 'a', b: 'b', c: 'c' }[self]
    }
}

impl fmt::Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.letter().to_ascii_uppercase().fmt(f)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct PerOperand<T> {
    pub a: T,
    pub b: T,
    pub c: T,
}

impl<T> PerOperand<T> {
    #[inline]
    pub fn from_fn(mut value: impl FnMut(Operand) -> T) -> Self {
        Self { a: value(Operand::A), b: value(Operand::B), c: value(Operand::C) }
    }

    pub fn try_from_fn<E>(mut value: impl FnMut(Operand) -> Result<T, E>) -> Result<Self, E> {
        Ok(Self { a: value(Operand::A)?, b: value(Operand::B)?, c: value(Operand::C)? })
    }

    pub fn all(value: T) -> Self
    where
        T: Copy,
    {
        Self { a: value, b: value, c: value }
    }

    #[inline]
    pub fn map<U>(self, mut convert: impl FnMut(T) -> U) -> PerOperand<U> {
        PerOperand { a: convert(self.a), b: convert(self.b), c: convert(self.c) }
    }

    pub fn each_ref(&self) -> PerOperand<&T> {
        PerOperand { a: &self.a, b: &self.b, c: &self.c }
    }

    /// With A and B exchanged, as in the product of the transposes.
    pub fn swapped(self) -> Self {
        Self { a: self.b, b: self.a, c: self.c }
    }
}

impl<T> Index<Operand> for PerOperand<T> {
    type Output = T;

    #[inline]
    fn index(&self, operand: Operand) -> &T {
        match operand {
            Operand::A => &self.a,
            Operand::B => &self.b,
            Operand::C => &self.c,
        }
    }
}

impl<T> IndexMut<Operand> for PerOperand<T> {
    fn index_mut(&mut self, operand: Operand) -> &mut T {
        match operand {
            Operand::A => &mut self.a,
            Operand::B => &mut self.b,
            Operand::C => &mut self.c,
        }
    }
}

impl<T> IntoIterator for PerOperand<T> {
    type Item = T;
    type IntoIter = array::IntoIter<T, 3>;

    fn into_iter(self) -> Self::IntoIter {
        [self.a, self.b, self.c].into_iter()
    }
}
