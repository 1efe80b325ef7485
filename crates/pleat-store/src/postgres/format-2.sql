-- A send is also found by its anchor, after its client has edited the history, and by its session.
ALTER TABLE sends ADD COLUMN anchor bigint;
CREATE INDEX sends_by_anchor ON sends (anchor, sequence) WHERE anchor IS NOT NULL;
CREATE INDEX sends_by_session ON sends (session, sequence) WHERE session IS NOT NULL;
