-- Fair turns, crashes that no one job is blamed for, storage per project, and who is working.

-- How often the job's worker was lost while it had other jobs too.
ALTER TABLE jobs ADD COLUMN shared_losses BIGINT NOT NULL DEFAULT 0;
-- Set when that is happening to the present attempt.
ALTER TABLE jobs ADD COLUMN excused BOOLEAN NOT NULL DEFAULT FALSE;

-- Each person has a queue. The index holds all that decides whether a job fits a worker.
DROP INDEX jobs_queued;
CREATE INDEX jobs_queued ON jobs (owner, due_at, analysis, cost_seconds, cost_bytes, shared_losses)
    WHERE state = 'queued';
DROP INDEX jobs_running;
CREATE INDEX jobs_running ON jobs (owner) WHERE state = 'running';
CREATE INDEX jobs_started ON jobs (owner, started_at) WHERE started_at IS NOT NULL;

-- The packed size of its result, model and artifacts.
ALTER TABLE jobs ADD COLUMN output_bytes BIGINT NOT NULL DEFAULT 0;
UPDATE jobs SET output_bytes =
    coalesce((SELECT length(result) + coalesce(length(model), 0) FROM results WHERE job = jobs.id), 0)
    + coalesce((SELECT sum(length(bytes)) FROM artifacts WHERE job = jobs.id), 0)
WHERE state = 'succeeded';
CREATE INDEX jobs_output ON jobs (project, output_bytes) WHERE output_bytes > 0;

-- For administrators to look at. The queue does not depend on it.
CREATE TABLE workers (
    name TEXT NOT NULL PRIMARY KEY,
    profile TEXT NOT NULL,
    started_at BIGINT NOT NULL,
    seen_at BIGINT NOT NULL
);
