# Loads a PostgreSQL table by watermark into a history. To try it:
#
#   psql shop -f day1.sql && PG_PASSWORD=… pipetree run --var user=…
#   psql shop -f day2.sql && PG_PASSWORD=… pipetree run --var user=…
vars: {host: 127.0.0.1, port: 5432, database: shop, user: loader}

systems:
  crm:
    type: jdbc
    url: jdbc:postgresql://${host}:${port}/${database}
    user: ${user}
    password: {secret: pg-password}

bronze:
  tables:
    customers:
      source: {system: crm, object: public.customers, watermark: changed_at}
      strategy: scd2
      business_key: [id]
      merge: {sequence_by: [changed_at]}
