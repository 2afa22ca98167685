# A small shop. Each night's files arrive in landing/; demo.py puts a day's there and runs this.
defaults: {skip_unchanged: true}

systems:
  crm: {type: csv, path: landing/customers.csv}
  catalogue: {type: json, path: landing/products.json}
  till: {type: csv, path: landing/orders.csv}
  web: {type: json, path: landing/visits.json}

bronze:
  tables:
    customers:
      source: {system: crm, object: customers}
      strategy: scd2
      business_key: [customer_id]
      merge: {sequence_by: [changed_on], any_order: true} # each version is dated by its source
      surrogate_key: customer_key
      tags: [daily]
    products:
      source: {system: catalogue, object: products}
      strategy: scd1
      business_key: [sku]
    orders:
      source: {system: till, object: orders}
      strategy: scd1
      business_key: [order_id]
      merge: {sequence_by: [revision]}
      tags: [daily]
    visits:
      source: {system: web, object: visits}
      strategy: append
      tags: [daily, web]

silver:
  tables:
    customers:
      logic: logic/customers.sql
      strategy: scd1
      business_key: [customer_id]
    order_lines:
      logic: logic/order_lines.sql
      strategy: replace
      incremental: {by: [ordered_on]}
    product_views:
      logic: logic/product_views.py
      strategy: replace
      deterministic: true
      tags: [web]

gold:
  tables:
    sales_by_city:
      logic: logic/sales_by_city.sql
      strategy: replace
    daily_sales:
      logic: logic/daily_sales.sql
      strategy: scd1
      business_key: [ordered_on]
    conversion:
      logic: logic/conversion.py
      strategy: replace
      depends_on: [silver.order_lines, silver.product_views]
      tags: [web]
