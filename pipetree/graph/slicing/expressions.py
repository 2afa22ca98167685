"""Which expressions are a function of one row, and can be written out again with their meaning."""

from collections.abc import Callable, Collection, Iterator

from sqlglot import exp

from pipetree.graph.functions import AGGREGATES, GENERATORS, SCALARS

_ROW_WISE = (
    *(exp.Literal, exp.Null, exp.Boolean, exp.Paren, exp.Var, exp.Identifier, exp.Dot),
    *(exp.Cast, exp.DataType, exp.DataTypeParam, exp.Interval, exp.Case, exp.If),
    *(exp.Add, exp.Sub, exp.Mul, exp.Div, exp.IntDiv, exp.Mod, exp.Neg, exp.DPipe),
    *(
        exp.EQ,
        exp.NEQ,
        exp.NullSafeEQ,
        exp.GT,
        exp.GTE,
        exp.LT,
        exp.LTE,
        exp.Is,
        exp.In,
        exp.Between,
        exp.Like,
    ),
    *(exp.And, exp.Or, exp.Not, exp.Extract, exp.Substring, exp.Trim, exp.Floor, exp.Ceil),
)


def own_nodes(node: exp.Expr) -> Iterator[exp.Expr]:
    """Without what is inside a subquery."""
    return node.walk(prune=lambda each: isinstance(each, exp.Query))


def is_aggregate(node: exp.Expr) -> bool:
    return isinstance(node, exp.AggFunc) or (
        isinstance(node, exp.Anonymous) and node.name.lower() in AGGREGATES
    )


def aggregates(value: exp.Expr) -> bool:
    """Whether it makes its SELECT a grouping, as a window's own function does not."""

    def is_a_windows(call: exp.Expr) -> bool:
        while isinstance(call.parent, exp.Filter | exp.IgnoreNulls | exp.RespectNulls | exp.WithinGroup):
            call = call.parent
        return isinstance(call.parent, exp.Window) and call.arg_key == "this"

    return any(is_aggregate(node) and not is_a_windows(node) for node in own_nodes(value))


def is_generator(node: exp.Expr) -> bool:
    return isinstance(node, exp.Anonymous) and node.name.lower() in GENERATORS


def obstacle_in(value: exp.Expr) -> str | None:
    for node in value.walk(prune=lambda each: isinstance(each, exp.Column)):
        if isinstance(node, exp.Window):
            return f"the window {shown(node)}"
        if is_aggregate(node):
            return f"the aggregate {shown(node)}, which is not in GROUP BY"
        if isinstance(node, exp.Query):
            return "a subquery"
        is_scalar = isinstance(node, exp.Anonymous) and node.name.lower() in SCALARS
        if not (is_scalar or isinstance(node, (exp.Column, *_ROW_WISE))):
            return f"the expression {shown(value)}"
    return None


def written(value: exp.Expr) -> str:
    return value.sql("spark", comments=False)


def shown(value: exp.Expr) -> str:
    text = written(value)
    return text if len(text) <= 100 else f"{text[:100]}…"


def replaced(value: exp.Expr, by: Callable[[exp.Expr], exp.Expr | None]) -> exp.Expr:
    """A copy, in which each node for which `by` gives an expression is that expression."""

    def step(node: exp.Expr) -> exp.Expr:
        if (new := by(node)) is None:
            return node
        is_one_term = isinstance(new, exp.Var | exp.Anonymous | exp.Paren) or node.parent is None
        return new.copy() if is_one_term else exp.Paren(this=new.copy())

    return value.transform(step)


def bare(value: exp.Expr) -> exp.Expr:
    """Without parentheses, for comparing."""
    holder = exp.Tuple(expressions=[value.copy()])
    for node in reversed(list(holder.find_all(exp.Paren, bfs=False))):
        node.replace(node.this)
    return holder.expressions[0]  # type: ignore[no-any-return]


def follows_from(value: exp.Expr, keys: Collection[exp.Expr], is_field: Callable[[exp.Expr], object]) -> bool:
    """Whether rows that agree in `keys` agree in `value`. All are `bare`."""
    if value in keys:
        return True
    return not is_field(value) and all(
        follows_from(each, keys, is_field) for each in value.iter_expressions()
    )


def conjuncts(condition: exp.Expr | None) -> Iterator[exp.Expr]:
    pending = [condition] if condition else []
    while pending:
        if isinstance(node := pending.pop(), exp.And | exp.Paren | exp.Where):
            pending += node.iter_expressions()
        else:
            yield node
