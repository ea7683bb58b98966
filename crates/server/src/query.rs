//! Query parameters, read so that a wrong one is named.

use std::{
    collections::BTreeMap,
    fmt::{self, Display},
    str::FromStr,
};

use axum::{extract::FromRequestParts, http::request::Parts};
use gemmcrowd_core::{Evidence, FailureKind, Precision, Problem, Sizes, Transposes, limits};
use uuid::Uuid;

use crate::{
    error::{Error, Result},
    store::{EntryFilter, Model, Order, ResultFilter, Store},
    tables::{Table, filters},
};

type ProblemParts = (Option<Precision>, Option<[u32; 3]>, Option<Transposes>);

/// An empty value counts as none, because a form sends all of its fields.
#[derive(Debug, Clone, Default)]
pub(crate) struct Query {
    values: BTreeMap<String, String>,
    /// A name that came with two values.
    repeated: Option<String>,
}

impl<S: Sync> FromRequestParts<S> for Query {
    type Rejection = std::convert::Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> std::result::Result<Self, Self::Rejection> {
        let pairs: Vec<(String, String)> =
            serde_urlencoded::from_str(parts.uri.query().unwrap_or_default()).unwrap_or_default();
        Ok(pairs.into_iter().collect())
    }
}

impl FromIterator<(String, String)> for Query {
    fn from_iter<Pairs: IntoIterator<Item = (String, String)>>(pairs: Pairs) -> Self {
        let mut query = Self::default();
        for (name, value) in pairs.into_iter().filter(|(_, value)| !value.trim().is_empty()) {
            if query.values.insert(name.clone(), value.clone()).is_some_and(|earlier| earlier != value) {
                query.repeated = Some(name);
            }
        }
        query
    }
}

/// As a link writes it, from the question mark on.
impl Display for Query {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "?{}", serde_urlencoded::to_string(&self.values).expect("pairs of strings always encode"))
    }
}

impl Query {
    /// For the API, where a misspelt filter would give other rows without a word. Links to pages gather parameters.
    pub(crate) fn check_names<'a>(&self, known: impl IntoIterator<Item = &'a str>) -> Result<()> {
        let known = Vec::from_iter(known);
        if let Some(name) = self.values.keys().find(|name| !known.contains(&name.as_str())) {
            let choices = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
            return Err(Error::bad_request(format!("{name:.64} is no parameter of this route, which takes {choices}")));
        }
        match &self.repeated {
            Some(name) => Err(Error::bad_request(format!("{name} has two values: give one, or ask twice"))),
            None => Ok(()),
        }
    }

    /// The part of a page's query that applies to the table behind it.
    pub(crate) fn for_table<T: Table>(&self) -> Self {
        self.values.clone().into_iter().filter(|(name, _)| filters::<T>().any(|known| known == name)).collect()
    }

    pub(crate) fn text(&self, name: &str) -> &str {
        self.values.get(name).map_or("", |value| value.trim())
    }

    pub(crate) fn get<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Option<T>> {
        let text = self.text(name);
        limits::check_text(name, text).map_err(Error::bad_request)?;
        (!text.is_empty())
            .then(|| text.parse().map_err(|error| Error::bad_request(format!("{name}={text}: {error}"))))
            .transpose()
    }

    /// The same query with one parameter changed, from the first page.
    pub(crate) fn with(&self, name: &str, value: impl ToString) -> String {
        let kept = self.values.iter().filter(|(other, _)| ![name, "page", "cursor"].contains(&other.as_str()));
        let kept = kept.map(|(name, value)| (name.clone(), value.clone()));
        Self::from_iter(kept.chain([(name.to_owned(), value.to_string())])).to_string()
    }

    fn size(&self) -> Result<Option<[u32; 3]>> {
        match (self.get::<Sizes>("size")?, [self.get("m")?, self.get("n")?, self.get("k")?]) {
            (None, [None, None, None]) => Ok(None),
            (None, [Some(m), Some(n), Some(k)]) => Ok(Some([m, n, k])),
            (Some(Sizes(sizes)), [None, None, None]) if sizes.len() == 1 => Ok(Some(sizes[0])),
            _ => Err(Error::bad_request("size: give one size, or all of m, n and k")),
        }
    }

    /// `problem=s-1024x1024x1024-nn`, or `precision`, `size` and `trans` apart.
    fn problem_parts(&self) -> Result<ProblemParts> {
        match self.text("problem").split('-').collect::<Vec<_>>()[..] {
            [""] => Ok((self.get("precision")?, self.size()?, self.get("trans")?)),
            [precision, size, trans] => {
                let parts = [("precision", precision), ("size", size), ("trans", trans)];
                Self::from_iter(parts.map(|(name, value)| (name.to_owned(), value.to_owned()))).problem_parts()
            }
            _ => Err(Error::bad_request(format!(
                "problem={}: write it like {}",
                self.text("problem"),
                problem_key(&Problem::COMMON)
            ))),
        }
    }

    /// What is left out is the common problem's.
    pub(crate) fn problem(&self) -> Result<Problem> {
        let (common, (precision, size, trans)) = (Problem::COMMON, self.problem_parts()?);
        let problem = Problem::new(
            precision.unwrap_or(common.precision),
            size.unwrap_or(common.size()),
            trans.unwrap_or(common.trans),
        );
        problem.validate().map_err(|error| Error::bad_request(format!("size: {error}")))?;
        Ok(problem)
    }

    /// The model whose slug a parameter holds.
    pub(crate) async fn model(&self, name: &str, store: &Store) -> Result<Option<Model>> {
        let Some(slug) = self.get::<String>(name)? else { return Ok(None) };
        store
            .public_model(&slug)
            .await?
            .map(Some)
            .ok_or_else(|| Error::not_found(format!("{name}={slug}: there is no such device")))
    }

    pub(crate) async fn result_filter(&self, store: &Store) -> Result<ResultFilter> {
        let known = |status: String| {
            let wrong = || {
                Error::bad_request(format!(
                    "status={status}: choose from {}",
                    statuses().collect::<Vec<_>>().join(", ")
                ))
            };
            statuses().find(|known| known.eq_ignore_ascii_case(&status)).ok_or_else(wrong)
        };
        Ok(ResultFilter {
            subject: self.entry_filter(store).await?,
            driver: self.get("driver")?,
            contributor: self.get("contributor")?,
            campaign: self.get("campaign")?,
            purpose: self.get("purpose")?,
            status: self.get("status")?.map(known).transpose()?,
        })
    }

    pub(crate) fn family(&self) -> Result<Option<String>> {
        let name = self.get::<String>("family")?.as_deref().map(gemmcrowd_kernels::Family::parse_name).transpose();
        name.map_err(|error| Error::bad_request(format!("family: {error}")))
    }

    pub(crate) async fn entry_filter(&self, store: &Store) -> Result<EntryFilter> {
        let (precision, size, trans) = self.problem_parts()?;
        Ok(EntryFilter {
            precision,
            size,
            trans,
            vendor: self.get("vendor")?,
            kind: self.get("type")?,
            family: self.family()?,
            least_evidence: self.get("evidence")?.unwrap_or(Evidence::Single),
            name: self.get("q")?,
            model: self.model("device", store).await?.map(|model| model.id),
            order: self.get("sort")?.unwrap_or(Order::Speed),
        })
    }
}

pub(crate) fn statuses() -> impl Iterator<Item = &'static str> {
    ["timed", "abandoned", "failed"].into_iter().chain(FailureKind::ALL.iter().map(|kind| kind.as_str()))
}

pub(crate) fn problem_key(problem: &Problem) -> String {
    format!("{}-{}-{}", problem.precision, problem.size_label(), problem.trans)
}

pub(crate) fn id(text: &str) -> Result<Uuid> {
    text.parse().map_err(|_| Error::not_found(format!("{text:?} is not an id")))
}
