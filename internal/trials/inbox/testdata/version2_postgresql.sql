-- The tables of version 2, as users have them. Never edit this file.

CREATE TABLE IF NOT EXISTS sonarsign_marks (
    name     text        NOT NULL,
    envelope bytea       NOT NULL,
    event    text        NOT NULL,
    done_at  timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (name, envelope, event)
);

CREATE TABLE IF NOT EXISTS sonarsign_requests (
    name         text    NOT NULL,
    envelope     bytea NOT NULL,
    token        text    NOT NULL,
    number       bigint  NOT NULL,
    external_id  text    NOT NULL,
    organization text    NOT NULL,
    done         boolean NOT NULL,
    revision     bigint  NOT NULL DEFAULT 0,
    changed      boolean NOT NULL DEFAULT true,
    adopted      boolean NOT NULL DEFAULT false,
    imported     boolean NOT NULL DEFAULT false,
    answered     boolean NOT NULL DEFAULT false,
    tracked_at   bigint  NOT NULL,
    tracked_by   text    NOT NULL DEFAULT '',
    done_at      bigint  NOT NULL DEFAULT 0,
    done_by      text    NOT NULL DEFAULT '',
    checked_at   bigint  NOT NULL DEFAULT 0,
    status       text    NOT NULL DEFAULT '',
    PRIMARY KEY (envelope, name)
);
CREATE INDEX IF NOT EXISTS sonarsign_requests_changed ON sonarsign_requests (name, done) WHERE changed;
CREATE INDEX IF NOT EXISTS sonarsign_requests_external_id ON sonarsign_requests (external_id, name);
CREATE INDEX IF NOT EXISTS sonarsign_requests_number ON sonarsign_requests (name, number) WHERE tracked_at > 0;
CREATE INDEX IF NOT EXISTS sonarsign_requests_owner ON sonarsign_requests (name, organization) WHERE organization <> '';
CREATE INDEX IF NOT EXISTS sonarsign_requests_unanswered ON sonarsign_requests (name, imported, number)
    WHERE NOT answered AND NOT done AND NOT adopted;

CREATE TABLE IF NOT EXISTS sonarsign_deliveries (
    name        text    NOT NULL,
    envelope    bytea NOT NULL,
    event       text    NOT NULL,
    digest      bytea NOT NULL,
    token       text    NOT NULL,
    type        text    NOT NULL,
    external_id text,
    body        bytea,
    erased      boolean NOT NULL DEFAULT false,
    signature   text    NOT NULL,
    origin      text    NOT NULL,
    proves      boolean NOT NULL,
    standing    text    NOT NULL CHECK (standing IN ('proven', 'confirmed', 'unchecked', 'contradicted')),
    outcome     text    NOT NULL CHECK (outcome IN
        ('processed', 'duplicate', 'skipped', 'ignored', 'rejected', 'untracked', 'held', 'failed')),
    error       text    NOT NULL,
    size        bigint  NOT NULL,
    kept        boolean NOT NULL,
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

CREATE TABLE IF NOT EXISTS sonarsign_tasks (
    name         text    NOT NULL,
    envelope     bytea NOT NULL,
    task         text    NOT NULL,
    token        text    NOT NULL,
    type         text    NOT NULL DEFAULT '',
    lane         text    NOT NULL CHECK (lane IN ('local', 'confirm', 'check', 'pdf')),
    state        text    NOT NULL CHECK (state IN
        ('ready', 'running', 'awaited', 'imported', 'stopped', 'untracked', 'adopting', 'foreign')),
    due_at       bigint  NOT NULL,
    leased_until bigint  NOT NULL DEFAULT 0,
    attempts     integer NOT NULL DEFAULT 0,
    problem      text    NOT NULL DEFAULT '',
    problem_at   bigint  NOT NULL DEFAULT 0,
    dismissed    boolean NOT NULL DEFAULT false,
    error        text    NOT NULL DEFAULT '',
    stamp        bigint  NOT NULL,
    PRIMARY KEY (envelope, name, task)
);
CREATE INDEX IF NOT EXISTS sonarsign_tasks_due ON sonarsign_tasks (name, lane, due_at) WHERE due_at <> 0;
CREATE INDEX IF NOT EXISTS sonarsign_tasks_problems ON sonarsign_tasks (name, problem_at, envelope, task) WHERE problem <> '' AND NOT dismissed;
CREATE INDEX IF NOT EXISTS sonarsign_tasks_open ON sonarsign_tasks (name, state) WHERE state IN ('ready', 'running', 'awaited', 'imported');
CREATE INDEX IF NOT EXISTS sonarsign_tasks_held ON sonarsign_tasks (name, state) WHERE state IN ('untracked', 'adopting', 'foreign');

CREATE TABLE IF NOT EXISTS sonarsign_events (
    name         text    NOT NULL,
    envelope     bytea NOT NULL,
    event        text    NOT NULL,
    type         text    NOT NULL,
    source       text    NOT NULL CHECK (source IN ('delivery', 'check', 'person')),
    delivery     bytea,
    paired       boolean NOT NULL,
    processed_at bigint  NOT NULL,
    replayed_at  bigint  NOT NULL DEFAULT 0,
    PRIMARY KEY (envelope, name, event)
);
CREATE INDEX IF NOT EXISTS sonarsign_events_processed ON sonarsign_events (name, processed_at, envelope, event) WHERE processed_at <> 0;
CREATE INDEX IF NOT EXISTS sonarsign_events_checked ON sonarsign_events (name, processed_at) WHERE source = 'check';

CREATE TABLE IF NOT EXISTS sonarsign_activity (
    name      text   NOT NULL,
    hour      bigint NOT NULL,
    delivered bigint NOT NULL,
    recovered bigint NOT NULL,
    PRIMARY KEY (name, hour)
);

CREATE TABLE IF NOT EXISTS sonarsign_pdfs (
    name     text    NOT NULL,
    envelope bytea NOT NULL,
    file     text    NOT NULL,
    size     bigint  NOT NULL,
    sha256   text    NOT NULL,
    kept_at  bigint  NOT NULL,
    PRIMARY KEY (envelope, name)
);

CREATE TABLE IF NOT EXISTS sonarsign_actions (
    name     text    NOT NULL,
    envelope bytea NOT NULL,
    acted_at bigint  NOT NULL,
    stamp    bigint  NOT NULL,
    action   text    NOT NULL,
    type     text    NOT NULL,
    actor    text    NOT NULL,
    note     text    NOT NULL,
    PRIMARY KEY (envelope, name, acted_at, stamp)
);

CREATE TABLE IF NOT EXISTS sonarsign_erasures (
    name      text    NOT NULL,
    envelope  bytea NOT NULL,
    erased_at bigint  NOT NULL,
    PRIMARY KEY (envelope, name)
);
CREATE INDEX IF NOT EXISTS sonarsign_erasures_time ON sonarsign_erasures (erased_at, name);

 ALTER TABLE sonarsign_deliveries ALTER body SET STATISTICS 0, ALTER error SET STATISTICS 0;
 ALTER TABLE sonarsign_tasks ALTER error SET STATISTICS 0;
 ALTER TABLE sonarsign_actions ALTER note SET STATISTICS 0;

CREATE TABLE IF NOT EXISTS sonarsign_inbox_state (
    name           text   NOT NULL PRIMARY KEY,
    checked_at     bigint NOT NULL DEFAULT 0,
    counted_at     bigint NOT NULL DEFAULT 0,
    delivered_at   bigint NOT NULL DEFAULT 0,
    open_requests  bigint NOT NULL DEFAULT 0,
    held_bytes     bigint NOT NULL DEFAULT 0,
    keys_failed_at bigint NOT NULL DEFAULT 0,
    keys_error     text   NOT NULL DEFAULT ''
);

CREATE TABLE IF NOT EXISTS sonarsign_inbox_version (
    version     integer NOT NULL PRIMARY KEY,
    oldest_code integer NOT NULL
);
INSERT INTO sonarsign_inbox_version VALUES (2, 2) ON CONFLICT DO NOTHING;
