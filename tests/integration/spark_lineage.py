"""Column lineage from Spark's analysed plan, in which every value has a number of its own."""

import re


def origins_in(plan, ctes):
    """For each column of the plan, the columns of views that it is computed from."""
    kind, output = plan.nodeName(), _numbers(plan.output())
    if kind == "View":
        table = plan.desc().identifier().table()
        return [{f"{table}.{name}"} for name in re.findall(r"(\w+)#\d+", plan.output().toString())]
    if kind == "CTERelationRef":
        return ctes[plan.cteId()]
    children = _items(plan.children())
    if kind == "WithCTE":
        for definition in children[:-1]:
            ctes = ctes | {definition.id(): origins_in(definition, ctes)}
        return origins_in(children[-1], ctes)
    below = [origins_in(child, ctes) for child in children]
    if kind == "Union":
        return [set().union(*column) for column in zip(*below, strict=True)]
    known = {
        number: origins
        for child, columns in zip(children, below, strict=True)
        for number, origins in zip(_numbers(child.output()), columns, strict=True)
    }

    def of(expression):
        if "subquery" not in expression.toString():
            return set().union(*(known[number] for number in _numbers(expression.references())))
        if expression.nodeName() == "ScalarSubquery":
            return origins_in(expression.plan(), ctes)[0]
        return set().union(*map(of, _items(expression.children())))

    if kind == "Expand":
        rows = [_items(row) for row in _items(plan.projections())]
        return [
            known[number] if number in known else set().union(*(of(row[at]) for row in rows))
            for at, number in enumerate(output)
        ]
    lists = {"Project": "projectList", "Aggregate": "aggregateExpressions", "Window": "windowExpressions"}
    if kind in lists and not known.keys() >= set(output):
        computed = getattr(plan, lists[kind])()
        for at, number in enumerate(output[-computed.size() :]):
            known[number] = known[number] if number in known else of(computed.apply(at))
    return [known[number] for number in output]


def _numbers(attributes):
    return re.findall(r"#(\d+)L?(?:\n|$)", attributes.toSeq().mkString("\n"))


def _items(sequence):
    return [sequence.apply(at) for at in range(sequence.size())]
