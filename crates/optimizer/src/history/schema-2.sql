-- From version 1 of the history store to version 2.

-- When a replica started or restarted.
CREATE TABLE starts (
    series INTEGER NOT NULL,
    time INTEGER NOT NULL,
    PRIMARY KEY (series, time)
) WITHOUT ROWID;

-- The largest requests of any replica, in millicores and bytes, from `time` until the next row. NULL is none.
CREATE TABLE requests (
    series INTEGER NOT NULL,
    time INTEGER NOT NULL,
    cpu INTEGER,
    memory INTEGER,
    PRIMARY KEY (series, time)
) WITHOUT ROWID;

PRAGMA user_version = 2;
