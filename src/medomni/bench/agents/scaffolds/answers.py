"""Reads an agent's answer, which is untrusted text: in any ordinary form that has one meaning."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import pairwise
from typing import Any

from medomni.bench.sandbox.base import MAX_SUBMISSION_BYTES, InvalidAnswer, NoAnswer
from medomni.core.contracts.built_task import Target
from medomni.core.targets import kind_of

Statement = tuple[str, str]  # A target's name and its value, as they were written.

_NAME_FIELDS = ("target", "name")
_VALUE_FIELDS = ("prediction", "probability", "prob", "answer", "risk", "value")
_LONGEST_LINE = 2000
_DIGITS = r"[0-9]{1,100}"
# A comma before three digits can part thousands or decimals, unless a zero stands before it.
_NUMBER = rf"0,{_DIGITS}|{_DIGITS},[0-9]{{1,2}}|{_DIGITS}\.{_DIGITS}|{_DIGITS}\.?|\.{_DIGITS}"
_VALUE = re.compile(
    rf"(?:~|≈|about |approximately |around |roughly )? ?(?P<number>[-+]?(?:{_NUMBER})(?:e[-+]?[0-9]{{1,3}})?)"
    r" ?(?P<unit>[^(]*?)(?: ?\((?P<remark>[^()]*)\))?\.?",
    re.IGNORECASE,
)
_MARKUP = re.compile(
    r"(?:<\|\w+\|>|</?\w+>|\\(?:boxed|text\w*|math\w+|approx)|\\(?![a-zA-Z])[()\[\]]?"
    r"|[*`\"'“”${}]|(?<!\w)_+|_+(?!\w))+"
)
_LIST_MARK = re.compile(r"^(?:[-+•>#|]+ ?|[0-9]{1,2}[.)] )+(?![0-9.])| ?\|$")
_ANSWER_WORDS = r"answers?|predictions?|predicted|predict|estimated?|probability|risk|chance|likelihood"
_CORRECTING = r"correction|corrected|revised|updated"
_LEAD_IN = re.compile(
    rf"(?:(?:{_ANSWER_WORDS}|{_CORRECTING}|final|my|the|a|i|is|are|of|for|so|thus|target|p|this|patients?"
    r"|put|overall|in.hospital)\b[ :(]*)*",
    re.IGNORECASE,
)
_ANNOUNCEMENT = re.compile(r"\b(final|answers?)\b", re.IGNORECASE)
_SECOND_THOUGHT = re.compile(
    rf"\b({_CORRECTING}|revise|make (it|that)|on reflection|on second thoughts?|wait)\b.*[0-9] ?%?\.?$",
    re.IGNORECASE,
)
_REFERENCE = re.compile(
    r"\b((base(line)?|background|population|prior|previous)( rate| risk)?( of)?|prevalence of) $",
    re.IGNORECASE,
)
_WITHHELD = r"(?:unknown|n/a|nan?|null|none)\.?$"
_CONFIDENCE_INTERVAL = re.compile(r"([0-9]+ ?% )?(CI|range)\b[-\u2013:,.%0-9 to]*", re.IGNORECASE)
# Full-width forms become ASCII, and marks of no width are dropped.
_AS_ASCII = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | dict.fromkeys((0x200B, 0x2060, 0xFEFF))
_QUALIFIERS = "about|approximately|around|roughly|between|under|over|(?:less|more) than|at least|at most"
_HEDGE = re.compile(
    r"\b(if|unless|otherwise|either|or|not|no|cannot|cant|wont|example|e\.g|would|baseline|average|draft)\b",
    re.IGNORECASE,
)


def read_submission(data: bytes, targets: Sequence[Target]) -> dict[str, float]:
    """A number for each target from predictions.csv, which must hold nothing but answers."""
    if len(data) > MAX_SUBMISSION_BYTES:
        raise InvalidAnswer(f"predictions.csv is over {MAX_SUBMISSION_BYTES:,} bytes.")
    text = re.sub(r"(?m)^```\w*\r?$", "", data.decode("utf-8-sig", errors="replace")).strip()
    if text.startswith(("{", "[")):
        statements = [one for _, _, found in _json_answers(text, targets) for one in found]
    else:
        statements = list(_table(text, targets))
    return _complete(_agreed(statements, targets), targets)


def read_reply(text: str, targets: Sequence[Target]) -> dict[str, float]:
    """A number for each target from a model's final text. A later answer replaces an earlier one."""
    if len(text) > MAX_SUBMISSION_BYTES:
        text = text[-MAX_SUBMISSION_BYTES:].partition("\n")[2]
    latest: dict[Target | None, list[Statement]] = {}
    for passage in _passages(text.translate(_AS_ASCII).replace("\r\n", "\n"), targets):
        stated: dict[Target | None, list[Statement]] = {}
        for statement in dict.fromkeys(passage):
            stated.setdefault(_named(statement[0], targets), []).append(statement)
        latest |= stated
    return _complete(_agreed([one for found in latest.values() for one in found], targets), targets)


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", name.strip().lower())


def _named(written: str, targets: Sequence[Target]) -> Target | None:
    found = [target for target in targets if target.name == written]
    found = found or [target for target in targets if _plain(target.name) == _plain(written)]
    return found[0] if len(found) == 1 else None


def _number(written: str, target: Target) -> float | None:
    """None unless the text is one number on the target's scale."""
    if len(written) > 200 or not (value := _VALUE.fullmatch(written.replace("\u2212", "-"))):
        return None
    number, unit = Decimal(value["number"].replace(",", ".")), value["unit"].strip()
    is_percent = unit.lower() in ("%", "percent", "per cent")
    if kind_of(target).predicts_risk:
        if is_percent:
            number /= 100
        elif unit.lower() not in ("", "probability"):
            return None
    elif unit:
        # Only the unit that was asked for: with any other, the number is on another scale.
        asked = "%|percent|per cent" if is_percent else re.escape(unit)
        if target.classes or not re.search(rf"(\bin |\()({asked})(?![\w/])", target.question):
            return None
    remark = value["remark"] or ""
    if _CONFIDENCE_INTERVAL.fullmatch(remark):
        return float(number)
    if re.search("[0-9]", remark) and _number(remark, target) != float(number):
        return None
    return None if _HEDGE.search(remark) else float(number)


def _agreed(statements: Iterable[Statement], targets: Sequence[Target]) -> dict[str, float]:
    predictions: dict[str, float] = {}
    for name, written in statements:
        if not (target := _named(name, targets)):
            raise InvalidAnswer(f"It names {name[:60]!r}, which is no target.")
        if (value := _number(written, target)) is None:
            raise InvalidAnswer(
                f"The prediction for {target.name}, {written[:60]!r}, is not a finite number."
            )
        if problem := kind_of(target).prediction_problem(target, value):
            raise InvalidAnswer(f"Its answer is not valid: {problem}.")
        if predictions.setdefault(target.name, value) != value:
            raise InvalidAnswer(f"It answers {target.name} twice, with different numbers.")
    return predictions


def _complete(predictions: dict[str, float], targets: Sequence[Target]) -> dict[str, float]:
    if missing := [target.name for target in targets if target.name not in predictions]:
        raise NoAnswer(f"It gave no prediction for {', '.join(missing)}.")
    return predictions


def _table(text: str, targets: Sequence[Target]) -> Iterator[Statement]:
    """A row for each target, with or without a header; or a column for each; or the one target's number."""
    separator = re.search(r"[,;\t:=|]|$", text.partition("\n")[0])
    try:
        table = csv.reader(io.StringIO(text, newline=""), delimiter=(separator and separator[0]) or ",")
        rows = [[cell.strip() for cell in row] for row in table if "".join(row).strip()]
    except csv.Error:
        raise InvalidAnswer("predictions.csv is not CSV.") from None
    header = [cell.lower() for cell in rows[0]] if rows else []
    if odd := [row for row in rows if len(row) != len(header)]:
        raise InvalidAnswer(f"predictions.csv has a row of {len(odd[0])} columns, not {len(header)}.")
    names, values = (_fields(header, fields) for fields in (_NAME_FIELDS, _VALUE_FIELDS))
    if len(names) == len(values) == 1:
        yield from ((row[names[0]], row[values[0]]) for row in rows[1:])
    elif header and all(_named(cell, targets) for cell in rows[0]):
        yield from (pair for row in rows[1:] for pair in zip(rows[0], row, strict=True))
    elif len(header) == 2 and _named(rows[0][0], targets):
        yield from ((name, value) for name, value in rows)
    elif len(targets) == len(header) == 1 and (values or _number(header[0], targets[0]) is not None):
        yield from ((targets[0].name, row[0]) for row in rows[len(values) :])
    else:
        raise InvalidAnswer("predictions.csv does not start with the header target,prediction.")


def _fields(given: Sequence[str], known: Sequence[str]) -> list[int]:
    """The places of the fields that can be meant. The name that the instruction asks for settles it."""
    wanted = known[:1] if known[0] in given else known
    return [place for place, name in enumerate(given) if name in wanted]


class _Pairs(list[tuple[str, Any]]):
    """A JSON object that keeps a repeated key."""


def _json_answers(text: str, targets: Sequence[Target]) -> Iterator[tuple[int, int, list[Statement]]]:
    """Where each JSON value that holds an answer starts and ends, and what it states."""
    decoder, end = json.JSONDecoder(object_pairs_hook=_Pairs, parse_float=str, parse_int=str), 0
    for opening in re.finditer(r'\{\s*"|\[\s*\{', text):
        if opening.start() < end:
            continue
        try:
            value, end = decoder.raw_decode(text, opening.start())
            found = list(_json_statements(value, targets, None))
            if not found and len(targets) == 1:
                found = list(_json_statements(value, targets, targets[0].name))
        except ValueError:
            continue
        except RecursionError:
            raise InvalidAnswer("Its JSON is nested too deeply.") from None
        if found:
            yield opening.start(), end, found


def _json_statements(value: Any, targets: Sequence[Target], about: str | None) -> Iterator[Statement]:
    """`about` is the target that the value stands under, if any."""
    if not isinstance(value, list):
        yield from [(about, str(value))] if about else []
    elif not isinstance(value, _Pairs):
        yield from (one for item in value for one in _json_statements(item, targets, about))
    else:
        keys = [key.lower() for key, _ in value]
        if names := _fields(keys, _NAME_FIELDS):
            name = str(value[names[0]][1])
            about = name if len(names) == 1 and _named(name, targets) else None
        values = _fields(keys, _VALUE_FIELDS) if about else []
        for place, (key, item) in enumerate(value):
            if _named(key, targets):
                yield from _json_statements(item, targets, key)
            elif place in values:
                yield from _json_statements(item, targets, about)
            elif isinstance(item, list):
                yield from _json_statements(item, targets, None)


def _passages(text: str, targets: Sequence[Target]) -> Iterator[list[Statement]]:
    """Statements with no other words between them. Within one passage, none corrects another."""
    parts: list[str | list[Statement]] = []
    at = 0
    for start, end, found in _json_answers(text, targets):
        parts += [*text[at:start].split("\n"), found]
        at = end
    lines = [part if isinstance(part, list) else _bare(part) for part in (*parts, *text[at:].split("\n"))]
    lines = [line for line in lines if line and line not in ("json", "csv")]
    for number, (heading, below) in enumerate(pairwise(list(lines))):
        if isinstance(heading, str) and isinstance(below, str) and _named(heading.rstrip(":"), targets):
            lines[number + 1] = f"{heading.rstrip(':')}: {below}" if _VALUE.fullmatch(below[:200]) else below
    lines = _with_columns_read(lines, targets)
    passage: list[Statement] = []
    is_named = was_as_asked = False
    for number, line in enumerate(lines):
        is_last = number >= len(lines) - len(targets)
        found = line if isinstance(line, list) else list(_line_statements(line, targets, is_last))
        if not found and len(targets) == 1 and isinstance(line, str):
            previous = str(lines[number - 1]) if number else "Prediction:"
            if (is_last and not is_named) or _ANNOUNCEMENT.search(f"{line} {previous if is_last else ''}"):
                found = list(_unnamed(line, previous, targets[0]))
            if is_named and not found and _SECOND_THOUGHT.search(line):
                found = list(_unnamed(line, previous, targets[0])) or [(targets[0].name, line)]
        # The lines that were asked for settle what a summary just above them says.
        is_as_asked = len(found) == 1 and str(line).replace(", ", ",") == ",".join(found[0])
        if not found or (is_as_asked and not was_as_asked) or re.match(f"(?i){_CORRECTING}", str(line)):
            yield passage
            passage = []
        passage += found
        is_named, was_as_asked = is_named or bool(found), is_as_asked
    yield passage


def _with_columns_read(
    lines: list[str | list[Statement]], targets: Sequence[Target]
) -> list[str | list[Statement]]:
    """A header of several targets' names, with a row of numbers under it, states each of them."""
    lines = [line for line in lines if not (isinstance(line, str) and re.fullmatch(r"[-:| ]+", line))]
    for number, (header, row) in enumerate(pairwise(list(lines))):
        if isinstance(header, str) and isinstance(row, str):
            names, values = (re.split(r" ?[,|] ?", line) for line in (header, row))
            is_header = len(names) == len(values) > 1 and all(_named(name, targets) for name in names)
            if is_header and all(_VALUE.fullmatch(value[:200]) for value in values):
                lines[number + 1] = list(zip(names, values, strict=True))
    return lines


def _bare(line: str) -> str:
    """Without Markdown, LaTeX, tags and quotes. Of a long line, only the last sentence can be an answer."""
    if len(line) > _LONGEST_LINE:
        line = line[-_LONGEST_LINE:].partition(". ")[2]
    line = re.sub(r"<(\w+)>([^<>]*)</\1>", r"\1: \2 ", line)
    line = re.sub(r"(?<=[,:= ])(?:<([0-9.]+%?)>|\[([0-9.]+%?)\])$", r"\1\2", line.rstrip())  # As in the form.
    # Between digits a mark is no markup, and taking it out would make a new number.
    line = _MARKUP.sub(lambda mark: " " * _parts_digits(line, mark), line)
    line = re.sub(r"\bI(?: would|\u2019?d) (?=put|estimate|predict)", "I ", line)
    return _LIST_MARK.sub("", " ".join(line.strip().replace("\t", ": ").split()))


def _parts_digits(line: str, mark: re.Match[str]) -> bool:
    return line[: mark.start()][-1:].isdigit() and line[mark.end() :][:1].isdigit()


def _line_statements(line: str, targets: Sequence[Target], is_last: bool) -> Iterator[Statement]:
    """A target's name and a value. After other words, it must end the text or be announced as the answer."""
    spellings = {re.escape(_plain(target.name)).replace(r"\ ", "[ _-]") for target in targets}
    names = "|".join(sorted(spellings, key=len, reverse=True))
    name_first = rf"(?<![\w-])({names})(?:,? \(?(?:probability|risk))?\)? ?"
    pair = rf"{name_first}(,|:|=|;|\||->|→|≈| [-\u2013—] | is | at | as ) ?"
    if spaced := re.fullmatch(rf"({names}) ([0-9.]+ ?%?)", line, re.IGNORECASE):
        line = f"{spaced[1]}: {spaced[2]}"
    line = re.sub(
        rf"(?i)(?<![0-9.])([0-9.]+ ?%?) (?:probability|risk|chance) of ({names})\.?$",
        r"risk of \2 is \1",
        line,
    )
    value_ahead = rf"(?=(?:{_QUALIFIERS})?[-+\u2212~≈<>≤≥. ]*[0-9]|{_WITHHELD})"
    before, *rest = re.split(pair + value_ahead, line, flags=re.IGNORECASE)
    sentence = re.split(r"[.!?] ", before)[-1]
    is_closing = is_last or bool(_ANNOUNCEMENT.search(sentence))
    if not rest or (before and not is_closing) or (len(rest) == 3 and _REFERENCE.search(before)):
        return
    is_clear = _LEAD_IN.fullmatch(re.split(r"[,:;] ", sentence)[-1]) and not _HEDGE.search(sentence)
    if rest[1].strip().isalpha() and not (is_clear and _calls_it_an_answer(sentence)):
        return
    for name, separator, written in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        value = _with_words_as_remark(re.sub(r"[,;|]? ?(\band )?$", "", written, count=1))
        if (target := _named(name, targets)) and _may_be_an_answer(
            value, target, is_closing or separator == ","
        ):
            has_one_meaning = is_clear and not (separator == "," and "," in value.partition("(")[0])
            # In doubt, the whole line: it is no number, so an earlier answer cannot stand in its place.
            yield name, value if has_one_meaning else line


def _with_words_as_remark(value: str) -> str:
    return re.sub(r"(?<=[0-9%])(?:\. | [-\u2013—#|] )([^0-9()]*)$", r" (\1)", value)


def _calls_it_an_answer(words: str) -> bool:
    return bool(re.search(rf"\b({_ANSWER_WORDS}|{_CORRECTING})\b|\bP ?\(", words, re.IGNORECASE))


def _may_be_an_answer(value: str, target: Target, is_closing: bool) -> bool:
    """Amid the reasoning, a number with words or a unit after it more likely quotes the record."""
    if re.match(_WITHHELD, value, re.IGNORECASE):
        return is_closing
    if not re.search(r"[^\W\d]{2}", re.sub(rf"\b({_QUALIFIERS}|and)\b|\(.*", "", value)):
        return True
    if kind_of(target).predicts_risk:
        return bool(re.search(r"^\D*(0?\.[0-9]|[0-9.]+ ?(%|per ?cent))", value))
    return is_closing


def _unnamed(line: str, previous: str, target: Target) -> Iterator[Statement]:
    """The one target's number with no name, where it is the whole reply or is called the answer."""
    lead_in = _LEAD_IN.match(line)
    assert lead_in
    words, value = lead_in[0], line[lead_in.end() :].lstrip("= ")
    is_called_so = _calls_it_an_answer(words or previous) and (words or _LEAD_IN.fullmatch(previous))
    if is_called_so and re.match(r"[-+~≈<>. ]*[0-9]", re.sub(_QUALIFIERS, "", value)):
        yield target.name, _with_words_as_remark(value)
