-- Portals, schedules and webhooks. A column called `sealed` is encrypted under a key that is not in the database.

-- A version with no row here has the source of the last one before it that has.
CREATE TABLE sources (
    dataset UUID NOT NULL REFERENCES datasets ON DELETE CASCADE,
    version BIGINT NOT NULL,
    source TEXT NOT NULL,
    PRIMARY KEY (dataset, version)
);

CREATE TABLE portal_keys (
    id UUID NOT NULL PRIMARY KEY,
    project UUID NOT NULL REFERENCES projects ON DELETE CASCADE,
    portal TEXT NOT NULL,
    site TEXT NOT NULL,
    sealed TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    UNIQUE (project, site)
);

-- A job has one record at a site, however often it is deposited there.
CREATE TABLE deposits (
    job UUID NOT NULL REFERENCES jobs ON DELETE CASCADE,
    site TEXT NOT NULL,
    -- The latest job to do the depositing.
    transfer UUID NOT NULL,
    record TEXT,
    -- Set from just before a record is asked for until the portal has answered.
    asked_at BIGINT,
    PRIMARY KEY (job, site)
);

CREATE TABLE schedules (
    id UUID NOT NULL PRIMARY KEY,
    project UUID NOT NULL REFERENCES projects ON DELETE CASCADE,
    owner UUID NOT NULL REFERENCES users ON DELETE CASCADE,
    dataset UUID NOT NULL REFERENCES datasets ON DELETE CASCADE,
    name TEXT NOT NULL,
    analysis TEXT NOT NULL,
    params TEXT NOT NULL,
    cron TEXT NOT NULL,
    time_zone TEXT NOT NULL,
    -- Null while paused.
    next_due BIGINT,
    created_at BIGINT NOT NULL,
    -- What its analyses have left for the next: figures, looks, participants and folds.
    memory TEXT
);
CREATE INDEX schedules_by_project ON schedules (project, id);
CREATE INDEX schedules_by_dataset ON schedules (dataset);
CREATE INDEX schedules_due ON schedules (next_due);

CREATE TABLE runs (
    id UUID NOT NULL PRIMARY KEY,
    schedule UUID NOT NULL REFERENCES schedules ON DELETE CASCADE,
    -- The tick, or null if it was asked for.
    due_at BIGINT,
    created_at BIGINT NOT NULL,
    -- When a server may next take it up: the end of a lease or of a pause.
    free_at BIGINT NOT NULL,
    lease UUID,
    attempts BIGINT NOT NULL DEFAULT 0,
    job UUID REFERENCES jobs ON DELETE SET NULL,
    -- What the job was given, from the moment that there is one.
    basis TEXT,
    outcome TEXT CHECK (outcome IN ('ran', 'unchanged', 'skipped', 'failed')),
    finished_at BIGINT,
    changes TEXT,
    error TEXT,
    UNIQUE (schedule, due_at)
);
CREATE UNIQUE INDEX runs_under_way ON runs (schedule) WHERE outcome IS NULL;
CREATE INDEX runs_waiting ON runs (free_at) WHERE outcome IS NULL;
CREATE INDEX runs_by_schedule ON runs (schedule, id);
CREATE INDEX runs_by_job ON runs (job);

CREATE TABLE webhooks (
    id UUID NOT NULL PRIMARY KEY,
    project UUID NOT NULL REFERENCES projects ON DELETE CASCADE,
    url TEXT NOT NULL,
    events TEXT NOT NULL,
    sealed TEXT NOT NULL,
    disabled BOOLEAN NOT NULL DEFAULT FALSE,
    created_at BIGINT NOT NULL
);
CREATE INDEX webhooks_by_project ON webhooks (project, id);

CREATE TABLE deliveries (
    id UUID NOT NULL PRIMARY KEY,
    webhook UUID NOT NULL REFERENCES webhooks ON DELETE CASCADE,
    body TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('pending', 'delivered', 'failed')),
    due_at BIGINT NOT NULL,
    attempts TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX deliveries_by_webhook ON deliveries (webhook, id);
CREATE INDEX deliveries_due ON deliveries (due_at) WHERE state = 'pending';

-- Jobs are their own outbox: however one ends, it is announced once, in the transaction that sets this.
ALTER TABLE jobs ADD COLUMN announced BOOLEAN NOT NULL DEFAULT FALSE;
CREATE INDEX jobs_to_announce ON jobs (finished_at) WHERE finished_at IS NOT NULL AND NOT announced;
