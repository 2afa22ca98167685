"""Generated queries over two facts and a dimension. Each relation has the columns h, d, k, c and v.

`h` is the history that a row belongs to. Every join, group and window keeps it, so histories never meet.
"""

COLUMNS = ("h", "d", "k", "c", "v")
SLICINGS = (["d"], ["d"], ["d"], ["c"], ["k"], ["d", "c"])
_DAYS = ("day", "day", "to_date(ts)", "CAST(ts AS date)", "date_add(day, pid % 2)", "trunc(day, 'week')")
_FILTERS = ("v > 3", "k <> 2", "c IS NOT NULL", "v < 8 OR c = 'a'", "d IS NULL OR day(d) % 3 > 0")
_JOINS = ("JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN", "LEFT SEMI JOIN", "LEFT ANTI JOIN")
_DIMENSIONS = (
    "x.products",
    "x.products",
    "(SELECT * FROM x.products WHERE price > 2)",
    "(SELECT h, pid, min(cat) AS cat, sum(price) AS price FROM x.products GROUP BY h, pid)",
    "(SELECT h, pid % 3 AS pid, cat, price FROM x.products)",
    "(SELECT * FROM (SELECT *, rank() OVER (PARTITION BY h, pid ORDER BY price) AS n FROM x.products) q WHERE n = 1)",
    "(SELECT h, pid, cat, max(price) OVER (PARTITION BY h, cat) AS price FROM x.products)",
)


def generate(draw):
    """A query, and the columns to slice it by."""
    return _relation(draw, draw.choice((1, 2, 2, 3))), ["h", *draw.choice(SLICINGS)]


def _relation(draw, depth):
    if not depth:
        if draw.random() < 0.25:
            return "SELECT h, day AS d, id % 4 AS k, CAST(NULL AS string) AS c, qty AS v FROM x.returns"
        tag = draw.choice(
            ("tag", "tag", "coalesce(tag, 'none')", "m['k']", "CASE WHEN amount > 5 THEN tag END")
        )
        return f"SELECT h, {draw.choice(_DAYS)} AS d, pid AS k, {tag} AS c, amount AS v FROM x.events"
    step = draw.choice(
        (_filter, _dimension, _dimension, _comma, _fact, _group, _window, _union, _cte, _other)
    )
    return step(draw, lambda: _relation(draw, draw.randrange(depth) if draw.random() < 0.3 else depth - 1))


def _money(value):
    return f"CAST({value} AS decimal(14, 2))"


def _keys(draw):
    return ["h", *(name for name in "dkc" if draw.random() < (0.85 if name == "d" else 0.5))]


def _filter(draw, below):
    return f"SELECT * FROM ({below()}) t WHERE {draw.choice(_FILTERS)}"


def _dimension(draw, below):
    join, more = draw.choice(_JOINS), draw.choice(("", "", " AND t.v > p.price", " AND p.cat <> 'a'"))
    joined = f"({below()}) t {join} {draw.choice(_DIMENSIONS)} p ON t.h = p.h AND t.k = p.pid{more}"
    if "SEMI" in join or "ANTI" in join:
        return f"SELECT t.* FROM {joined}"
    history = {"RIGHT JOIN": "p.h", "FULL JOIN": "coalesce(t.h, p.h)"}.get(join, "t.h")
    key, text = (
        draw.choice(("k", "pid")),
        draw.choice(("c", "cat", "coalesce(cat, 'unknown')", "concat(c, cat)")),
    )
    return f"SELECT {history} AS h, d, {key} AS k, {text} AS c, {_money('v + price')} AS v FROM {joined}"


def _comma(draw, below):
    return (
        f"SELECT t.h, d, k, {draw.choice(('p.cat', 'q.cat', 'c'))} AS c, {_money('v + p.price + q.price')} AS v "
        f"FROM ({below()}) t, x.products p, x.products q "
        "WHERE t.h = p.h AND p.pid = k AND q.h = p.h AND q.pid = p.pid % 2"
    )


def _fact(draw, below):
    on, join = draw.choice((["h", "d"], ["h", "d", "k"], ["h", "k"])), draw.choice(_JOINS[:5])
    values = [name if name in on else f"{draw.choice('ab')}.{name} AS {name}" for name in "hdkc"]
    total = _money("coalesce(a.v, 0) + coalesce(b.v, 1)")
    return f"SELECT {', '.join(values)}, {total} AS v FROM ({below()}) a {join} ({below()}) b USING ({', '.join(on)})"


def _group(draw, below):
    keys = _keys(draw)
    values = [name if name in keys else f"max({name}) AS {name}" for name in "hdkc"]
    having = draw.choice(("", "", " HAVING count(*) > 1"))
    return f"SELECT {', '.join(values)}, {_money('sum(v)')} AS v FROM ({below()}) t GROUP BY {', '.join(keys)}{having}"


def _window(draw, below):
    keys = ", ".join(_keys(draw))
    if draw.random() < 0.5:
        return f"SELECT h, d, k, c, {_money(f'sum(v) OVER (PARTITION BY {keys})')} AS v FROM ({below()}) t"
    ranked = f"SELECT *, rank() OVER (PARTITION BY {keys} ORDER BY v DESC) AS n FROM ({below()}) t"
    return f"SELECT h, d, k, c, v FROM ({ranked}) t WHERE n <= 2"


def _union(draw, below):
    operator = draw.choice(("UNION ALL", "UNION ALL", "UNION ALL", "UNION", "EXCEPT"))
    return f"SELECT * FROM ({below()}) a {operator} SELECT * FROM ({below()}) b"


def _cte(draw, below):
    name = f"w{draw.randrange(3)}"
    return (
        f"WITH {name}(a, k, d, e, f) AS ({below()}) SELECT a AS h, k AS d, d AS k, e AS c, f AS v FROM {name}"
    )


def _other(draw, below):
    return draw.choice(
        (
            "SELECT DISTINCT * FROM ({}) t",
            "SELECT * FROM ({}) t ORDER BY v",
            "SELECT * FROM ({}) t WHERE EXISTS (SELECT 1 FROM x.products p WHERE p.h = t.h AND p.pid = t.k)",
            "SELECT * FROM ({}) t WHERE NOT EXISTS (SELECT 1 FROM x.returns r WHERE r.h = t.h AND r.qty = t.v)",
            "SELECT h, d, k + n AS k, c, v FROM ({}) t LATERAL VIEW explode(array(0, 1)) e AS n",
        )
    ).format(below())
