-- What people decided, apart from what was predicted. Nothing here is deleted: undoing sets a mark.
CREATE TABLE actions (
    id INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,
    reviewer TEXT NOT NULL,
    made_utc INTEGER NOT NULL,
    undone_by TEXT,
    undone_utc INTEGER
);

-- A call as an action left it. It is a whole copy, so that analysing the audio again cannot change what was seen.
-- A call that a person made has a superseded row in `detections`, with the origin 'review', to give it an id.
CREATE TABLE decisions (
    action_id INTEGER NOT NULL REFERENCES actions,
    id INTEGER NOT NULL REFERENCES detections,
    current INTEGER NOT NULL DEFAULT 0,
    review TEXT,                -- accepted, rejected, unsure, or joined to another; NULL takes a decision back
    note TEXT,
    file_id INTEGER NOT NULL REFERENCES files,
    channel INTEGER NOT NULL,
    start_s REAL NOT NULL,
    end_s REAL,
    low_hz REAL,
    high_hz REAL,
    label TEXT,
    score REAL,
    snr_db REAL,
    start_utc INTEGER,
    start_clock INTEGER,
    level_db REAL,
    contour BLOB,
    UNIQUE (id, action_id)
);
CREATE INDEX decisions_by_action ON decisions (action_id);
CREATE UNIQUE INDEX decisions_by_call ON decisions (id) WHERE current;
CREATE INDEX decisions_by_time ON decisions (file_id, start_s) WHERE current;

-- Where a person has found every call. Of marks that overlap, the last that is not undone holds.
CREATE TABLE marks (
    action_id INTEGER NOT NULL REFERENCES actions,
    file_id INTEGER NOT NULL REFERENCES files,
    channel INTEGER NOT NULL,
    start_s REAL NOT NULL,
    end_s REAL NOT NULL,
    complete INTEGER NOT NULL
);
CREATE INDEX marks_by_file ON marks (file_id);

-- The orders of the gallery. A query uses them only if it spells the expressions as review/queries.py does.
CREATE INDEX detections_by_score ON detections (coalesce(score, 1e99), id, label, start_utc, start_clock, superseded);
CREATE INDEX detections_by_moment ON detections (
    coalesce(start_utc, start_clock, 8e15 + file_id * 1e11 + start_s * 1e6), id, score, superseded
);
CREATE INDEX detections_by_label ON detections (
    label, coalesce(start_utc, start_clock, 8e15 + file_id * 1e11 + start_s * 1e6), id, score, superseded
);

CREATE VIEW predicted AS
SELECT id, file_id, channel, start_s, end_s, low_hz, high_hz, label, score, snr_db, start_utc, start_clock, level_db, contour,
    CAST(NULL AS TEXT) AS review, CAST(NULL AS TEXT) AS reviewer, CAST(NULL AS INTEGER) AS reviewed_utc,
    CAST(NULL AS TEXT) AS note, CAST(0 AS INTEGER) AS action_id
FROM detections LEFT JOIN contours USING (id)
WHERE NOT superseded;

CREATE VIEW undecided AS
SELECT * FROM predicted WHERE NOT EXISTS (SELECT 1 FROM decisions WHERE current AND decisions.id = predicted.id);

CREATE VIEW decided AS
SELECT decisions.id, file_id, channel, start_s, end_s, low_hz, high_hz, label, score, snr_db, start_utc, start_clock, level_db,
    contour, review, reviewer, made_utc AS reviewed_utc, note, action_id
FROM decisions CROSS JOIN actions ON actions.id = action_id
WHERE current;

-- Every reader takes its rows from this view.
CREATE VIEW calls AS
SELECT * FROM undecided UNION ALL SELECT * FROM decided WHERE review IN ('accepted', 'unsure');
