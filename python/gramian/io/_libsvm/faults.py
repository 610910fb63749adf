"""What to tell the user about a line that the parser has refused."""

from __future__ import annotations

import re

from gramian._runtime import _core

NOT_TEXT = (
    "this is not UTF-8 or ASCII text. Save UTF-16 text (as from PowerShell's >) as UTF-8, and give "
    "a compressed file its extension: .gz, .bz2 or .xz."
)

_LAYOUT = "Each line must read: label index:value index:value ..."
LOOKS_LIKE_CSV = (
    f"this looks like a CSV file. {_LAYOUT} scikit-learn's dump_svmlight_file writes it."
)
_LONGEST_QUOTE = 40
_LONGEST_CLUE = 100_000  # characters; the patterns below are slow on a whole line of any length

_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?", re.ASCII | re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"[+-]?[\d.]*,\d+(e[+-]?\d+)?", re.IGNORECASE)
_SEVERAL_LABELS = re.compile(r"[+-]?\d+(,[+-]?\d+)*,?")
_MISSING = re.compile(r"[+-]?nan(\(\w*\))?|n/?a|null|none|\?", re.IGNORECASE)
_INFINITE = re.compile(r"[+-]?inf(inity)?", re.IGNORECASE)


def name_fault(line: str, word: str, is_leading: bool, n_coefficients: int | None) -> str:
    """Name the cause, given the word at fault and whether it comes before the features."""
    line = line.partition("#")[0].strip(" \t\v\f")
    clue, word = line[:_LONGEST_CLUE], word[:_LONGEST_CLUE]
    if is_binary(clue + word):
        return NOT_TEXT
    if is_leading and n_coefficients is not None:
        if word and ":" not in word:
            return _number_fault("the coefficient", word)
        return f"a support vector of this model must start with {n_coefficients} coefficient(s)."
    return _word_fault(clue, word, is_leading, n_coefficients) if word else _repeated_index(line)


def _word_fault(line: str, word: str, is_leading: bool, n_coefficients: int | None) -> str:
    if stray := re.search(r"[^\x20-\x7e]", word):
        return (
            f"{quote(word)} holds the character U+{ord(stray[0]):04X}, which is no part of a "
            "number. Retype it with plain digits, signs and blanks."
        )
    if n_coefficients is None and (other := _other_format(line)):
        return other
    return _label_fault(line, word) if is_leading else _feature_fault(word)


def is_binary(text: str) -> bool:
    """Whether this was decoded from something other than UTF-8 text."""
    return bool(re.search("[\0-\x08\ufffd]", text))


def quote(word: str) -> str:
    """Quote a piece of a file, shortened and with its control characters escaped."""
    return repr(word if len(word) <= _LONGEST_QUOTE else word[:_LONGEST_QUOTE] + "...")


def _other_format(line: str) -> str | None:
    if line.startswith("svm_type"):
        return "this is a model file, and not data. Check the order of the arguments."
    has_features = re.search(r"(^|[\s,;])\d+:", line)
    if not has_features and re.search("[,;]", line):
        return LOOKS_LIKE_CSV
    if not has_features and ":" not in line and len(line.split()) > 1:
        return f"this looks like a heading, or a table without indices (CSV or TSV). {_LAYOUT}"
    if re.search(r"[,;]\s*\d+:", line):
        return "the features are parted by commas or semicolons, as in a CSV file. Use blanks."
    return None


def _label_fault(line: str, word: str) -> str:
    if ":" in word:
        return f"there is no label before {quote(word)}. If it is unknown, write any number."
    if "," in word and _SEVERAL_LABELS.fullmatch(word) and not re.search(r":[+-]?\d+,\d", line):
        doubt = " If that is a decimal comma, write a point." if word.count(",") == 1 else ""
        return (
            f"{quote(word)} is several labels, as in a multi-label file. Make one file for each "
            f"label, with +1 or -1 on every line.{doubt}"
        )
    return _number_fault("the label", word)


def _feature_fault(word: str) -> str:
    index, colon, value = word.partition(":")
    if not colon:
        return f"{quote(word)} is not index:value. {_LAYOUT} A comment starts with #."
    if not re.fullmatch(r"\+?\d+", index):
        return f"the index in {quote(word)} is not a whole number of at least 0. {_LAYOUT}"
    if float(index) > _core.largest_feature_index:
        return (
            f"the index {quote(index)} is above the largest, {_core.largest_feature_index:,}. "
            "Number the features afresh."
        )
    if not value:
        return f"no number follows {quote(word)}. Give the feature a value, or leave it out."
    return _number_fault(f"feature {float(index):.0f}'s value", value)


def _number_fault(what: str, word: str) -> str:
    if _MISSING.fullmatch(word):
        cause = "is NaN, or missing. Fill it in, or drop the line."
    elif _INFINITE.fullmatch(word):
        cause = "is infinite. Replace it, or drop the line."
    elif _NUMBER.fullmatch(word):
        cause = "is too large for a float64. Scale it down."
    elif _DECIMAL_COMMA.fullmatch(word):
        cause = "has a decimal comma. Write a point, and no separator of thousands."
    else:
        cause = "is not a number such as 1, -0.5 or 2e-3."
    return f"{what} {quote(word)} {cause}"


def _repeated_index(line: str) -> str:
    seen = set()
    for found in re.finditer(r"\s\+?0*(0|[1-9]\d*):", line):
        if (index := found[1]) in seen:
            break
        seen.add(index)
    return f"index {index} is repeated. Give each feature once in a line."
