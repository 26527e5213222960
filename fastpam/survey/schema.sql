-- Times of day are microseconds since 1970: start_utc where the zone is known, else start_clock. Unknown is NULL.
CREATE TABLE about (key TEXT PRIMARY KEY, value TEXT NOT NULL);

CREATE TABLE files (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,  -- as tables show it; never changes
    relative_path BLOB,         -- from the survey's folder; NULL for a live stream
    absolute_path BLOB,         -- where it was last seen
    stamp TEXT,                 -- size and time of change when its header was read
    fingerprint TEXT,           -- recognises it after a move
    revision INTEGER NOT NULL DEFAULT 0,
    sample_rate NUMERIC,
    channels INTEGER,
    frames INTEGER,
    dtype TEXT,
    start TEXT,                 -- ISO 8601, with a zone if known
    start_source TEXT,
    segments TEXT,              -- JSON: [first frame, frames, start] of each unbroken stretch
    faults TEXT,                -- JSON: what was wrong but could be put right
    error TEXT                  -- why it could not be analysed at all
);

-- A unit of work: seconds of a run of contiguous files. It is written whole or not at all.
CREATE TABLE spans (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    run TEXT,                   -- NULL for a live stream, which cannot be analysed again
    start_s REAL,
    end_s REAL,
    digest TEXT                 -- of the audio that it depends on; NULL if it must be analysed again
);

CREATE TABLE effort (
    span_id INTEGER NOT NULL REFERENCES spans ON DELETE CASCADE,
    file_id INTEGER NOT NULL REFERENCES files,
    start_s REAL NOT NULL,
    end_s REAL NOT NULL,
    start_utc INTEGER,
    start_clock INTEGER,
    error TEXT                  -- NULL where the audio was analysed
);
CREATE INDEX effort_by_span ON effort (span_id);

CREATE TABLE spectra (
    span_id INTEGER NOT NULL REFERENCES spans ON DELETE CASCADE,
    file_id INTEGER NOT NULL REFERENCES files,
    start_s REAL NOT NULL,
    end_s REAL NOT NULL,
    start_utc INTEGER,
    start_clock INTEGER,
    levels_db BLOB NOT NULL     -- little-endian float16, twelve bands an octave from 1 kHz
);
CREATE INDEX spectra_by_span ON spectra (span_id);

-- Rows are never deleted. When audio is analysed again, a call that is found again keeps its id, and one that is not
-- stays superseded.
CREATE TABLE detections (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    span_id INTEGER,            -- NULL for rows that detection did not make
    superseded INTEGER NOT NULL DEFAULT 0,
    origin TEXT,                -- where such a row came from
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
    level_db REAL
);
CREATE INDEX detections_by_time ON detections (file_id, start_s);
CREATE INDEX detections_by_span ON detections (span_id);

-- Apart from the detections, so that scanning those stays quick.
CREATE TABLE contours (
    id INTEGER PRIMARY KEY REFERENCES detections,
    contour BLOB NOT NULL       -- little-endian float64 pairs of seconds and Hz
);
