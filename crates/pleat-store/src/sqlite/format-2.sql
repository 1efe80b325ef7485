-- A send is also found by its anchor, after its client has edited the history, and by its session.
ALTER TABLE sends ADD COLUMN anchor INTEGER;
CREATE INDEX sends_by_anchor ON sends (anchor) WHERE anchor IS NOT NULL;
CREATE INDEX sends_by_session ON sends (session) WHERE session IS NOT NULL;
