SELECT o.order_id, o.customer_id, o.sku, o.ordered_on, o.quantity,
       CAST(o.quantity * p.price AS decimal(12, 2)) AS amount
FROM bronze.orders AS o
JOIN bronze.products AS p ON p.sku = o.sku
WHERE o.status <> 'cancelled'
