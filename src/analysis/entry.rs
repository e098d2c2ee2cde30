//! An analysis as the server and the command line see it: JSON in and JSON out.

use bytesize::ByteSize;
use itertools::Itertools;
use utoipa::ToSchema;
use utoipa::openapi::{RefOr, Schema};

use super::{Analysis, Cost, Example, Focus, Output};
use crate::dataset::{Dataset, Kind};
use crate::error::{Code, Error, Result};
use crate::figure::Figure;
use crate::json::{self, Object};
use crate::progress::Progress;

/// A job that would keep one core busy for longer than a week is a mistake.
const MOST_SECONDS: f64 = 7.0 * 24.0 * 3600.0;

pub type NamedSchemas = Vec<(String, RefOr<Schema>)>;

pub struct Entry {
    pub name: &'static str,
    pub summary: &'static str,
    pub kinds: &'static [Kind],
    pub main: &'static [&'static str],
    erased: Box<dyn Erased>,
}

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub job_memory: ByteSize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { job_memory: ByteSize::gib(8) }
    }
}

#[derive(Debug, Clone)]
pub struct Plan {
    /// Every parameter, with its default filled in.
    pub params: Object,
    /// The dataset's own memory included.
    pub cost: Cost,
}

/// The schemas of an analysis's parameters and result, and those that they refer to by name.
pub struct Schemas {
    pub params: RefOr<Schema>,
    pub result: RefOr<Schema>,
    pub referred: NamedSchemas,
}

impl Entry {
    pub(super) fn of<A: Analysis + 'static>() -> Self {
        let erased = Box::new(Typed::<A>(std::marker::PhantomData));
        Self { name: A::NAME, summary: A::SUMMARY, kinds: A::KINDS, main: A::MAIN, erased }
    }

    pub fn plan(&self, dataset: &Dataset, params: &Object, limits: Limits) -> Result<Plan> {
        self.accepts(dataset)?;
        let mut plan = self.erased.plan(dataset, params)?;
        plan.cost.bytes += dataset.memory() as f64;
        let Cost { bytes, seconds, size, advice } = &plan.cost;
        let excess = if *bytes > limits.job_memory.as_u64() as f64 {
            let (needed, limit) = (ByteSize(*bytes as u64), limits.job_memory);
            format!("would need {needed} of memory, and the limit is {limit} (--max-job-memory)")
        } else if *seconds > MOST_SECONDS {
            format!(
                "would take about {:.0} hours on one core, and the limit is {}",
                seconds / 3600.0,
                MOST_SECONDS / 3600.0
            )
        } else {
            return Ok(plan);
        };
        Err(Error::new(Code::JobTooLarge, format!("A job of {size} {excess}. {advice}")))
    }

    /// `params` are those of a [`Plan`] for this dataset.
    pub fn run(&self, dataset: &Dataset, params: &Object, progress: &Progress) -> Result<Output> {
        self.erased.run(dataset, params, progress)
    }

    pub fn predict(
        &self,
        trained_on: &Dataset,
        params: &Object,
        model: &[u8],
        new: &Dataset,
        progress: &Progress,
    ) -> Result<Object> {
        self.accepts(new)?;
        self.erased.predict(trained_on, params, model, new, progress)
    }

    pub fn redraw(&self, dataset: &Dataset, params: &Object, name: &str, focus: &Focus) -> Result<Figure> {
        self.erased.redraw(dataset, params, name, focus)
    }

    /// Refuses misspelt and mistyped parameters, before there is a dataset to plan with.
    pub fn check(&self, params: &Object) -> Result<()> {
        self.erased.check(params)
    }

    pub fn schemas(&self) -> Schemas {
        self.erased.schemas()
    }

    pub fn example(&self) -> Example {
        self.erased.example()
    }

    fn accepts(&self, dataset: &Dataset) -> Result<()> {
        if self.kinds.contains(&dataset.kind()) {
            return Ok(());
        }
        let (name, wanted, kind) = (self.name, self.kinds.iter().join(" or "), dataset.kind());
        let cure = "Choose another analysis, or upload the file again with another `kind`.";
        Err(Error::unsuitable(format!("`{name}` needs a dataset of kind {wanted}, and this one is {kind}. {cure}")))
    }
}

trait Erased: Send + Sync {
    fn check(&self, params: &Object) -> Result<()>;
    fn plan(&self, dataset: &Dataset, params: &Object) -> Result<Plan>;
    fn run(&self, dataset: &Dataset, params: &Object, progress: &Progress) -> Result<Output>;
    fn predict(
        &self,
        trained_on: &Dataset,
        params: &Object,
        model: &[u8],
        new: &Dataset,
        progress: &Progress,
    ) -> Result<Object>;
    fn redraw(&self, dataset: &Dataset, params: &Object, name: &str, focus: &Focus) -> Result<Figure>;
    fn schemas(&self) -> Schemas;
    fn example(&self) -> Example;
}

struct Typed<A>(std::marker::PhantomData<fn() -> A>);

impl<A: Analysis> Erased for Typed<A> {
    fn check(&self, params: &Object) -> Result<()> {
        json::typed::<A>(params).map(drop)
    }

    fn plan(&self, dataset: &Dataset, params: &Object) -> Result<Plan> {
        let mut params: A = json::typed(params)?;
        let cost = params.plan(dataset)?;
        Ok(Plan { params: json::object(&params)?, cost })
    }

    fn run(&self, dataset: &Dataset, params: &Object, progress: &Progress) -> Result<Output> {
        let Output { result, finding, methods, artifacts, model, timings } =
            json::typed::<A>(params)?.run(dataset, progress)?;
        let methods =
            format!("{} The analysis was run with Scanlab {}.", methods.trim_end(), env!("CARGO_PKG_VERSION"));
        Ok(Output { result: serde_json::value::to_raw_value(&result)?, finding, methods, artifacts, model, timings })
    }

    fn predict(
        &self,
        trained_on: &Dataset,
        params: &Object,
        model: &[u8],
        new: &Dataset,
        progress: &Progress,
    ) -> Result<Object> {
        json::typed::<A>(params)?.predict(trained_on, model, new, progress)
    }

    fn redraw(&self, dataset: &Dataset, params: &Object, name: &str, focus: &Focus) -> Result<Figure> {
        json::typed::<A>(params)?.redraw(dataset, name, focus)
    }

    fn schemas(&self) -> Schemas {
        use utoipa::PartialSchema;
        let mut referred = Vec::new();
        A::schemas(&mut referred);
        A::Outcome::schemas(&mut referred);
        Schemas { params: A::schema(), result: A::Outcome::schema(), referred }
    }

    fn example(&self) -> Example {
        A::example()
    }
}
