"""The work that every contender does: tables as plain data, and each day's input files."""

import csv
import random
from typing import NamedTuple

import duckdb


class Table(NamedTuple):
    fqn: str
    strategy: str
    columns: str
    """Those that are compared; the key comes first."""
    file: str = ""
    sql: str = ""


class Tree:
    name = "tree"
    tables = (
        Table("bronze.customers", "scd2", "customer_id name city", file="customers.csv"),
        Table("bronze.products", "scd1", "product_id category price", file="products.csv"),
        Table("bronze.orders", "scd1", "order_id customer_id product_id quantity day", file="orders.csv"),
        Table("bronze.visits", "append", "visit_id customer_id product_id", file="visits.csv"),
        *(
            Table(fqn, "replace", columns, sql=sql)
            for fqn, columns, sql in [
                (
                    "silver.customer",
                    "customer_id name city",
                    "SELECT customer_id, name, city FROM bronze.customers WHERE _is_current",
                ),
                (
                    "silver.lines",
                    "order_id customer_id product_id category day amount",
                    "SELECT order_id, customer_id, product_id, category, day, quantity * price AS amount "
                    "FROM bronze.orders JOIN bronze.products USING (product_id)",
                ),
                (
                    "silver.views",
                    "product_id views",
                    "SELECT product_id, count(*) AS views FROM bronze.visits GROUP BY product_id",
                ),
                (
                    "gold.by_day",
                    "day amount",
                    "SELECT day, sum(amount) AS amount FROM silver.lines GROUP BY day",
                ),
                (
                    "gold.by_category",
                    "category amount",
                    "SELECT category, sum(amount) AS amount FROM silver.lines GROUP BY category",
                ),
                (
                    "gold.by_customer",
                    "customer_id city amount",
                    "SELECT customer_id, city, sum(amount) AS amount "
                    "FROM silver.lines JOIN silver.customer USING (customer_id) GROUP BY customer_id, city",
                ),
                (
                    "gold.by_city",
                    "city amount",
                    "SELECT city, sum(amount) AS amount FROM gold.by_customer GROUP BY city",
                ),
                (
                    "gold.conversion",
                    "product_id views sold",
                    "SELECT product_id, views, count(order_id) AS sold "
                    "FROM silver.views LEFT JOIN silver.lines USING (product_id) GROUP BY product_id, views",
                ),
            ]
        ),
    )

    def write_day(self, folder, day):
        """On day 2 a tenth of the keys change, and a twentieth are new."""

        def rows(count, values):
            for key in range(count + (day - 1) * count // 20):
                yield key, *values(random.Random(key * 2 + (day == 2 and key % 10 == 0)).randrange)

        contents = [
            rows(1000, lambda draw: (f"name {draw(10**6)}", f"city {draw(30)}")),
            rows(200, lambda draw: (f"category {draw(8)}", 1 + draw(100))),
            rows(10_000, lambda draw: (draw(1000), draw(200), 1 + draw(5), f"2026-01-{1 + draw(28):02d}")),
            rows(5000, lambda draw: (draw(1000), draw(200))),
        ]
        for table, content in zip(self.tables, contents, strict=False):
            with open(folder / table.file, "w", newline="") as file:
                csv.writer(file).writerows([table.columns.split(), *content])


class Merge:
    """Changes of a tenth of the table's size: three quarters to keys all over it, and the rest new."""

    def __init__(self, strategy, rows=2_000_000):
        self.name, self._rows = strategy + ("" if rows == 2_000_000 else "x10"), rows
        self.tables = (
            Table("bronze.accounts", strategy, "id name city balance visits", file="accounts.parquet"),
        )

    def write_day(self, folder, day):
        key, count = (
            ("i", self._rows) if day == 1 else (f"if(i % 4 = 0, {self._rows} + i, i * 10)", self._rows // 10)
        )
        duckdb.execute(f"""
            COPY (
                SELECT {key} AS id, md5(i || '/{day}') AS name, 'city ' || (i % 500) AS city,
                    (i * 37 + {day}) % 100000 AS balance, i % 90 AS visits
                FROM range({count}) r(i)
            ) TO '{folder}/accounts.parquet'
        """)
