"""Reading a formula. Python's parser gives its shape, and only the forms that are named here get any further."""

import ast
import difflib
import math
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from bokgi.domain.errors import BadInput, Sentence, sentence
from bokgi.domain.formulas.fields import FIELDS, GROUPS, MARKETS
from bokgi.domain.formulas.functions import ACROSS_STOCKS, FUNCTIONS, OVER_TIME, TAKES_TWO
from bokgi.domain.formulas.tree import Formula, Kind, lookback_of

MAX_LENGTH = 2_000
MAX_DEPTH = 40
MAX_WINDOW = 750
MAX_LOOKBACK = 1_250
OPERATORS: dict[type[ast.AST], str] = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**"}
OPERATORS |= {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}
# Each is as long in UTF-8 as what it stands for, so the parser's positions still fit what was typed.
EXPONENTS = {"만": "e04", "억": "e08", "조": "e12"}
TEXT_OR_UNIT = re.compile(r"""'[^']*'|"[^"]*"|(?<=\d)([만억조])""")


@lru_cache(maxsize=256)
def parse_formula(text: str, kind: Kind | None = "number") -> Formula:
    """Returns the formula in the text. A condition counts as the number 0 or 1, and None allows any kind.

    Raises BadInput, pointing at the spot, if it is wrong or is not of this kind.
    """
    if len(text) > MAX_LENGTH:
        raise BadInput("error.formula_too_long", length=len(text), limit=MAX_LENGTH)
    parser = _Parser(re.sub(r"\s", " ", text).strip())
    formula = parser.read(parser.tree(), kind)
    if (bars := lookback_of([formula]).bars) > MAX_LOOKBACK:
        raise BadInput("error.formula_reads_too_much", bars=bars, limit=MAX_LOOKBACK)
    return formula


def near_names(name: str, choices: Iterable[str]) -> Sentence | str:
    """Returns a sentence, beginning with a space, with the names that are like this one. Empty if there are none."""
    names = list(choices)
    alike = [*difflib.get_close_matches(name.lower(), names), *(other for other in names if name.lower() in other)]
    return sentence("error.formula_near", names=", ".join(list(dict.fromkeys(alike))[:4])) if alike else ""


def _constant(value: float) -> Formula:
    return Formula("constant", "number", value=value)


class _Parser:
    """Turns the syntax tree of one line into a formula."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.depth = 0

    def tree(self) -> ast.expr:
        """Returns the line's syntax tree, with amounts such as 5억 as numbers."""
        source = TEXT_OR_UNIT.sub(lambda match: EXPONENTS.get(match[1], match[0]), self.text)
        try:
            return ast.parse(source, mode="eval").body
        except SyntaxError as error:
            offset = len(source[: (error.offset or len(source) + 1) - 1].encode())
            raise self._error_at(offset, sentence("error.formula_syntax")) from None
        except (ValueError, RecursionError, MemoryError):
            raise self._error_at(0, sentence("error.formula_syntax")) from None

    def _error_at(self, offset: int, problem: Sentence) -> BadInput:
        """Returns the error for a problem, with a mark under this byte of the formula."""
        before = self.text.encode(errors="replace")[:offset].decode(errors="ignore")
        width = sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in before)
        return BadInput("error.formula_wrong", problem=problem, formula=self.text, mark=" " * width + "^")

    def _error(self, node: ast.expr, key: str, **values: object) -> BadInput:
        return self._error_at(node.col_offset, sentence(key, **values))

    def read(self, node: ast.expr, kind: Kind | None = "number") -> Formula:
        """Returns the node's formula, which has to be of this kind."""
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise self._error(node, "error.formula_too_deep", limit=MAX_DEPTH)
        formula = self._convert(node)
        self.depth -= 1
        if kind not in (None, formula.kind) and (formula.kind, kind) != ("condition", "number"):
            raise self._error(node, f"error.formula_needs_{kind}")
        return formula

    def _convert(self, node: ast.expr) -> Formula:
        """Returns the formula of any node that the language has."""
        match node:
            case ast.Constant(bool() | None):
                raise self._error(node, "error.formula_form")
            case ast.Constant(int() | float() as number) if abs(number) < 1e300:
                return _constant(float(number))
            case ast.Constant(str() as text):
                return Formula("constant", "text", value=text)
            case ast.Name(name):
                return self._field(node, name)
            case ast.UnaryOp(ast.Not(), operand):
                return Formula("not", "condition", (self.read(operand, "condition"),))
            case ast.UnaryOp(ast.UAdd(), operand):
                return self.read(operand)
            case ast.UnaryOp(ast.USub(), operand):
                inner = self.read(operand)
                if isinstance(inner.value, float):
                    return _constant(-inner.value)
                return Formula("*", "number", (_constant(-1.0), inner))
            case ast.BinOp(left, operator, right) if type(operator) in OPERATORS:
                return Formula(OPERATORS[type(operator)], "number", (self.read(left), self.read(right)))
            case ast.BoolOp(operator, operands):
                conditions = [self.read(operand, "condition") for operand in operands]
                return _joined("and" if isinstance(operator, ast.And) else "or", conditions)
            case ast.Compare(left, operators, others):
                pairs = zip([left, *others], operators, others, strict=False)
                return _joined("and", [self._comparison(*pair) for pair in pairs])
            case ast.IfExp(test, then, otherwise):
                return Formula("if", "number", (self.read(test, "condition"), self.read(then), self.read(otherwise)))
            case ast.Call(ast.Name(name)):
                return self._call(node, name)
            case ast.Tuple([_, second, *_]):
                raise self._error(second, "error.formula_comma")
            case ast.Attribute() | ast.Call(ast.Attribute()):
                raise self._error(node, "error.formula_attribute")
        raise self._error(node, "error.formula_form")

    def _field(self, node: ast.expr, name: str) -> Formula:
        """Returns the field of this name."""
        if name not in FIELDS:
            key = "error.formula_not_called" if name in FUNCTIONS else "error.formula_field"
            raise self._error(node, key, name=name, near=near_names(name, FIELDS))
        return Formula("field", "text" if FIELDS[name].is_text else "number", value=name, text=name)

    def _comparison(self, left: ast.expr, operator: ast.cmpop, right: ast.expr) -> Formula:
        """Returns one comparison. Text is only equal or not, and `in` is equality with any of a list."""
        if isinstance(operator, ast.In | ast.NotIn):
            if not isinstance(right, ast.Tuple | ast.List) or not right.elts:
                raise self._error(right, "error.formula_list")
            found = _joined("or", [self._comparison(left, ast.Eq(), item) for item in right.elts])
            return found if isinstance(operator, ast.In) else Formula("not", "condition", (found,))
        if type(operator) not in OPERATORS:
            raise self._error(left, "error.formula_form")
        first = self.read(left, None if isinstance(operator, ast.Eq | ast.NotEq) else "number")
        second = self.read(right, "text" if first.kind == "text" else "number")
        for field, other, spot in ((first, second, right), (second, first, left)):
            is_market = (field.operation, field.value) == ("field", "market")
            if is_market and other.operation == "constant" and other.value not in MARKETS:
                raise self._error(spot, "error.formula_market", choices=", ".join(MARKETS))
        return Formula(OPERATORS[type(operator)], "condition", (first, second))

    def _call(self, node: ast.Call, name: str) -> Formula:
        """Returns the call of a function."""
        if name not in FUNCTIONS:
            raise self._error(node, "error.formula_function", name=name, near=near_names(name, FUNCTIONS))
        given = node.args
        if name in OVER_TIME:
            function = OVER_TIME[name]
            least = function.inputs + 1
            most = least + function.takes_fewest
        elif name in ACROSS_STOCKS:
            least, most = 1, 2
        else:
            least = most = 2 if name in TAKES_TWO else 1
        if node.keywords or not least <= len(given) <= most:
            raise self._error(node, "error.formula_arguments", usage=usage_of(name))
        if name in OVER_TIME:
            return self._over_time(node, name)
        if name == "missing":
            return Formula(name, "condition", (self.read(given[0], None),))
        if name in ACROSS_STOCKS and len(given) == 2:
            if not (isinstance(given[1], ast.Name) and given[1].id in GROUPS):
                raise self._error(given[1], "error.formula_group", choices=", ".join(GROUPS))
            return Formula(name, "number", (self.read(given[0]), self.read(given[1], "text")))
        return Formula(name, "number", tuple(map(self.read, given)))

    def _over_time(self, node: ast.Call, name: str) -> Formula:
        """Returns the call of a function over time, with its window and the fewest bars that it takes."""
        function = OVER_TIME[name]
        given = node.args
        window = self._bars(given[function.inputs], function.smallest, MAX_WINDOW)
        fewest = self._bars(given[-1], function.smallest, window)
        inputs = tuple(map(self.read, given[: function.inputs]))

        def call(name: str) -> Formula:
            text = f"{name}({', '.join(map(ast.unparse, given))})"
            return Formula(name, "number", inputs, window=window, fewest=fewest, text=text)

        if name == "change" and inputs[0].scale.logs:
            # Restating shifts a logarithm, so it can only be divided by once it is back in the day's units.
            return Formula("/", "number", (call("delta"), Formula("abs", "number", (call("lag"),))))
        return call(name)

    def _bars(self, node: ast.expr, least: int, most: int) -> int:
        """Returns a number of bars, which has to be written out as a whole number in this range."""
        count = self.read(node).value
        if isinstance(count, float) and count < 0:
            raise self._error(node, "error.formula_future")
        if not isinstance(count, float) or count != math.floor(count) or not least <= count <= most:
            raise self._error(node, "error.formula_window", least=least, most=most)
        return int(count)


def _joined(operation: str, conditions: list[Formula]) -> Formula:
    """Returns the conditions joined by `and` or `or`: by halves, so that a long list does not nest deeply."""
    if len(conditions) == 1:
        return conditions[0]
    half = len(conditions) // 2
    return Formula(
        operation, "condition", (_joined(operation, conditions[:half]), _joined(operation, conditions[half:]))
    )


def usage_of(name: str) -> str:
    """Returns how a function is called, such as `corr(x, y, n)`."""
    if function := OVER_TIME.get(name):
        return f"{name}({'x, y' if function.inputs == 2 else 'x'}, n{'[, fewest]' if function.takes_fewest else ''})"
    if name in ACROSS_STOCKS:
        return f"{name}(x[, group])"
    return f"{name}(x, y)" if name in TAKES_TWO else f"{name}(x)"
