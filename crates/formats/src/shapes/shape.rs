//! From a row's cells to the fields of its problems.

use std::rc::Rc;

use gemmcrowd_core::{BatchSize, Invalid, Precision, ProblemFields, Sizes, Transpose, Transposes, invalid};

use super::{
    columns::{self, Column, Role},
    values,
};
use crate::numbers::Notation;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Shape {
    /// Several, if a cell holds a range.
    pub(super) sizes: Vec<[u32; 3]>,
    trans: Option<Transposes>,
    batch: Option<u32>,
    precision: Option<Precision>,
}

impl Shape {
    pub(super) fn of(cells: &[(Rc<Column>, String)], notation: Notation, row_major: bool) -> Result<Self, Invalid> {
        let row = Row::of(cells, notation);
        row.check_unknown_columns()?;
        let (m, n, k) = (row.size(Role::M, "m")?, row.size(Role::N, "n")?, row.size(Role::K, "k")?);
        let is_row_major = row.is_row_major()?.unwrap_or(row_major);
        let (m, n, trans) = match row.transposes(is_row_major)? {
            trans if is_row_major == row_major => (m, n, trans),
            // C = AB in one layout is C' = B'A' in the other.
            Some(Transposes { a, b }) => (n, m, Some(Transposes { a: b, b: a })),
            None => {
                let layout = if is_row_major { "row" } else { "column" };
                return Err(invalid!("the row is {layout}-major, and names no transposes: pass --layout {layout}"));
            }
        };
        let batch = row.agreed(&[Role::Batch], |cell| row.whole(cell)?.parse().map(|BatchSize(count)| Some(count)))?;
        let precision = row.precision(is_row_major)?;
        Ok(Self { sizes: Sizes::of_lists([&[m], &[n], &[k]])?.0, trans, batch, precision })
    }

    /// 1 for a row that does not say.
    pub(super) fn calls(cells: &[(Rc<Column>, String)], notation: Notation) -> Result<u64, Invalid> {
        let row = Row::of(cells, notation);
        let count = |cell| row.whole(cell)?.parse().map(Some).map_err(|_| Cell::is_not(cell, "a number of calls"));
        Ok(row.agreed(&[Role::Calls], count)?.unwrap_or(1))
    }

    /// With `other`'s value for each field that it leaves open.
    pub(super) fn or(self, other: &Self) -> Self {
        Self {
            sizes: self.sizes,
            trans: self.trans.or(other.trans),
            batch: self.batch.or(other.batch),
            precision: self.precision.or(other.precision),
        }
    }

    pub(super) fn fields(&self) -> ProblemFields {
        ProblemFields {
            size: vec![Sizes(self.sizes.clone())],
            trans: Vec::from_iter(self.trans),
            batch: Vec::from_iter(self.batch.map(BatchSize)),
            precision: Vec::from_iter(self.precision),
        }
    }
}

#[derive(Clone, Copy)]
struct Cell<'a> {
    role: Role,
    name: &'a str,
    text: &'a str,
}

impl<'a> Cell<'a> {
    fn is_not(self, expected: &str) -> Invalid {
        invalid!("{} is {:?}, not {expected}", self.name, self.text)
    }

    /// Of one of CUTLASS's matrices.
    fn type_and_layout(self) -> Result<(&'a str, bool), Invalid> {
        let parts = self.text.split_once(':').and_then(|(name, layout)| Some((name, values::is_row_major(layout)?)));
        parts.ok_or_else(|| self.is_not("a type and a layout such as f16:column"))
    }
}

/// The cells that hold something.
struct Row<'a> {
    cells: Vec<Cell<'a>>,
    notation: Notation,
}

impl<'a> Row<'a> {
    fn of(cells: &'a [(Rc<Column>, String)], notation: Notation) -> Self {
        let filled = cells.iter().filter(|(_, text)| !text.is_empty());
        let cells = filled.map(|(column, text)| Cell { role: column.role(text), name: &column.name, text });
        Self { cells: cells.collect(), notation }
    }

    /// The value of the cells with these roles, unless they contradict each other.
    fn agreed<T: PartialEq>(
        &self,
        roles: &[Role],
        read: impl Fn(Cell<'a>) -> Result<Option<T>, Invalid>,
    ) -> Result<Option<T>, Invalid> {
        let mut found: Option<(Cell<'_>, T)> = None;
        for &cell in self.cells.iter().filter(|cell| roles.contains(&cell.role)) {
            match (&found, read(cell)?) {
                (Some((first, value)), Some(other)) if *value != other => {
                    let (one, other) = (format!("{} is {:?}", first.name, first.text), cell.name);
                    return Err(invalid!("{one} but {other} is {:?}, and a problem has one value for both", cell.text));
                }
                (None, Some(value)) => found = Some((cell, value)),
                _ => {}
            }
        }
        Ok(found.map(|(_, value)| value))
    }

    fn whole(&self, cell: Cell<'_>) -> Result<String, Invalid> {
        self.notation.whole(cell.name, cell.text).map(|number| number.to_string())
    }

    /// A spreadsheet may have given a code decimals, as in `1.0`.
    fn code(&self, cell: Cell<'_>) -> String {
        self.whole(cell).unwrap_or_else(|_| cell.text.to_owned())
    }

    /// A number or a range, as [`Sizes`] takes them.
    fn size(&self, role: Role, name: &str) -> Result<String, Invalid> {
        let read = |cell: Cell<'_>| if cell.text.contains(':') { Ok(cell.text.to_owned()) } else { self.whole(cell) };
        self.agreed(&[role], |cell| read(cell).map(Some))?.ok_or_else(|| invalid!("{name} is missing"))
    }

    fn is_row_major(&self) -> Result<Option<bool>, Invalid> {
        self.agreed(&[Role::Layout, Role::MatrixC], |cell| match cell.role {
            Role::Layout => {
                values::is_row_major(&self.code(cell)).ok_or_else(|| cell.is_not("row or column")).map(Some)
            }
            _ => Ok(Some(cell.type_and_layout()?.1)),
        })
    }

    fn transposes(&self, is_row_major: bool) -> Result<Option<Transposes>, Invalid> {
        let of_matrix = |roles: [Role; 3], pick: fn(Transposes) -> Transpose| {
            self.agreed(&roles, |cell| {
                let transpose = match cell.role {
                    Role::Trans => values::transposes(cell.text).map(pick).ok_or("two of n, t and c, such as nt"),
                    Role::TransA | Role::TransB => values::transpose(&self.code(cell)).ok_or("n, t or c"),
                    // A matrix that is stored in the other layout than C is transposed.
                    _ if cell.type_and_layout()?.1 == is_row_major => Ok(Transpose::N),
                    _ => Ok(Transpose::T),
                };
                transpose.map(Some).map_err(|expected| cell.is_not(expected))
            })
        };
        let a = of_matrix([Role::Trans, Role::TransA, Role::MatrixA], |both| both.a)?;
        let b = of_matrix([Role::Trans, Role::TransB, Role::MatrixB], |both| both.b)?;
        Ok(a.or(b).map(|_| Transposes { a: a.unwrap_or(Transpose::N), b: b.unwrap_or(Transpose::N) }))
    }

    fn precision(&self, is_row_major: bool) -> Result<Option<Precision>, Invalid> {
        let (a, b) = ([Role::TypeA, Role::MatrixA], [Role::TypeB, Role::MatrixB]);
        let (weights, activations) = if is_row_major { (b, a) } else { (a, b) };
        let others = [activations, [Role::Type, Role::MatrixC]].concat();
        let mixed = self.type_of(&weights)?.zip(self.type_of(&others)?).and_then(|(it, rest)| rest.with_weights(it));
        if mixed.is_some() { Ok(mixed) } else { self.type_of(&[&weights[..], &others].concat()) }
    }

    fn type_of(&self, roles: &[Role]) -> Result<Option<Precision>, Invalid> {
        self.agreed(roles, |cell| {
            let has_layout = matches!(cell.role, Role::MatrixA | Role::MatrixB | Role::MatrixC);
            let name = if has_layout { cell.type_and_layout()?.0.to_owned() } else { self.code(cell) };
            match values::precision(&name) {
                // A CUTLASS kernel that only writes D has no C.
                None if name == "void" => Ok(None),
                None => Err(cell.is_not("a type that gemmcrowd multiplies")),
                found => Ok(found),
            }
        })
    }

    fn check_unknown_columns(&self) -> Result<(), Invalid> {
        for Cell { name, text, .. } in self.cells.iter().filter(|cell| cell.role == Role::Unknown) {
            if let Some((what, known_names)) = columns::suspected(name, text) {
                return Err(invalid!(
                    "the unknown column {name:?} seems to give {what} ({text:?}): \
                     rename it to {known_names} if it does, or else to note"
                ));
            }
        }
        Ok(())
    }
}
