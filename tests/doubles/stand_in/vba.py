"""Just enough VBA to learn which calls a history block makes. Other statements are passed over."""

import re
from contextlib import suppress

from stand_in.expressions import evaluate_list, number

_PIECE = re.compile(r"""((?:"[^"\n]*"|[^"':\n])*)(?:'.*|[:\n]|"|$)""")
_OPENS = {"for": r"for\s", "if": r"if\s.*\sthen$", "do": r"(do|while)\b", "select": r"select\s"}
_DIVIDES = {"if": r"else(if\s|$)", "select": r"case\s"}
_CLOSES = {"for": r"next\b", "if": r"end\s*if$", "do": r"(loop|wend)\b", "select": r"end\s*select"}
_MAX_ROUNDS = 10_000


class _Exit(Exception):
    """Leaves the innermost loop."""


def _match(pattern, line):
    return re.match(pattern, line, re.IGNORECASE)


class Interpreter:
    """Reports each call as `on_call("brick.xrange", ["-a/2", "a/2"])`."""

    def __init__(self, parameter_value, on_call):
        self._parameter_value, self._on_call = parameter_value, on_call
        self._variables, self._subjects = {}, []

    def look_up(self, name):
        return self._variables[name] if name in self._variables else self._parameter_value(name)

    def run(self, code):
        joined = re.sub(r"\s_[ \t]*\r?\n", " ", code)
        with suppress(_Exit):
            self._run([piece.strip() for piece in _PIECE.findall(joined) if piece.strip()])

    def _value(self, source):
        return (evaluate_list(source, self.look_up) or [None])[0]

    def _run(self, lines):
        index = 0
        while index < len(lines):
            line = lines[index]
            kind = line[0] != "." and next((k for k in _OPENS if _match(_OPENS[k], line)), None)
            if kind in _DIVIDES:
                branches, index = _branches(lines, index, kind)
                (self._choose if kind == "if" else self._select)(branches)
            elif kind:
                (loop,), index = _branches(lines, index, kind)
                with suppress(_Exit):
                    (self._loop if kind == "for" else self._repeat)(*loop, *lines[index:][:1])
            else:
                self._statement(line)
            index += 1

    def _loop(self, head, *rest):
        values = [None]
        if counted := _match(r"for\s+(\w+)\s*=(.*)\sto\s(.*?)(?:\sstep\s(.*))?$", head):
            first, last, step = (number(part or "1", self.look_up) for part in counted.groups()[1:])
            if step and None not in (first, last):
                values = [first + step * n for n in range(int((last - first) // step) + 1)]
        elif each := _match(r"for\s+each\s+\w+\s+in\s(.*)", head):
            values = self._value(each[1]) or [None]
        for value in values:
            self._variables[_match(r"for\s+(?:each\s+)?(\w*)", head)[1].lower()] = value
            self._run(rest[:-1])

    def _choose(self, branches):
        for head, *body in branches:
            condition = _match(r"(?:else)?if\s(.*)\sthen$", head)
            if not condition or self._value(condition[1]):
                self._run(body)
                return

    def _repeat(self, head, *rest):
        def goes_on(line):
            test = _match(r"(?:do\s+|loop\s+)?(while|until)\s(.*)", line)
            return not test or self._value(test[2]) == (test[1].lower() == "while")

        for _ in range(_MAX_ROUNDS):
            if not goes_on(head):
                return
            self._run(rest[:-1])
            if not goes_on(rest[-1]):
                return

    def _select(self, branches):
        (head, *_), *cases = branches
        subject = self._value(_match(r"select\s+\w+(.*)", head)[1])
        for case, *body in cases:
            if _match(r"case\s+else", case) or subject in evaluate_list(case[4:], self.look_up):
                self._run(body)
                return

    def _statement(self, line):
        if line[0] == ".":
            self._call("".join(self._subjects[-1:]) + line)
        elif found := _match(r"with\s+(\w+)", line):
            self._subjects.append(found[1])
        elif _match(r"exit\s", line):
            raise _Exit
        elif _match(r"end\s+with", line):
            del self._subjects[-1:]
        elif found := _match(r"if\s(.*?)\sthen\s+(.*?)(?:\selse\s+(.*))?$", line):
            self._run([chosen for chosen in [found[2 if self._value(found[1]) else 3]] if chosen])
        elif found := _match(r"(?:const\s+)?(\w+)(?:\s+as\s+\w+)?\s*=(.*)", line):
            self._variables[found[1].lower()] = self._value(found[2])
        elif found := _match(r"(\w+)\(([^=]*)\)\s*=(.*)", line):
            if isinstance(array := self._variables.setdefault(found[1].lower(), {}), dict):
                array[self._value(found[2])] = self._value(found[3])
        else:
            self._call(line)

    def _call(self, line):
        if found := _match(r"(?:call\s+)?([\w.]+)\s*(?:\((.*)\)$|(.*))", line):
            self._on_call(found[1].lower(), evaluate_list(found[2] or found[3] or "", self.look_up))


def _branches(lines, start, kind):
    """A construct's lines, split at each Else or Case, and the index of the line that ends it."""
    branches, depth = [[lines[start]]], 0
    for index in range(start + 1, len(lines)):
        line = lines[index]
        depth += bool(_match(_OPENS[kind], line)) - bool(_match(_CLOSES[kind], line))
        if depth < 0:
            return branches, index
        if kind in _DIVIDES and depth == 0 and _match(_DIVIDES[kind], line):
            branches.append([])
        branches[-1].append(line)
    return branches, len(lines)
