"""Generated Spark SQL over the columns of `rows.py`. In a form, `<kind>` stands for an expression of that kind."""

import random
import re
from pathlib import Path

import yaml

FORMS = yaml.safe_load(Path(__file__).with_name("forms.yaml").read_text())
LEAVES, UNIONS = FORMS.pop("leaves"), FORMS.pop("unions")
GENERIC, OVER_ROWS = FORMS.pop("generic"), FORMS.pop("over_rows")
KINDS = list(LEAVES)
_HOLE = re.compile(r"<([a-z_]+)>")


def expression(draw, kind, depth):
    kind = draw.choice(UNIONS.get(kind, [kind]))
    if depth == 0:
        return str(draw.choice(LEAVES[kind]))
    is_generic = kind not in FORMS or draw.random() < 0.15
    return filled(draw, draw.choice(GENERIC if is_generic else FORMS[kind]), kind, depth)


def filled(draw, form, kind, depth):
    """`<same>` is of `kind`, and all `<any>` of a form are of one kind."""
    named = {"same": kind, "any": draw.choice([each for each in KINDS if each != "map"])}

    def inner(hole):
        text = expression(draw, named.get(hole[1], hole[1]), draw.choice([0, depth - 1]))
        return text if re.fullmatch(r"[\w.]+", text) else f"({text})"

    return _HOLE.sub(inner, form)


def generate(seed, count):
    """Distinct pairs of a table and an expression. Every form has its turn at the top."""
    draw, cases = random.Random(seed), {}
    tops = [(form, kind) for kind, forms in FORMS.items() for form in forms]
    tops += [(form, None) for form in [*GENERIC * 4, *OVER_ROWS]]
    while len(cases) < count:
        for form, kind in draw.sample(tops, len(tops)):
            table = draw.choice(["tame", "wild"])
            text = filled(draw, form, kind or draw.choice([*KINDS, "number"]), draw.choice([1, 1, 2, 3]))
            cases[table, text.replace("ROWS_OF", f"t.{table}")] = form
    return dict(list(cases.items())[:count])
