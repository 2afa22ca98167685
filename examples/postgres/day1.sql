CREATE TABLE customers (id int PRIMARY KEY, name text, city text, changed_at timestamptz NOT NULL);
INSERT INTO customers VALUES (1, 'Ada', 'Oslo', '2026-01-01 09:00+00'), (2, 'Ben', 'Rome', '2026-01-01 17:00+00');
