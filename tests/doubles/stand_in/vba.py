"""Just enough VBA to learn which calls a history block makes. Other statements are passed over."""

import re

from stand_in.expressions import evaluate_list, number

_PIECE = re.compile(r"""((?:"[^"\n]*"|[^"':\n])*)(?:'.*|[:\n]|"|$)""")
_OPENS = {"for": r"for\s", "if": r"if\s.*\sthen$"}
_CLOSES = {"for": r"next\b", "if": r"end\s*if$"}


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
        self._run([piece.strip() for piece in _PIECE.findall(joined) if piece.strip()])

    def _value(self, source):
        return (evaluate_list(source, self.look_up) or [None])[0]

    def _run(self, lines):
        index = 0
        while index < len(lines):
            line = lines[index]
            kind = line[0] != "." and next((k for k in _OPENS if _match(_OPENS[k], line)), None)
            if kind:
                branches, index = _branches(lines, index, kind)
                (self._loop if kind == "for" else self._choose)(branches)
            else:
                self._statement(line)
            index += 1

    def _loop(self, branches):
        head, *body = branches[0]
        values = [None]
        if counted := _match(r"for\s+(\w+)\s*=(.*)\sto\s(.*?)(?:\sstep\s(.*))?$", head):
            first, last, step = (number(part or "1", self.look_up) for part in counted.groups()[1:])
            if step and None not in (first, last):
                values = [first + step * n for n in range(int((last - first) // step) + 1)]
        elif each := _match(r"for\s+each\s+\w+\s+in\s(.*)", head):
            values = self._value(each[1]) or [None]
        for value in values:
            self._variables[_match(r"for\s+(?:each\s+)?(\w*)", head)[1].lower()] = value
            self._run(body)

    def _choose(self, branches):
        for head, *body in branches:
            condition = _match(r"(?:else)?if\s(.*)\sthen$", head)
            if not condition or self._value(condition[1]):
                self._run(body)
                return

    def _statement(self, line):
        if line[0] == ".":
            self._call("".join(self._subjects[-1:]) + line)
        elif found := _match(r"with\s+(\w+)", line):
            self._subjects.append(found[1])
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
    """The lines of a For or an If, split at each Else, and the index of the line that ends it."""
    branches, depth = [[lines[start]]], 0
    for index in range(start + 1, len(lines)):
        line = lines[index]
        depth += bool(_match(_OPENS[kind], line)) - bool(_match(_CLOSES[kind], line))
        if depth < 0:
            return branches, index
        if kind == "if" and depth == 0 and _match(r"else(if\s|$)", line):
            branches.append([])
        branches[-1].append(line)
    return branches, len(lines)
