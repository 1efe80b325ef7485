-- A send is also found by its anchor, after its client has edited the history, and by its session.
ALTER TABLE sends ADD COLUMN anchor bigint;
CREATE INDEX sends_by_anchor ON sends (anchor, sequence) WHERE anchor IS NOT NULL;
CREATE INDEX sends_by_session ON sends (session, sequence) WHERE session IS NOT NULL;

-- The index holds stems, and what was said apart from the rest. It is built again when it is needed.
DELETE FROM postings;
UPDATE conversations SET index_epoch = index_epoch + 1, indexed_through = 0, indexed_entries = 0, indexed_terms = 0;
