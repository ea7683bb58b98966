//! A Problem's fields by name: as flags, as query parameters, as keys of a campaign, in an address and in CSV.

use std::{collections::HashSet, fmt::Display, str::FromStr};

use itertools::iproduct;
use serde_json::{Value, json};

use super::{BatchSize, Precision, Problem, Sizes, Transposes, sizes::too_many};
use crate::{Invalid, limits};

/// Values for some of a Problem's fields. They name every combination, or filter problems.
#[derive(Debug, Clone, Default, PartialEq)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
pub struct ProblemFields {
    /// h, s, d, c, z or b (bfloat16); hs, bs, q8 or q4 for such weights times s; also single, fp32 and the like [default: s]
    #[cfg_attr(feature = "clap", arg(long, value_delimiter = ',', value_name = "P,.."))]
    pub precision: Vec<Precision>,
    /// 1024, 4K, 4096x64x4096 (m, n, k) or 128:1024:128 (from, to, step); each of m, n and k may be a range [default: 1024]
    #[cfg_attr(feature = "clap", arg(long, value_delimiter = ',', value_name = "SIZE,.."))]
    pub size: Vec<Sizes>,
    /// Transposes of A and B: nn, nt, tn or tt; c conjugates [default: nn; for q8 and q4 tn, or row-major nt]
    #[cfg_attr(feature = "clap", arg(long, value_delimiter = ',', value_name = "T,.."))]
    pub trans: Vec<Transposes>,
    /// Products in one call [default: 1]
    #[cfg_attr(feature = "clap", arg(long, value_delimiter = ',', value_name = "N,.."))]
    pub batch: Vec<BatchSize>,
}

/// Text that holds fields by name, such as a query or a part of a campaign.
pub trait FieldSource {
    type Error;

    fn values<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Vec<T>, Self::Error>;

    /// From `size`, or from `m`, `n` and `k`.
    fn sizes(&self) -> Result<Vec<Sizes>, Self::Error>;
}

impl ProblemFields {
    pub const ANY: Self = Self { precision: Vec::new(), size: Vec::new(), trans: Vec::new(), batch: Vec::new() };

    /// Every name that [`Self::read`] may ask for.
    pub const NAMES: &[&str] = &["precision", "size", "m", "n", "k", "trans", "batch"];

    /// For each column its name, its place in a row's JSON and its meaning.
    pub const COLUMNS: &[(&str, &str, &str)] = &[
        (
            "precision",
            "/problem/precision",
            "h, s, d, c, z, b, hs, bs, q8 or q4; h is summed in single precision, but by CLBlast in half",
        ),
        ("m", "/problem/m", "Rows of C; matrices are column-major"),
        ("n", "/problem/n", "Columns of C"),
        ("k", "/problem/k", "Terms in each sum"),
        ("trans", "/problem/trans", "Transposes of A and B: n, t, or c for conjugate"),
        ("batch", "/problem/batch", "Products in one call"),
    ];

    pub fn read<S: FieldSource>(source: &S) -> Result<Self, S::Error> {
        Ok(Self {
            precision: source.values("precision")?,
            size: source.sizes()?,
            trans: source.values("trans")?,
            batch: source.values("batch")?,
        })
    }

    pub fn of(problem: &Problem) -> Self {
        Self {
            precision: vec![problem.precision],
            size: vec![Sizes(vec![problem.size()])],
            trans: vec![problem.trans],
            batch: vec![BatchSize(problem.batch)],
        }
    }

    /// With `other`'s values for each field that it leaves open.
    pub fn or(self, other: &Self) -> Self {
        fn first<T: Clone>(ours: Vec<T>, theirs: &[T]) -> Vec<T> {
            if ours.is_empty() { theirs.to_vec() } else { ours }
        }
        Self {
            precision: first(self.precision, &other.precision),
            size: first(self.size, &other.size),
            trans: first(self.trans, &other.trans),
            batch: first(self.batch, &other.batch),
        }
    }

    /// The fields of the same products of row-major matrices, as in [`Problem::row_major`].
    pub fn row_major(mut self) -> Self {
        self.size.iter_mut().flat_map(|sizes| &mut sizes.0).for_each(|size| size.swap(0, 1));
        self.trans.iter_mut().for_each(|trans| *trans = trans.swapped());
        self
    }

    /// Every combination. A field without values takes `usual`'s.
    pub fn combinations(&self, usual: &Problem) -> impl Iterator<Item = Problem> + use<> {
        let precisions = or(&self.precision, usual.precision);
        let usual = *usual;
        let transposes = or(&self.trans.iter().copied().map(Some).collect::<Vec<_>>(), None);
        let sizes = or(&self.size, Sizes(vec![usual.size()]));
        let sizes = sizes.into_iter().flat_map(|sizes| sizes.0);
        // Sizes vary fastest. Nothing is listed ahead, as a short range can stand for very many problems.
        iproduct!(precisions, transposes, or(&self.batch, BatchSize(usual.batch)), sizes).map(
            move |(precision, trans, batch, size)| {
                let trans = trans.unwrap_or(Problem { precision, ..usual }.in_whole_blocks().trans);
                Problem::new(precision, size, trans).with_batch(batch.0)
            },
        )
    }

    /// As a filter, where a field without values allows any.
    pub fn allows(&self, problem: &Problem) -> bool {
        let has_size = self.size.is_empty() || self.size.iter().any(|sizes| sizes.0.contains(&problem.size()));
        let other_fields = Self { size: Vec::new(), ..self.clone() };
        has_size && other_fields.combinations(problem).any(|allowed| allowed == *problem)
    }

    /// The first combination, if no field but the batch is left open.
    pub fn whole_problem(&self) -> Option<Problem> {
        let problem = Problem::new(*self.precision.first()?, self.first_size()?, *self.trans.first()?);
        Some(problem.with_batch(self.batch.first().map_or(1, |batch| batch.0)))
    }

    /// The first combination as a Problem's JSON, with null for a field that is left open.
    pub fn pattern(&self) -> Value {
        let [m, n, k] = [0, 1, 2].map(|dimension| self.first_size().map(|size| size[dimension]));
        let batch = self.batch.first().map(|batch| batch.0);
        json!({ "precision": self.precision.first(), "m": m, "n": n, "k": k, "trans": self.trans.first(), "batch": batch })
    }

    fn first_size(&self) -> Option<[u32; 3]> {
        self.size.first()?.0.first().copied()
    }
}

fn or<T: Clone>(given: &[T], usual: T) -> Vec<T> {
    if given.is_empty() { vec![usual] } else { given.to_vec() }
}

impl Problem {
    /// As [`ProblemFields::read`] takes them.
    pub fn named_fields(&self) -> Vec<(&'static str, String)> {
        let always =
            [("precision", self.precision.to_string()), ("size", self.size_label()), ("trans", self.trans.to_string())];
        always.into_iter().chain((self.batch > 1).then(|| ("batch", self.batch.to_string()))).collect()
    }

    /// The values of [`Self::named_fields`] as one word for an address, such as `s-1024x1024x1024-nn`.
    pub fn key(&self) -> String {
        self.named_fields().into_iter().map(|(_, value)| value).collect::<Vec<_>>().join("-")
    }

    /// The fields of a [`Self::key`] by name, unless it has another number of parts.
    pub fn split_key(key: &str) -> Option<Vec<(&'static str, &str)>> {
        let names: Vec<_> = Self::COMMON.with_batch(2).named_fields().into_iter().map(|(name, _)| name).collect();
        let values: Vec<_> = key.split('-').collect();
        (names.len() - 1..=names.len()).contains(&values.len()).then(|| names.into_iter().zip(values).collect())
    }
}

/// Problems in the order given, each once.
#[derive(Debug, Default)]
pub struct ProblemSet {
    problems: Vec<Problem>,
    seen: HashSet<Problem>,
}

impl ProblemSet {
    pub fn add(&mut self, problems: impl IntoIterator<Item = Problem>) -> Result<(), Invalid> {
        for problem in problems {
            problem.validate()?;
            if self.seen.insert(problem) {
                self.problems.push(problem);
            }
            if self.problems.len() > limits::PROBLEMS {
                return Err(too_many());
            }
        }
        Ok(())
    }

    pub fn into_vec(self) -> Vec<Problem> {
        self.problems
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fields(precision: &[Precision], size: &str) -> ProblemFields {
        let trans = ["tn", "cn"].map(|text| text.parse().unwrap()).into();
        ProblemFields { precision: precision.into(), size: vec![size.parse().unwrap()], trans, batch: Vec::new() }
    }

    #[test]
    fn lists_multiply_out_without_repeats_up_to_the_limit() {
        let mut set = ProblemSet::default();
        set.add(fields(&[Precision::S, Precision::C], "8").combinations(&Problem::COMMON)).unwrap();
        assert_eq!(set.problems.len(), 3);
        assert_eq!(set.add(fields(&Precision::ALL, "1:9000:1").combinations(&Problem::COMMON)), Err(too_many()));
    }

    #[test]
    fn a_filter_allows_any_value_of_a_field_that_it_leaves_open() {
        let problem = |size, trans: &str| Problem::new(Precision::D, [size; 3], trans.parse().unwrap());
        let allowed = [problem(8, "tn"), problem(8, "nn"), problem(9, "tn")].map(|it| fields(&[], "8").allows(&it));
        assert_eq!(allowed, [true, false, false]);
    }

    #[test]
    fn the_columns_and_the_pattern_hold_every_field_of_a_problem() {
        let problem = Problem::COMMON.with_batch(2);
        let as_json = json!(problem);
        assert_eq!(ProblemFields::of(&problem).pattern(), as_json);
        let columns: HashSet<_> = ProblemFields::COLUMNS.iter().map(|(name, ..)| *name).collect();
        assert_eq!(columns, as_json.as_object().unwrap().keys().map(String::as_str).collect());
    }
}
