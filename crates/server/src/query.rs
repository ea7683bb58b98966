//! Query parameters, read so that a wrong one is named.

use std::{collections::BTreeMap, fmt::Display, str::FromStr};

use axum::{extract::FromRequestParts, http::request::Parts};
use gemmcrowd_core::{Evidence, FailureKind, Precision, Problem, Sizes, Transposes, limits};
use uuid::Uuid;

use crate::{
    error::{Error, Result},
    store::{EntryFilter, Order},
    store::{Model, ResultFilter, Store},
};

type ProblemParts = (Option<Precision>, Option<[u32; 3]>, Option<Transposes>);

/// An empty value counts as none, because a form sends all of its fields.
#[derive(Debug, Clone, Default)]
pub(crate) struct Query(BTreeMap<String, String>);

impl<S: Sync> FromRequestParts<S> for Query {
    type Rejection = std::convert::Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> std::result::Result<Self, Self::Rejection> {
        let pairs: Vec<(String, String)> =
            serde_urlencoded::from_str(parts.uri.query().unwrap_or_default()).unwrap_or_default();
        Ok(Self(pairs.into_iter().filter(|(_, value)| !value.trim().is_empty()).collect()))
    }
}

impl Query {
    pub(crate) fn text(&self, name: &str) -> &str {
        self.0.get(name).map_or("", |value| value.trim())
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
        let mut changed = self.0.clone();
        changed.retain(|name, _| !["page", "cursor"].contains(&name.as_str()));
        changed.insert(name.to_owned(), value.to_string());
        changed.retain(|_, value| !value.is_empty());
        format!("?{}", serde_urlencoded::to_string(changed).expect("pairs of strings always encode"))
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
                Self(parts.map(|(name, value)| (name.to_owned(), value.to_owned())).into()).problem_parts()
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
