SELECT o.order_id, o.customer_id, o.sku, o.ordered_on, o.quantity,
       CAST(o.quantity * p.price AS decimal(12, 2)) AS amount, c.customer_key
FROM bronze.orders AS o
JOIN bronze.products AS p ON p.sku = o.sku
-- The customer as they were on the day of the order.
LEFT JOIN bronze.customers AS c ON c.customer_id = o.customer_id
  AND o.ordered_on >= c._valid_from AND (o.ordered_on < c._valid_to OR c._valid_to IS NULL)
WHERE o.status <> 'cancelled'
