-- From version 1 to version 2, in one transaction.

-- The bodies are copied, and Erase could not reach those in the pages of the old table.
{sqlite} PRAGMA secure_delete = ON;

-- Without this table, a replica of version 1 answers 503 and checks nothing.
ALTER TABLE sonarsign_inboxes RENAME TO sonarsign_v1_inboxes;
ALTER TABLE sonarsign_deliveries RENAME TO sonarsign_v1_deliveries;
ALTER TABLE sonarsign_events RENAME TO sonarsign_v1_events;
ALTER TABLE sonarsign_requests RENAME TO sonarsign_v1_requests;
DROP TABLE sonarsign_inbox_version;

{schema}

INSERT INTO sonarsign_requests (name, envelope, token, number, external_id, organization, done, changed, answered, tracked_at, checked_at, status)
SELECT name, envelope, token, number, external_id, organization, done, false, checked_at > 0, tracked_at, checked_at, status
FROM sonarsign_v1_requests;

-- The first few repeats of an event that is done are honest evidence, and stay.
WITH honest AS (
    SELECT name, envelope, digest, row_number() OVER first_come AS place, sum(weight) OVER first_come AS bytes
    FROM sonarsign_v1_deliveries WHERE weight > 0 AND outcome = 'duplicate' AND standing = 'unchecked'
    WINDOW first_come AS (PARTITION BY name, envelope, event ORDER BY first_at, digest)
)
INSERT INTO sonarsign_deliveries (name, envelope, event, digest, token, type, external_id, body, signature, origin, proves,
    standing, outcome, error, size, kept, arrivals, first_at, last_at)
SELECT d.name, d.envelope, CASE WHEN d.event = '' THEN 'unmarked:' || d.hex ELSE d.event END, d.digest, d.token, d.type,
    CASE WHEN d.body IS NULL THEN '' WHEN d.weight = 0 THEN NULLIF(r.external_id, '') END, d.body, d.signature, d.origin, d.proves,
    d.standing, CASE WHEN d.outcome = 'running' THEN 'failed' ELSE d.outcome END, d.error,
    CASE WHEN d.weight > 0 AND d.body IS NOT NULL THEN d.weight ELSE COALESCE(length(d.body), 0) + length(d.signature) + 512 END,
    d.weight = 0 OR COALESCE(h.place <= 8 AND h.bytes <= 1048576, false), d.arrivals, d.first_at, d.last_at
FROM (SELECT *, {hex digest} AS hex FROM sonarsign_v1_deliveries) d
LEFT JOIN sonarsign_v1_requests r ON r.envelope = d.envelope AND r.name = d.name
LEFT JOIN honest h ON h.envelope = d.envelope AND h.name = d.name AND h.digest = d.digest;

INSERT INTO sonarsign_events (name, envelope, event, type, source, delivery, paired, processed_at, replayed_at)
SELECT name, envelope, event, type, CASE WHEN delivery IS NULL THEN 'check' WHEN length(delivery) = 0 THEN 'person' ELSE 'delivery' END,
    CASE WHEN length(delivery) > 0 THEN delivery END, false, processed_at, replayed_at
FROM sonarsign_v1_events;

INSERT INTO sonarsign_tasks (name, envelope, task, token, lane, state, due_at, attempts, problem, problem_at, error, stamp)
SELECT name, envelope, 'check', token, 'check', 'ready', due_at, failures, CASE WHEN failures > 0 THEN 'api_failed' ELSE '' END,
    CASE WHEN failures = 0 THEN 0 WHEN checked_at > 0 THEN checked_at ELSE tracked_at END, error, 1
FROM sonarsign_v1_requests WHERE due_at IS NOT NULL;

-- Each event with a waiting delivery gets a task, which the first check decides afresh.
-- A doc_signed that was filed under its completion stands for both.
WITH waiting AS (
    SELECT name, envelope, token, type, organization, outcome, error, failures, first_at,
        CASE WHEN event = '' THEN 'unmarked:' || {hex digest} ELSE event END AS task
    FROM sonarsign_v1_deliveries
    WHERE body IS NOT NULL AND length(token) < 500 AND (retry_at IS NOT NULL OR outcome IN ('untracked', 'held'))
), carried AS (
    SELECT name, envelope, task, token, CASE WHEN task = 'doc_completed' THEN task ELSE type END AS type, outcome, error, failures, first_at,
        CASE WHEN outcome = 'held' THEN 'unconfirmable' WHEN error <> '' THEN 'receiver_failed'
            WHEN outcome = 'untracked' AND task IN ('doc_completed', 'doc_canceled', 'doc_expired') AND organization <> ''
                AND EXISTS (SELECT 1 FROM sonarsign_requests r WHERE r.name = w.name AND r.organization = w.organization AND r.organization <> '')
            THEN 'stray' ELSE '' END AS problem
    FROM waiting w
    UNION ALL
    SELECT name, envelope, type, token, type, outcome, '', failures, first_at, '' FROM waiting WHERE type = 'doc_signed'
)
INSERT INTO sonarsign_tasks (name, envelope, task, token, type, lane, state, due_at, attempts, problem, problem_at, error, stamp)
SELECT name, envelope, task, max(token), max(type), 'local', max(CASE WHEN outcome = 'untracked' THEN 'untracked' ELSE 'ready' END),
    min(first_at), max(failures), max(problem), CASE WHEN max(problem) = '' THEN 0 ELSE min(first_at) END, max(error), 1
FROM carried GROUP BY name, envelope, task;

-- "awaited" lists refusals of 44 characters each, with a space between. They go on
-- waiting until the check that was to run them.
WITH RECURSIVE refusals (name, envelope, token, due_at, rest) AS (
    SELECT name, envelope, token, due_at, awaited FROM sonarsign_v1_requests WHERE awaited <> '' AND due_at IS NOT NULL
    UNION ALL
    SELECT name, envelope, token, due_at, substr(rest, 46) FROM refusals WHERE length(rest) > 45
)
INSERT INTO sonarsign_tasks (name, envelope, task, token, type, lane, state, due_at, stamp)
SELECT name, envelope, substr(rest, 1, 44), token, 'doc_refused', 'check', 'awaited', due_at, 1 FROM refusals r
WHERE NOT EXISTS (SELECT 1 FROM sonarsign_marks m WHERE m.name = r.name AND m.envelope = r.envelope AND m.event = substr(rest, 1, 44))
ON CONFLICT DO NOTHING;

INSERT INTO sonarsign_inbox_state (name, checked_at, delivered_at, held_bytes)
SELECT name, checked_at, delivered_at, (SELECT COALESCE(sum(size), 0) FROM sonarsign_deliveries d WHERE d.name = i.name AND NOT kept)
FROM sonarsign_v1_inboxes i;

DROP TABLE sonarsign_v1_inboxes;
DROP TABLE sonarsign_v1_deliveries;
DROP TABLE sonarsign_v1_events;
DROP TABLE sonarsign_v1_requests;
