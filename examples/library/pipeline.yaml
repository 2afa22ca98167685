# A lending library, laid out as a dbt project would be. docs/from-dbt.md goes through it.
include: ["seeds/*.yaml", "models/**/*.yaml"]
engine: {timezone: UTC}
defaults: {strategy: replace}
vars: {loan_days: 14}
