UPDATE customers SET city = 'Riga', changed_at = '2026-01-02 11:00+00' WHERE id = 1;
-- Committed after the first load, but with the very time at which that load stopped.
INSERT INTO customers VALUES (3, 'Cleo', 'Bern', '2026-01-01 17:00+00');
