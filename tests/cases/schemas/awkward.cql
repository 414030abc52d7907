// Tables at the edges of CQL's grammar, and of the targets' limits.
CREATE TYPE IF NOT EXISTS Point (X double, "Label" varchar);
ALTER TYPE point ADD tags frozen<set<text>>;
CREATE TABLE Wide (
  z text, a blob, "Mixed" frozen<list<frozen<point>>>, seq timeuuid, owner inet STATIC, -- a comment
  t1 text, t2 text, t3 text, t4 text, t5 ascii, big varint, exact decimal, f float, spell duration,
  at time, seen timestamp, ok boolean, home point, near vector<float, 3>, m map<text, frozen<tuple<int, date>>>,
  PRIMARY KEY ((z, a), "Mixed", seq)
) WITH CLUSTERING ORDER BY ("Mixed" ASC, seq DESC) AND comment = $$it's; AND$$
  AND compaction = {'class': 'LeveledCompactionStrategy'} AND gc_grace_seconds = 7;
ALTER TABLE wide ADD (late int, gone int);
ALTER TABLE wide DROP gone;
CREATE INDEX ON wide (t1);
CREATE INDEX by_key ON wide (KEYS(m));
CREATE CUSTOM INDEX attached ON wide (t2) USING 'StorageAttachedIndex' WITH OPTIONS = {'case_sensitive': 'false'};
CREATE TABLE counts (page decimal PRIMARY KEY, views counter);
/* ; */ INSERT INTO wide (z, a, "Mixed", seq) VALUES ('\', 0x00, [], now());
