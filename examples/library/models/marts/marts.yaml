marts:
  tables:
    fct_loans:
      logic: fct_loans.sql.j2
      incremental: {by: [member_id]}
      description: One row for each loan, with its fees by kind.
      columns:
        loan_id: {description: The desk's own number.}
        fees: {description: "All fees of the loan, in euros."}
      checks:
        - unique: loan_id
        - not_null: member_id
    dim_members:
      logic: dim_members.sql.j2
      description: One row for each member, with or without loans.
      columns:
        fees: {description: "What the member has been charged, in euros."}

unit_tests:
  a_member_without_loans_owes_nothing:
    table: dim_members
    runs:
      - given:
          stg_members: [{member_id: 7, name: Kim}]
          fct_loans: [{member_id: 1, is_late: true, fees: 2.50, taken_on: 2026-01-01}]
        expect: [{member_id: 7, loans: 0, fees: 0}]
