-- Signing in to the pages, and what their lists and forms need. Every secret is stored as a hash.

-- A PHC string of Argon2id.
ALTER TABLE users ADD COLUMN password TEXT;
ALTER TABLE users ADD COLUMN disabled BOOLEAN NOT NULL DEFAULT FALSE;

-- Who a user is at an OpenID Connect provider.
CREATE TABLE identities (
    issuer TEXT NOT NULL,
    subject TEXT NOT NULL,
    user_id UUID NOT NULL UNIQUE REFERENCES users ON DELETE CASCADE,
    PRIMARY KEY (issuer, subject)
);

CREATE TABLE sessions (
    sha256 TEXT NOT NULL PRIMARY KEY,
    user_id UUID NOT NULL REFERENCES users ON DELETE CASCADE,
    expires_at BIGINT NOT NULL
);

-- Each works once, and a user's new link replaces their last.
CREATE TABLE sign_in_links (
    user_id UUID NOT NULL PRIMARY KEY REFERENCES users ON DELETE CASCADE,
    sha256 TEXT NOT NULL UNIQUE,
    expires_at BIGINT NOT NULL
);

-- The parameters as they were sent. Defaults depend on one another, so a changed job must start from these.
CREATE TABLE job_requests (
    job UUID NOT NULL PRIMARY KEY REFERENCES jobs ON DELETE CASCADE,
    params TEXT NOT NULL
);

CREATE INDEX memberships_by_project ON memberships (project);
-- It holds all that a list is filtered by, so a search reads only the rows that it shows.
DROP INDEX jobs_by_project;
CREATE INDEX jobs_by_project ON jobs (project, id, state, analysis, dataset);
