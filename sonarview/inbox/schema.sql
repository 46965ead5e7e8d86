-- Version 2 of the inbox's tables.
--
-- Times are microseconds since 1970, and 0 means never. "name" is the inbox's,
-- and "envelope" is the SHA-256 of the token, as in sonarsign_marks.
--
-- Only a partial index starts with "name". A planner with no statistics takes that
-- column for a selective one, and would read a whole inbox to find one row.
-- The condition on a time is "<> 0", since SQLite would start a search at "> 0".

-- What you told the inbox, and what the API last said.
CREATE TABLE IF NOT EXISTS sonarsign_requests (
    name         text    NOT NULL,
    envelope     {bytes} NOT NULL,
    token        text    NOT NULL,
    number       bigint  NOT NULL,
    external_id  text    NOT NULL,
    organization text    NOT NULL,               -- empty means the client's
    done         boolean NOT NULL,
    revision     bigint  NOT NULL DEFAULT 0,     -- grows when a decision about it goes stale
    changed      boolean NOT NULL DEFAULT true,  -- no check has seen the last change
    adopted      boolean NOT NULL DEFAULT false,
    imported     boolean NOT NULL DEFAULT false,
    answered     boolean NOT NULL DEFAULT false, -- a check has dealt with the API's first answer
    tracked_at   bigint  NOT NULL,
    tracked_by   text    NOT NULL DEFAULT '',
    done_at      bigint  NOT NULL DEFAULT 0,
    done_by      text    NOT NULL DEFAULT '',
    checked_at   bigint  NOT NULL DEFAULT 0,
    status       text    NOT NULL DEFAULT '',
    PRIMARY KEY (envelope, name)
);
-- This index comes first because it fails on the tables of version 1, which need an upgrade.
CREATE INDEX IF NOT EXISTS sonarsign_requests_changed ON sonarsign_requests (name, done) WHERE changed;
CREATE INDEX IF NOT EXISTS sonarsign_requests_external_id ON sonarsign_requests (external_id, name);
CREATE INDEX IF NOT EXISTS sonarsign_requests_number ON sonarsign_requests (name, number) WHERE tracked_at > 0;
CREATE INDEX IF NOT EXISTS sonarsign_requests_owner ON sonarsign_requests (name, organization) WHERE organization <> '';
CREATE INDEX IF NOT EXISTS sonarsign_requests_unanswered ON sonarsign_requests (name, imported, number)
    WHERE NOT answered AND NOT done AND NOT adopted;

-- The evidence: each body whose signature held.
CREATE TABLE IF NOT EXISTS sonarsign_deliveries (
    name        text    NOT NULL,
    envelope    {bytes} NOT NULL,
    event       text    NOT NULL,   -- the mark that it would make, or "unmarked:" and its digest
    digest      {bytes} NOT NULL,   -- SHA-256 of the key id and the body
    token       text    NOT NULL,
    type        text    NOT NULL,
    external_id text,               -- as the body states it, or NULL until Migrate has read the body
    body        {bytes},            -- NULL once it is erased or has expired
    erased      boolean NOT NULL DEFAULT false, -- by its claim alone, so a repeat must not bring the body back
    signature   text    NOT NULL,
    origin      text    NOT NULL,   -- JSON: the key's holder, as listed at arrival
    proves      boolean NOT NULL,   -- its key proves some organization
    standing    text    NOT NULL CHECK (standing IN ('proven', 'confirmed', 'unchecked', 'contradicted')),
    outcome     text    NOT NULL CHECK (outcome IN
        ('processed', 'duplicate', 'skipped', 'ignored', 'rejected', 'untracked', 'held', 'failed')),
    error       text    NOT NULL,
    size        bigint  NOT NULL,   -- the row's bytes
    kept        boolean NOT NULL,   -- if false, it counts against MaxHeldBytes and goes after 30 days
    arrivals    bigint  NOT NULL,
    first_at    bigint  NOT NULL,
    last_at     bigint  NOT NULL,
    PRIMARY KEY (envelope, name, event, digest)
);
CREATE INDEX IF NOT EXISTS sonarsign_deliveries_bodies ON sonarsign_deliveries (name, first_at) WHERE body IS NOT NULL;
CREATE INDEX IF NOT EXISTS sonarsign_deliveries_claim ON sonarsign_deliveries (external_id, name) WHERE external_id <> '';
CREATE INDEX IF NOT EXISTS sonarsign_deliveries_unread ON sonarsign_deliveries (name) WHERE external_id IS NULL;
CREATE INDEX IF NOT EXISTS sonarsign_deliveries_budget ON sonarsign_deliveries (name, first_at, size) WHERE NOT kept;
CREATE INDEX IF NOT EXISTS sonarsign_deliveries_honest ON sonarsign_deliveries (envelope, name) WHERE kept AND standing <> 'proven';

-- All that is still to be done, and all that needs a person.
CREATE TABLE IF NOT EXISTS sonarsign_tasks (
    name         text    NOT NULL,
    envelope     {bytes} NOT NULL,
    task         text    NOT NULL,               -- "check", "pdf", or an event as in sonarsign_deliveries
    token        text    NOT NULL,
    type         text    NOT NULL DEFAULT '',    -- the event's
    lane         text    NOT NULL CHECK (lane IN ('local', 'confirm', 'check', 'pdf')),
    state        text    NOT NULL CHECK (state IN
        ('ready', 'running', 'awaited', 'imported', 'stopped', 'untracked', 'adopting', 'foreign')),
    due_at       bigint  NOT NULL,
    leased_until bigint  NOT NULL DEFAULT 0,
    attempts     integer NOT NULL DEFAULT 0,
    problem      text    NOT NULL DEFAULT '',
    problem_at   bigint  NOT NULL DEFAULT 0,     -- from when the problem counts
    dismissed    boolean NOT NULL DEFAULT false,
    error        text    NOT NULL DEFAULT '',
    stamp        bigint  NOT NULL,               -- new at each write, so that no writer undoes another
    PRIMARY KEY (envelope, name, task)
);
CREATE INDEX IF NOT EXISTS sonarsign_tasks_due ON sonarsign_tasks (name, lane, due_at) WHERE due_at <> 0;
CREATE INDEX IF NOT EXISTS sonarsign_tasks_problems ON sonarsign_tasks (name, problem_at, envelope, task) WHERE problem <> '' AND NOT dismissed;
CREATE INDEX IF NOT EXISTS sonarsign_tasks_open ON sonarsign_tasks (name, state) WHERE state IN ('ready', 'running', 'awaited', 'imported');
CREATE INDEX IF NOT EXISTS sonarsign_tasks_held ON sonarsign_tasks (name, state) WHERE state IN ('untracked', 'adopting', 'foreign');

-- What the receiver has processed. Each row commits with its mark.
CREATE TABLE IF NOT EXISTS sonarsign_events (
    name         text    NOT NULL,
    envelope     {bytes} NOT NULL,
    event        text    NOT NULL,
    type         text    NOT NULL,
    source       text    NOT NULL CHECK (source IN ('delivery', 'check', 'person')),
    delivery     {bytes},             -- its digest, if the source is one
    paired       boolean NOT NULL,    -- a check may recover a doc_signed beside this completion
    processed_at bigint  NOT NULL,
    replayed_at  bigint  NOT NULL DEFAULT 0,
    PRIMARY KEY (envelope, name, event)
);
CREATE INDEX IF NOT EXISTS sonarsign_events_processed ON sonarsign_events (name, processed_at, envelope, event) WHERE processed_at <> 0;
CREATE INDEX IF NOT EXISTS sonarsign_events_checked ON sonarsign_events (name, processed_at) WHERE source = 'check';

-- The events of each hour, counted.
CREATE TABLE IF NOT EXISTS sonarsign_activity (
    name      text   NOT NULL,
    hour      bigint NOT NULL,        -- since 1970
    delivered bigint NOT NULL,
    recovered bigint NOT NULL,
    PRIMARY KEY (name, hour)
);

CREATE TABLE IF NOT EXISTS sonarsign_pdfs (
    name     text    NOT NULL,
    envelope {bytes} NOT NULL,
    file     text    NOT NULL,        -- its name in the archive
    size     bigint  NOT NULL,
    sha256   text    NOT NULL,
    kept_at  bigint  NOT NULL,
    PRIMARY KEY (envelope, name)
);

-- What people did.
CREATE TABLE IF NOT EXISTS sonarsign_actions (
    name     text    NOT NULL,
    envelope {bytes} NOT NULL,
    acted_at bigint  NOT NULL,
    stamp    bigint  NOT NULL,        -- tells apart two of the same moment
    action   text    NOT NULL,
    type     text    NOT NULL,        -- the event's, for a replay
    actor    text    NOT NULL,
    note     text    NOT NULL,
    PRIMARY KEY (envelope, name, acted_at, stamp)
);

CREATE TABLE IF NOT EXISTS sonarsign_erasures (
    name      text    NOT NULL,
    envelope  {bytes} NOT NULL,
    erased_at bigint  NOT NULL,
    PRIMARY KEY (envelope, name)
);
CREATE INDEX IF NOT EXISTS sonarsign_erasures_time ON sonarsign_erasures (erased_at, name);

-- PostgreSQL's statistics quote values, where Erase cannot reach them.
{postgresql} ALTER TABLE sonarsign_deliveries ALTER body SET STATISTICS 0, ALTER error SET STATISTICS 0;
{postgresql} ALTER TABLE sonarsign_tasks ALTER error SET STATISTICS 0;
{postgresql} ALTER TABLE sonarsign_actions ALTER note SET STATISTICS 0;

-- One row for each inbox.
CREATE TABLE IF NOT EXISTS sonarsign_inbox_state (
    name           text   NOT NULL PRIMARY KEY,
    checked_at     bigint NOT NULL DEFAULT 0,
    counted_at     bigint NOT NULL DEFAULT 0, -- when a check last counted the next three, and the activity
    delivered_at   bigint NOT NULL DEFAULT 0,
    open_requests  bigint NOT NULL DEFAULT 0,
    held_bytes     bigint NOT NULL DEFAULT 0, -- with all that has been let in since
    keys_failed_at bigint NOT NULL DEFAULT 0, -- since when the signing keys cannot be fetched
    keys_error     text   NOT NULL DEFAULT ''
);

CREATE TABLE IF NOT EXISTS sonarsign_inbox_version (
    version     integer NOT NULL PRIMARY KEY,
    oldest_code integer NOT NULL              -- the lowest SchemaVersion that can use these tables
);
INSERT INTO sonarsign_inbox_version VALUES (2, 2) ON CONFLICT DO NOTHING;
