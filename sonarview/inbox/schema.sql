-- Times are microseconds since 1970, and 0 means never. "name" is the inbox's,
-- and "envelope" is the SHA-256 of the token, as in sonarsign_marks.
--
-- No index that a lookup could use starts with "name". A planner with no
-- statistics takes that column for a selective one, and reads the whole table.

CREATE TABLE IF NOT EXISTS sonarsign_inboxes (
    name         text   NOT NULL PRIMARY KEY,
    checked_at   bigint NOT NULL DEFAULT 0,
    delivered_at bigint NOT NULL DEFAULT 0,
    held_bytes   bigint NOT NULL DEFAULT 0, -- the deliveries' weight, up to counted_at
    counted_at   bigint NOT NULL DEFAULT 0
);

CREATE TABLE IF NOT EXISTS sonarsign_requests (
    name         text    NOT NULL,
    envelope     {bytes}   NOT NULL,
    token        text    NOT NULL,
    number       bigint  NOT NULL,
    external_id  text    NOT NULL,
    organization text    NOT NULL,            -- '' is the client's
    done         boolean NOT NULL,
    tracked_at   bigint  NOT NULL,
    due_at       bigint,                      -- NULL once it is closed
    checked_at   bigint  NOT NULL DEFAULT 0,
    status       text    NOT NULL DEFAULT '', -- as the API last gave it
    failures     integer NOT NULL DEFAULT 0,  -- checks in a row
    error        text    NOT NULL DEFAULT '',
    awaited      text    NOT NULL DEFAULT '', -- refusals that wait for their webhook
    awaited_at   bigint  NOT NULL DEFAULT 0,
    PRIMARY KEY (envelope, name)
);
CREATE INDEX IF NOT EXISTS sonarsign_requests_external ON sonarsign_requests (external_id, name);
CREATE INDEX IF NOT EXISTS sonarsign_requests_open ON sonarsign_requests (due_at, name) WHERE due_at IS NOT NULL;
CREATE INDEX IF NOT EXISTS sonarsign_requests_any ON sonarsign_requests (name) WHERE tracked_at > 0;

CREATE TABLE IF NOT EXISTS sonarsign_deliveries (
    name         text    NOT NULL,
    envelope     {bytes}   NOT NULL,
    digest       {bytes}   NOT NULL,            -- SHA-256 of the key id and the body
    token        text    NOT NULL,
    type         text    NOT NULL,
    event        text    NOT NULL,            -- the mark that it would make, or ''
    body         {bytes},                       -- NULL once it is erased
    signature    text    NOT NULL,
    origin       text    NOT NULL,            -- JSON: the key's holder, as listed at arrival
    organization text    NOT NULL,            -- the owner that it names
    proves       boolean NOT NULL,            -- its key proves that owner
    standing     text    NOT NULL,
    outcome      text    NOT NULL,
    error        text    NOT NULL DEFAULT '',
    arrivals     bigint  NOT NULL DEFAULT 1,
    first_at     bigint  NOT NULL,
    last_at      bigint  NOT NULL,
    tried_at     bigint  NOT NULL,            -- in the future while someone works on it
    retry_at     bigint,
    failures     integer NOT NULL DEFAULT 0,
    weight       bigint  NOT NULL,            -- its bytes, or 0 once it has passed
    surplus      boolean NOT NULL DEFAULT false, -- it found no room, so it stays only if it passes
    PRIMARY KEY (envelope, name, digest)
);
CREATE INDEX IF NOT EXISTS sonarsign_deliveries_kept ON sonarsign_deliveries (first_at, name) WHERE body IS NOT NULL;
CREATE INDEX IF NOT EXISTS sonarsign_deliveries_retry ON sonarsign_deliveries (proves, retry_at, name) WHERE retry_at IS NOT NULL;
CREATE INDEX IF NOT EXISTS sonarsign_deliveries_held ON sonarsign_deliveries (envelope, name) WHERE outcome IN ('untracked', 'held');
CREATE INDEX IF NOT EXISTS sonarsign_deliveries_unpassed ON sonarsign_deliveries (first_at, weight, name) WHERE weight > 0;

CREATE TABLE IF NOT EXISTS sonarsign_events (
    name         text   NOT NULL,
    envelope     {bytes}  NOT NULL,
    event        text   NOT NULL,
    type         text   NOT NULL,
    delivery     {bytes},                       -- its digest; NULL if a check recovered it, empty if Replay did
    processed_at bigint NOT NULL,
    replayed_at  bigint NOT NULL DEFAULT 0,
    PRIMARY KEY (envelope, name, event)
);
CREATE INDEX IF NOT EXISTS sonarsign_events_time ON sonarsign_events (processed_at, name);
CREATE INDEX IF NOT EXISTS sonarsign_events_recovered ON sonarsign_events (processed_at, name) WHERE delivery IS NULL;

CREATE TABLE IF NOT EXISTS sonarsign_erasures (
    name      text   NOT NULL,
    envelope  {bytes}  NOT NULL,
    erased_at bigint NOT NULL,
    PRIMARY KEY (envelope, name)
);
CREATE INDEX IF NOT EXISTS sonarsign_erasures_time ON sonarsign_erasures (erased_at, name);

CREATE TABLE IF NOT EXISTS sonarsign_inbox_version (version integer NOT NULL PRIMARY KEY);
INSERT INTO sonarsign_inbox_version VALUES (1) ON CONFLICT DO NOTHING;
