//! Which job a worker gets next. People take turns, and each person's jobs start in the order of submission.

use std::time::Duration;

use uuid::Uuid;

use super::Store;
use super::jobs::SCANLAB_VERSION;
use super::queue::{Lease, SHARED_LOSSES_UNTIL_ALONE, lease};
use super::sql::{Sql, sql};
use crate::error::Result;
use crate::json::Object;

/// Which jobs a worker can take.
#[derive(Debug, Clone, Copy)]
pub struct Capacity<'a> {
    pub analyses: &'a [&'a str],
    pub most_bytes: f64,
    pub most_seconds: f64,
    pub company: Option<Company>,
}

/// The jobs that a worker is running already.
#[derive(Debug, Clone, Copy)]
pub struct Company {
    /// The memory that they leave.
    pub free_bytes: f64,
    /// If so, a job that cannot join them keeps its turn until they end. Otherwise small jobs could starve it.
    pub ends_soon: bool,
}

#[derive(Debug)]
pub struct Claim {
    pub lease: Lease,
    pub analysis: String,
    pub params: Object,
    pub dataset: Option<Uuid>,
    pub dataset_version: Option<i64>,
    pub cost_bytes: f64,
    pub cost_seconds: f64,
    /// It is suspected of killing workers, so nothing may run beside it.
    pub runs_alone: bool,
}

/// Steps through the index from one person to the next, so a long queue costs no more than a short one.
const PEOPLE_WAITING: &str = "WITH RECURSIVE waiting (person) AS (
    SELECT (SELECT owner FROM jobs WHERE state = 'queued' ORDER BY owner LIMIT 1)
    UNION ALL
    SELECT (SELECT owner FROM jobs WHERE state = 'queued' AND owner > person ORDER BY owner LIMIT 1)
    FROM waiting WHERE person IS NOT NULL)";

/// First whoever has fewest jobs running, and among those whoever has waited longest since a start.
const IN_TURN: &str = "FROM waiting WHERE person IS NOT NULL
    ORDER BY (SELECT count(*) FROM jobs WHERE state = 'running' AND owner = person),
             coalesce((SELECT max(started_at) FROM jobs WHERE started_at IS NOT NULL AND owner = person), 0), person";

impl Capacity<'_> {
    /// Adds the conditions for a job that this worker could run if it were idle.
    fn suits(&self, query: Sql) -> Sql {
        let query = query
            .with("state = 'queued' AND due_at <= {now} AND cost_bytes <= $?", self.most_bytes)
            .with("AND cost_seconds <= $? AND analysis IN (''", self.most_seconds);
        self.analyses.iter().fold(query, |query, name| query.with(", $?", *name)).then(")")
    }

    /// Adds the condition for a job that can start beside those that are running.
    fn has_room(&self, query: Sql) -> Sql {
        let Some(company) = self.company else { return query.then("TRUE") };
        query.with("cost_bytes <= $?", company.free_bytes).with("AND shared_losses < $?", SHARED_LOSSES_UNTIL_ALONE)
    }
}

impl Store {
    /// The attempt counts from now, so a job that kills its worker runs out.
    pub async fn claim(&self, worker: &str, capacity: &Capacity<'_>, term: Duration) -> Result<Option<Claim>> {
        let mut turns = capacity.has_room(sql!(PEOPLE_WAITING).then("SELECT person, (SELECT"));
        turns = capacity.suits(turns.then("FROM jobs WHERE owner = person AND"));
        if capacity.company.is_some_and(|company| !company.ends_soon) {
            turns = capacity.has_room(turns.then("AND"));
        }
        for turn in self.read(turns.then("ORDER BY due_at LIMIT 1) AS has_room").then(IN_TURN)).await? {
            match turn.get::<Option<bool>>("has_room")? {
                None => {}
                Some(false) => break,
                // Another worker may get there first, and then it is the next person's turn.
                Some(true) => match self.claim_from(turn.get("person")?, worker, capacity, term).await? {
                    None => {}
                    claim => return Ok(claim),
                },
            }
        }
        Ok(None)
    }

    async fn claim_from(
        &self,
        owner: Uuid,
        worker: &str,
        capacity: &Capacity<'_>,
        term: Duration,
    ) -> Result<Option<Claim>> {
        let update = "UPDATE jobs SET state = 'running', stage = 'starting', attempts = attempts + 1, excused = FALSE,
                             started_at = {now}, lease = $1, lease_until = {now} + $2, worker = $3, scanlab_version = $4
                      WHERE id = (SELECT id FROM jobs WHERE owner = $5 AND";
        let update = capacity.suits(sql!(update, Uuid::new_v4(), term, worker, SCANLAB_VERSION, owner));
        let update = capacity.has_room(update.then("AND")).then(
            "ORDER BY due_at LIMIT 1 {skip_locked})
             RETURNING id, attempts, lease, analysis, params, dataset, dataset_version, shared_losses,
                       CAST(cost_bytes AS DOUBLE PRECISION) AS bytes, CAST(cost_seconds AS DOUBLE PRECISION) AS seconds",
        );
        let Some(row) = self.write(update).await?.pop() else { return Ok(None) };
        Ok(Some(Claim {
            lease: lease(&row)?,
            analysis: row.get("analysis")?,
            params: row.json("params")?,
            dataset: row.get("dataset")?,
            dataset_version: row.get("dataset_version")?,
            cost_bytes: row.get("bytes")?,
            cost_seconds: row.get("seconds")?,
            runs_alone: row.get::<i64>("shared_losses")? >= SHARED_LOSSES_UNTIL_ALONE,
        }))
    }
}
