//! One run of a schedule: refresh the data, analyse it if anything is new, and say what changed.

use std::collections::BTreeMap;
use std::time::Duration;

use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Value, json};
use uuid::Uuid;

use super::changes::{compare, reasons};
use super::looks::{judge, permutations_for};
use crate::analysis::{self, Entry, Plan};
use crate::dataset::csv::FORMULA_STARTS;
use crate::dataset::{Dataset, natural_order};
use crate::error::{Code, Error, Result};
use crate::json::Object;
use crate::portal::{Attempt, Failure, Retry};
use crate::service::Service;
use crate::store::packing::unpack;
use crate::store::{
    Basis, Change, DatasetVersion, Event, Job, JobState, MOST_ATTEMPTS, Memory, NewJob, RunChanges, RunClaim,
    SCANLAB_VERSION, Schedule,
};

/// A portal that asks for more patience than this fails the run.
const LONGEST_WAIT: Duration = Duration::from_hours(6);
/// With another value for one of these, the old folds mean nothing.
const FOLD_PARAMS: [&str; 5] = ["group", "folds", "fold_column", "kept_folds", "seed"];

impl Service {
    /// Takes a claimed run one step further. An error means that nothing was recorded, so the step is taken again.
    pub async fn advance_run(&self, claim: &RunClaim) -> Result<()> {
        let Some(schedule) = self.store.schedule(claim.schedule).await? else { return Ok(()) };
        let stepped = match &claim.basis {
            _ if claim.attempt > MOST_ATTEMPTS => {
                let detail = format!("The server stopped during each of {MOST_ATTEMPTS} attempts at this run.");
                Err(Error::new(Code::WorkerLost, detail).into())
            }
            None => self.begin_run(claim, &schedule).await,
            Some(basis) => self.conclude_run(claim, &schedule, basis).await.map_err(Failure::from),
        };
        match stepped {
            Ok(()) => Ok(()),
            Err(Failure { retry: Retry::After(pause), .. }) if claim.age + pause < LONGEST_WAIT => {
                self.store.postpone_run(claim, pause).await
            }
            Err(Failure { error, .. }) if error.code == Code::Unavailable => Err(error),
            Err(Failure { error, .. }) => {
                tracing::warn!(schedule = %schedule.id, "A run failed: {error}");
                self.end_run(claim, &schedule, Err(&error)).await
            }
        }
    }

    async fn begin_run(&self, claim: &RunClaim, schedule: &Schedule) -> Attempt<()> {
        let user = self.acting_for(schedule.owner, schedule.project).await?;
        let (dataset, memory) = (self.refresh(&user, schedule.dataset).await?, self.store.memory(schedule.id).await?);
        let basis = Basis {
            dataset_sha256: dataset.sha256.clone(),
            params: schedule.params.clone(),
            scanlab_version: SCANLAB_VERSION.into(),
        };
        if reasons(memory.basis.as_ref(), &basis).is_empty() {
            return Ok(self.end_run(claim, schedule, Ok(None)).await?);
        }
        let (entry, id) = (analysis::find(&schedule.analysis)?, Uuid::now_v7());
        self.admit_bytes(schedule.project, 0).await?;
        let (params, plan) = self.plan_run(entry, &dataset, &basis.params, memory).await?;
        let mut transaction = self.store.begin().await?;
        transaction
            .add_job(NewJob { id, owner: user.id, analysis: entry.name, dataset: &dataset, plan: &plan })
            .await?;
        transaction.add_requested_params(id, &params).await?;
        if transaction.await_job(claim, id, &basis).await? {
            let mut changes = self.store.changes();
            transaction.commit().await?;
            self.store.announce(Change::JobQueued).await;
            // A short job is then concluded at once, and not at the next poll.
            changes.wait_for(Change::JobEnded(id), Duration::from_secs(1)).await;
        }
        Ok(())
    }

    /// Adds to the schedule's parameters the folds that people have, and the permutations that this look needs.
    async fn plan_run(
        &self,
        entry: &'static Entry,
        dataset: &DatasetVersion,
        given: &Object,
        memory: Memory,
    ) -> Result<(Object, Plan)> {
        let (data, mut params) = (self.load(dataset).await?, given.clone());
        let usual = self.plan(entry, data.clone(), params.clone()).await?;
        if usual.params.contains_key("kept_folds") && !memory.folds.is_empty() && has_same_folds(&memory, given) {
            params.insert("kept_folds".into(), json!(memory.folds));
        }
        let needed = permutations_for(next_look(&memory));
        let is_too_few =
            usual.params.get("permutations").and_then(Value::as_u64).is_some_and(|usual| (1..needed).contains(&usual));
        if is_too_few && given.get("permutations").is_none_or(Value::is_null) {
            params.insert("permutations".into(), needed.into());
        }
        let plan = if params == *given { usual } else { self.plan(entry, data, params.clone()).await? };
        Ok((params, plan))
    }

    async fn conclude_run(&self, claim: &RunClaim, schedule: &Schedule, basis: &Basis) -> Result<()> {
        let job = match self.store.job(claim.job.unwrap_or_default()).await? {
            Some(job) if job.state == JobState::Succeeded => job,
            Some(Job { error: Some(error), .. }) => {
                return Err(Error::new(error.code, format!("The analysis failed. {error}")));
            }
            _ => return Err(Error::new(Code::Cancelled, "The run's job was cancelled or deleted.")),
        };
        let (before, data) =
            (self.store.memory(schedule.id).await?, self.data_of_job(job.dataset, job.dataset_version).await?);
        let figures = job.finding.as_ref().map(|finding| finding.figures.clone()).unwrap_or_default();
        let (result, _) = self.store.result(job.id).await?;
        let has_folds = self.store.artifacts(job.id).await?.iter().any(|artifact| artifact.name == "predictions.csv");
        let predictions = if has_folds { Some(self.store.artifact(job.id, "predictions.csv").await?) } else { None };
        let rows = data.table().rows();
        let read = move || {
            let folds = predictions.map(|packed| folds(&unpack(&packed)?)).transpose()?;
            Ok((participants(&data), folds.unwrap_or_default(), smallest_p(&unpack(&result)?)))
        };
        let (participants, new_folds, smallest_p) = self.compute(0, read).await?;
        let permutations = job.params.get("permutations").and_then(Value::as_f64);
        let smallest_p = smallest_p.or(permutations.map(|permutations| 1.0 / (permutations + 1.0)));
        let look = figures.get("p_value").map(|p_value| judge(next_look(&before), *p_value, smallest_p));
        // Someone who is missing from one version gets their fold back in the next.
        let mut folds = if has_same_folds(&before, &basis.params) { before.folds.clone() } else { BTreeMap::new() };
        folds.extend(new_folds);
        let after = Memory {
            basis: Some(basis.clone()),
            dataset_version: job.dataset_version.map(|version| version as f64),
            rows: Some(rows as f64),
            look: look.or(before.look),
            participants,
            figures,
            folds,
        };
        self.end_run(claim, schedule, Ok(Some((&compare(&before, &after, look), &after)))).await
    }

    /// The outcome, the schedule's memory and the webhooks' deliveries are stored together.
    async fn end_run(
        &self,
        claim: &RunClaim,
        schedule: &Schedule,
        end: Result<Option<(&RunChanges, &Memory)>, &Error>,
    ) -> Result<()> {
        let (now, mut transaction) = (self.store.clock().await?, self.store.begin().await?);
        if !transaction.end_run(claim, end.map(|ran| ran.map(|(changes, _)| changes))).await? {
            return Ok(());
        }
        let mut data = json!({"schedule": schedule.id, "name": schedule.name, "project": schedule.project,
            "url": self.link(format_args!("schedules/{}/runs", schedule.id)), "run": claim.id, "job": claim.job});
        match end {
            Ok(None) => {}
            Ok(Some((changes, memory))) => {
                transaction.set_memory(schedule.id, memory).await?;
                let has_moved = changes.turned || changes.figures.values().any(|shift| shift.before != shift.after);
                if has_moved && changes.rows.before.is_some() {
                    // Who took part is not for other servers.
                    data["changes"] = json!(changes);
                    data["changes"].as_object_mut().into_iter().for_each(|fields| {
                        fields.retain(|name, _| !name.starts_with("participants_"));
                    });
                    transaction.publish(schedule.project, Event::ResultChanged, now, data).await?;
                }
            }
            Err(error) => {
                data["error"] = json!(error);
                transaction.publish(schedule.project, Event::ScheduleFailed, now, data).await?;
            }
        }
        transaction.commit().await
    }
}

fn next_look(memory: &Memory) -> u32 {
    memory.look.map_or(1, |look| look.number + 1)
}

fn has_same_folds(memory: &Memory, params: &Object) -> bool {
    memory
        .basis
        .as_ref()
        .is_some_and(|basis| FOLD_PARAMS.iter().all(|name| basis.params.get(*name) == params.get(*name)))
}

fn participants(data: &Dataset) -> Option<Vec<String>> {
    let column = ["participant", "person"].into_iter().find_map(|name| data.table().find(name))?;
    let firsts =
        (0..column.rows()).filter(|&row| !column.is_missing(row)).dedup_by(|a, b| column.code(*a) == column.code(*b));
    let names = firsts.unique_by(|&row| column.code(row)).map(|row| column.text(row).into_owned());
    Some(names.sorted_by(|a, b| natural_order(a, b)).collect())
}

/// Each group's fold, from a classifier's `predictions.csv`.
fn folds(predictions: &[u8]) -> Result<BTreeMap<String, usize>> {
    let mut reader = csv::Reader::from_reader(predictions);
    // The dataset's own columns come first, and could have these names too.
    let header: Vec<String> = reader.headers().map_err(Error::internal)?.iter().map(String::from).collect();
    let Some(at) = header.windows(2).rposition(|pair| pair == ["group", "fold"]) else { return Ok(BTreeMap::new()) };
    let mut folds = BTreeMap::new();
    for row in reader.records() {
        let row = row.map_err(Error::internal)?;
        let group = row[at].strip_prefix('\'').filter(|rest| rest.starts_with(FORMULA_STARTS)).unwrap_or(&row[at]);
        folds.extend(row[at + 1].parse().ok().filter(|_| !group.is_empty()).map(|fold| (group.into(), fold)));
    }
    Ok(folds)
}

fn smallest_p(result: &[u8]) -> Option<f64> {
    #[derive(Deserialize)]
    struct Tested {
        permutation_test: Value,
    }
    serde_json::from_slice::<Tested>(result).ok()?.permutation_test["smallest_p"].as_f64()
}
