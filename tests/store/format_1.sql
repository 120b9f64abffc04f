-- A history in format 1, as that release wrote it. It must open in every later release.
PRAGMA user_version = 1;
CREATE TABLE runs (
    number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, mode TEXT NOT NULL,
    client TEXT NOT NULL, started_at REAL NOT NULL, finished_at REAL,
    outcome TEXT NOT NULL, fingerprint TEXT, owner TEXT NOT NULL, upstream_id TEXT NOT NULL,
    account TEXT NOT NULL, expected_usd REAL NOT NULL,
    cost_usd REAL, cost_kind TEXT NOT NULL,
    input_tokens INTEGER NOT NULL, output_tokens INTEGER NOT NULL,
    private INTEGER NOT NULL, reusable INTEGER NOT NULL, collected INTEGER NOT NULL,
    awaited_elsewhere INTEGER NOT NULL, stop_requested INTEGER NOT NULL,
    notes TEXT NOT NULL, failure TEXT, question TEXT, answer TEXT);
CREATE INDEX runs_by_fingerprint ON runs (fingerprint);
CREATE INDEX runs_by_age ON runs (finished_at);
CREATE UNIQUE INDEX bought_once ON runs (fingerprint) WHERE outcome = 'running';
CREATE INDEX latencies ON runs (mode, finished_at, started_at, outcome)
    WHERE outcome = 'answered';
CREATE INDEX to_erase ON runs (finished_at) WHERE private AND question IS NOT NULL;
CREATE VIRTUAL TABLE run_text USING fts5(
    text, tokenize = "unicode61 remove_diacritics 2 categories 'L* N* M* Co'");
CREATE TABLE spend (
    day TEXT NOT NULL, mode TEXT NOT NULL, client TEXT NOT NULL,
    calls INTEGER NOT NULL, unknown_calls INTEGER NOT NULL, reused INTEGER NOT NULL,
    cost_usd REAL NOT NULL, estimated_usd REAL NOT NULL, assumed_usd REAL NOT NULL,
    saved_usd REAL NOT NULL, PRIMARY KEY (day, mode, client)) WITHOUT ROWID;
INSERT INTO runs VALUES (1, 'run_99a13fe65837', 'reason', 'terminal', 1.79820602388197350505e+09, 1.79820602569991159439e+09, 'answered', '9338602189184eb94d9beb86798f55a5e94cbe027fae32a3b75dca85427c85e3', '571d538e3ec7a187', 'resp_88179ad8-6619-41de-a27f-3f5a433562ba', '6fd34f3da09d1ba25a33e4f3', 0.03, 0.02, 'reported', 3000, 40, 0, 1, 1, 0, 0, '[]', NULL, '潮汐 tides?', '{"mode": "reason", "text": "You asked: **潮汐 tides?**\n\nThis reply is simulated, so nothing was searched or billed.[web:1] With an API key, Perplexity reads the live web and marks each claim with the page that it came from.[web:17]", "sources": [{"id": 1, "url": "https://example.org/8121bfab/1", "title": "Overview: 潮汐 tides?", "snippet": "A made-up excerpt, standing where the text of a real page would be.", "date": "2026-03-02"}, {"id": 2, "url": "https://example.org/8121bfab/2", "title": "Background: 潮汐 tides?", "snippet": "A made-up excerpt, standing where the text of a real page would be.", "date": "2026-03-02"}, {"id": 16, "url": "https://example.org/8121bfab/3", "title": "Recent findings: 潮汐 tides?", "snippet": "A made-up excerpt, standing where the text of a real page would be.", "date": ""}, {"id": 17, "url": "https://example.org/8121bfab/4", "title": "Open questions: 潮汐 tides?", "snippet": "A made-up excerpt, standing where the text of a real page would be.", "date": "2026-03-02"}], "notes": ["Demo: this is simulated by Perplexity Tray, and is not a real answer."], "complete": true}');
INSERT INTO spend VALUES ('2026-12-25', 'reason', 'terminal', 1, 0, 0, 0.02, 0.0, 0.0, 0.0);
INSERT INTO run_text (rowid, text) VALUES (1, ' 潮  汐  tides?
you asked: ** 潮  汐  tides?**

this reply is simulated, so nothing was searched or billed.[web:1] with an api key, perplexity reads the live web and marks each claim with the page that it came from.[web:17]
overview:  潮  汐  tides? https://example.org/8121bfab/1
background:  潮  汐  tides? https://example.org/8121bfab/2
recent findings:  潮  汐  tides? https://example.org/8121bfab/3
open questions:  潮  汐  tides? https://example.org/8121bfab/4');
