SELECT customer_id, initcap(name) AS name, city
FROM bronze.customers
WHERE _is_current
