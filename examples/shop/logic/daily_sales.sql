SELECT ordered_on, count(*) AS orders, CAST(sum(amount) AS decimal(14, 2)) AS revenue
FROM silver.order_lines
GROUP BY ordered_on
