-- One schema for SQLite and Postgres. Times are microseconds since 1970, and JSON is text, which neither rewrites.
-- Every BYTEA is a zstd frame. Never edit a released migration: add another.

CREATE TABLE projects (
    id UUID NOT NULL PRIMARY KEY,
    name TEXT NOT NULL,
    created_at BIGINT NOT NULL
);

CREATE TABLE users (
    id UUID NOT NULL PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    is_admin BOOLEAN NOT NULL,
    -- Their own project, for requests that name none.
    project UUID NOT NULL REFERENCES projects,
    created_at BIGINT NOT NULL
);

CREATE TABLE memberships (
    user_id UUID NOT NULL REFERENCES users ON DELETE CASCADE,
    project UUID NOT NULL REFERENCES projects ON DELETE CASCADE,
    role TEXT NOT NULL CHECK (role IN ('viewer', 'editor', 'owner')),
    PRIMARY KEY (user_id, project)
);

CREATE TABLE tokens (
    id UUID NOT NULL PRIMARY KEY,
    user_id UUID NOT NULL REFERENCES users ON DELETE CASCADE,
    name TEXT NOT NULL,
    sha256 TEXT NOT NULL UNIQUE,
    created_at BIGINT NOT NULL
);

CREATE TABLE datasets (
    id UUID NOT NULL PRIMARY KEY,
    project UUID NOT NULL REFERENCES projects,
    owner UUID NOT NULL REFERENCES users,
    name TEXT NOT NULL,
    -- For searching: SQLite knows the case of ASCII letters only.
    lowercase_name TEXT NOT NULL,
    latest_version BIGINT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX datasets_by_project ON datasets (project, id);

CREATE TABLE dataset_versions (
    dataset UUID NOT NULL REFERENCES datasets ON DELETE CASCADE,
    version BIGINT NOT NULL,
    author UUID NOT NULL REFERENCES users,
    created_at BIGINT NOT NULL,
    kind TEXT NOT NULL,
    sha256 TEXT NOT NULL,
    summary TEXT NOT NULL,
    options TEXT NOT NULL,
    files TEXT NOT NULL,
    audit TEXT NOT NULL,
    PRIMARY KEY (dataset, version)
);

-- Uploaded files. Versions share them but datasets do not, so deleting a dataset deletes its bytes.
CREATE TABLE chunks (
    dataset UUID NOT NULL REFERENCES datasets ON DELETE CASCADE,
    file_sha256 TEXT NOT NULL,
    position BIGINT NOT NULL,
    bytes BYTEA NOT NULL,
    PRIMARY KEY (dataset, file_sha256, position)
);

CREATE TABLE jobs (
    id UUID NOT NULL PRIMARY KEY,
    project UUID NOT NULL REFERENCES projects,
    owner UUID NOT NULL REFERENCES users,
    analysis TEXT NOT NULL,
    dataset UUID REFERENCES datasets ON DELETE CASCADE,
    dataset_version BIGINT,
    dataset_sha256 TEXT,
    cost_seconds DOUBLE PRECISION NOT NULL,
    cost_bytes DOUBLE PRECISION NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('queued', 'running', 'succeeded', 'failed', 'cancelled')),
    stage TEXT NOT NULL DEFAULT 'queued',
    fraction DOUBLE PRECISION NOT NULL DEFAULT 0,
    attempts BIGINT NOT NULL DEFAULT 0,
    -- The fencing token: new at each claim, and null unless the job is running.
    lease UUID,
    lease_until BIGINT,
    worker TEXT,
    scanlab_version TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    due_at BIGINT NOT NULL,
    started_at BIGINT,
    finished_at BIGINT,
    params TEXT NOT NULL,
    finding TEXT,
    timings TEXT,
    error TEXT
);
CREATE INDEX jobs_by_project ON jobs (project, id);
CREATE INDEX jobs_by_dataset ON jobs (dataset, id);
CREATE INDEX jobs_queued ON jobs (due_at) WHERE state = 'queued';
CREATE INDEX jobs_running ON jobs (id) WHERE state = 'running';

-- Attempts that were cut short by something other than the job's own error.
CREATE TABLE lost_attempts (
    job UUID NOT NULL REFERENCES jobs ON DELETE CASCADE,
    attempt BIGINT NOT NULL,
    worker TEXT NOT NULL,
    ended_at BIGINT NOT NULL,
    error TEXT NOT NULL,
    PRIMARY KEY (job, attempt)
);

CREATE TABLE results (
    job UUID NOT NULL PRIMARY KEY REFERENCES jobs ON DELETE CASCADE,
    methods TEXT NOT NULL,
    result BYTEA NOT NULL,
    model BYTEA
);

CREATE TABLE artifacts (
    job UUID NOT NULL REFERENCES jobs ON DELETE CASCADE,
    name TEXT NOT NULL,
    position BIGINT NOT NULL,
    format TEXT NOT NULL,
    caption TEXT NOT NULL,
    bytes BYTEA NOT NULL,
    PRIMARY KEY (job, name)
);

CREATE TABLE idempotency_keys (
    user_id UUID NOT NULL REFERENCES users ON DELETE CASCADE,
    key TEXT NOT NULL,
    request_sha256 TEXT NOT NULL,
    -- What the request made: a job, or a dataset and its version.
    made UUID NOT NULL,
    made_version BIGINT,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (user_id, key)
);
CREATE INDEX idempotency_keys_by_age ON idempotency_keys (created_at);
