"""VBA expressions, evaluated apart from the product's reader so that each can catch the other.

Whatever cannot be evaluated is None.
"""

import math
import operator
import re

_TOKEN = re.compile(
    r'"(?:[^"]|"")*"|(?:\d+\.?\d*|\.\d+)(?:[ed][-+]?\d+)?|[^\W\d][\w.]*|<[>=]|>=|\S', re.IGNORECASE
)
_CONSTANTS = {
    "pi": math.pi, "clight": 299792458.0, "eps0": 8.8541878128e-12, "mu0": 4e-7 * math.pi,
    "mue0": 4e-7 * math.pi, "chargeelementary": 1.602176634e-19, "masselectron": 9.1093837015e-31,
    "massproton": 1.67262192369e-27, "constantboltzmann": 1.380649e-23,
    "true": True, "false": False,
}  # fmt: skip


def text(value):
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def _float(value):
    return -1.0 if value is True else float(value)


def _on_numbers(function):
    return lambda *values: function(*map(_float, values))


def _plus(left, right):
    is_text = isinstance(left, str) and isinstance(right, str)
    return left + right if is_text else _float(left) + _float(right)


_TRIGONOMETRY = {"sin": math.sin, "cos": math.cos, "tan": math.tan}
_INVERSES = {"asin": math.asin, "acos": math.acos, "atn": math.atan, "atn2": math.atan2}
_NUMERIC = {
    **_TRIGONOMETRY,
    **_INVERSES,
    **{f"{name}d": lambda x, f=f: f(math.radians(x)) for name, f in _TRIGONOMETRY.items()},
    **{f"{name}d": lambda *x, f=f: math.degrees(f(*x)) for name, f in _INVERSES.items()},
    "sqr": math.sqrt, "sqrt": math.sqrt, "exp": math.exp, "log": math.log, "log10": math.log10,
    "sinh": math.sinh, "cosh": math.cosh, "tanh": math.tanh, "abs": abs, "min": min, "max": max,
    "int": math.floor, "fix": math.trunc, "cint": round, "clng": round, "cdbl": float, "val": float,
    "asinh": math.asinh, "acosh": math.acosh, "csng": float,
    "sgn": lambda x: (x > 0) - (x < 0), "round": lambda x, digits=0: round(x, int(digits)),
}  # fmt: skip
_FUNCTIONS = {
    **{name: _on_numbers(function) for name, function in _NUMERIC.items()},
    "cstr": text, "str": text, "trim": str.strip, "split": str.split, "len": len,
    "array": lambda *items: list(items), "lbound": lambda _: 0, "ubound": lambda a: len(a) - 1,
    "iif": lambda condition, yes, no: yes if condition else no,
}  # fmt: skip
_OPERATORS = {
    "xor": (1, operator.xor), "or": (1.5, operator.or_), "and": (2, operator.and_),
    "=": (4, operator.eq), "<>": (4, operator.ne), "<": (4, operator.lt), ">": (4, operator.gt),
    "<=": (4, operator.le), ">=": (4, operator.ge),
    "&": (5, lambda left, right: text(left) + text(right)),
    "+": (6, _plus), "-": (6, _on_numbers(operator.sub)),
    "mod": (7, _on_numbers(lambda left, right: math.fmod(round(left), round(right)))),
    "\\": (8, _on_numbers(lambda left, right: math.trunc(round(left) / round(right)))),
    "*": (9, _on_numbers(operator.mul)), "/": (9, _on_numbers(operator.truediv)),
    "^": (11, _on_numbers(math.pow)),
}  # fmt: skip


def evaluate_list(source, look_up):
    """The values of comma-separated expressions. `look_up` takes a name in lower case."""
    try:
        return _Parser(source, look_up).sequence()
    except (IndexError, RecursionError):
        return [None]


def number(value, look_up):
    """As CST reads an argument or a parameter: a string is itself an expression."""
    if isinstance(value, str):
        value = (evaluate_list(value, look_up) or [None])[0]
    return _float(value) if isinstance(value, (int, float)) else None


def _apply(function, *values):
    try:
        return None if None in values else function(*values)
    except (ArithmeticError, LookupError, TypeError, ValueError):
        return None


class _Parser:
    def __init__(self, source, look_up):
        self._tokens = ["", *reversed(_TOKEN.findall(source))]
        self._look_up = look_up

    def _accept(self, token):
        return self._tokens[-1] == token and self._tokens.pop()

    def sequence(self):
        values = []
        while self._tokens[-1] not in ("", ")"):
            values.append(self._expression(0))
            if not self._accept(","):
                break
        return values

    def _expression(self, floor):
        left = self._operand()
        while (found := _OPERATORS.get(self._tokens[-1].lower())) and found[0] > floor:
            self._tokens.pop()
            left = _apply(found[1], left, self._expression(found[0]))
        return left

    def _operand(self):
        token = self._tokens.pop()
        if token in ("-", "+"):
            return _apply(_OPERATORS[token][1], 0.0, self._expression(10))
        if token.lower() == "not":
            return _apply(operator.not_, self._expression(3))
        if token == "(":
            value = self._expression(0)
            self._accept(")")
            return value
        if token.startswith('"'):
            return token[1:-1].replace('""', '"')
        if re.match(r"\.?\d", token):
            return float(token.lower().replace("d", "e"))
        return self._name(token.lower())

    def _name(self, name):
        value = self._look_up(name)
        arguments = []
        if self._accept("("):
            arguments = self.sequence()
            self._accept(")")
        if not arguments:
            return _CONSTANTS.get(name) if value is None else value
        if isinstance(value, (list, dict)):
            return _apply(lambda index: value[int(index)], *arguments)
        if name in ("evaluate", "eval", "restoredoubleparameter", "restoreparameter"):
            return _apply(lambda source: number(source, self._look_up), *arguments)
        return _apply(_FUNCTIONS[name], *arguments) if name in _FUNCTIONS else None
