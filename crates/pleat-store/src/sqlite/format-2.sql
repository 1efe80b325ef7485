-- A send is also found by its anchor, after its client has edited the history, and by its session.
ALTER TABLE sends ADD COLUMN anchor INTEGER;
CREATE INDEX sends_by_anchor ON sends (anchor) WHERE anchor IS NOT NULL;
CREATE INDEX sends_by_session ON sends (session) WHERE session IS NOT NULL;

-- The index holds stems, and what was said apart from the rest. It is built again when it is needed.
DELETE FROM postings;
UPDATE conversations SET index_epoch = index_epoch + 1, indexed_through = 0, indexed_entries = 0, indexed_terms = 0;
