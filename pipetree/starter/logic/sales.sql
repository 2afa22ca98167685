SELECT c.city, sum(o.amount) AS amount, '${currency}' AS currency
FROM bronze.orders o
JOIN bronze.customers c ON c.customer_id = o.customer_id AND c._is_current
GROUP BY c.city
