SELECT c.city, count(*) AS orders, CAST(sum(l.amount) AS decimal(14, 2)) AS revenue
FROM silver.order_lines AS l
JOIN silver.customers AS c ON c.customer_id = l.customer_id
GROUP BY c.city
