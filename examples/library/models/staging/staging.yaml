staging:
  tables:
    stg_members: {logic: stg_members.sql.j2, strategy: view}
    stg_loans:
      logic: stg_loans.sql.j2
      strategy: view
      columns:
        is_late: {description: It came back after more than `loan_days`. NULL while it is out.}
    stg_fees: {logic: stg_fees.sql.j2, strategy: view}
