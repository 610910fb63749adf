"""The text of a libsvm model file: a header of named values, ``SV``, and a line for each vector."""

from __future__ import annotations

import itertools
import re
from collections.abc import Collection, Iterator
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from gramian.io._libsvm.data import serial_numbers, without_column_0
from gramian.io._libsvm.faults import NOT_TEXT, is_binary, quote
from gramian.io._libsvm.model import (
    CLASSIFIERS,
    KERNEL_TYPES,
    N_DENSITY_MARKS,
    REGRESSORS,
    SVM_TYPES,
    LibsvmModel,
    is_label,
)
from gramian.io._libsvm.text import (
    Passage,
    PathLike,
    Rows,
    as_passages,
    count_words,
    fault_at,
    format_rows,
    join_blocks,
    name_of,
    parse_blocks,
    parse_numbers,
)

_NAMES = (
    *("svm_type", "kernel_type", "degree", "gamma", "coef0", "nr_class", "total_sv", "rho"),
    *("label", "probA", "probB", "prob_density_marks", "nr_sv"),
)
# Stands for an infinite rho. It outweighs any sum of kernel values, and can still be added up.
_HUGE_RHO = 1e200
_CERTAIN_LOSS = 100.0  # a probB that leaves a pair's first class the least probability


def format_model(model: LibsvmModel) -> Iterator[str]:
    """Yield the text of a model."""
    is_classifier = model.svm_type in CLASSIFIERS
    entries = {
        **model.parameters,
        "nr_class": len(model.labels) if is_classifier else 2,
        "total_sv": model.vectors.shape[0],
        "rho": model.rho,
        **({"label": model.labels, "nr_sv": model.counts} if is_classifier else {}),
        **model.probability_parameters,
    }
    yield f"svm_type {model.svm_type}\nkernel_type {model.kernel_type}\n"
    # Adding 0 turns -0 into 0.
    for name in sorted(entries, key=_NAMES.index):
        yield name + "".join(f" {value + 0:.17g}" for value in np.ravel(entries[name])) + "\n"
    yield "SV\n"
    yield from format_rows(model.coefficients.T + 0, model.vectors)


def parse_model(file: IO[bytes], path: PathLike, *, zero_based: bool = True) -> LibsvmModel:
    """Read a model, and check that its parts agree."""
    with as_passages(file, path) as passages:
        header = _Header(passages, path)
        svm_type = header.word("svm_type", SVM_TYPES)
        kernel_type = header.word("kernel_type", KERNEL_TYPES)
        n_classes, n_vectors = header.count("nr_class"), header.count("total_sv")
        if n_classes < 1 or (svm_type not in CLASSIFIERS and n_classes != 2):
            raise header.fault("nr_class", f"can't be {n_classes} for {svm_type}.")
        rho = _rho(header, svm_type, n_classes * (n_classes - 1) // 2)
        blocks = parse_blocks(itertools.chain([header.rest], passages), path, n_classes - 1)
        rows = join_blocks(_as_announced(blocks, header, n_vectors), path, n_classes - 1)
    if kernel_type == "precomputed":
        vectors = sparse.csr_array(serial_numbers(rows, path)[:, np.newaxis].astype(np.float64))
    else:
        vectors = rows.X if zero_based else without_column_0(rows, path)
    return LibsvmModel(
        svm_type,
        kernel_type,
        _kernel_parameters(header, kernel_type),
        np.ascontiguousarray(rows.leading.T),
        vectors,
        rho,
        probability_parameters=_probability_parameters(header, svm_type, rho),
        **(_classes(header, n_classes, n_vectors) if svm_type in CLASSIFIERS else {}),
    )


class _Header:
    """The lines up to ``SV``, each a name and its values."""

    def __init__(self, passages: Iterator[Passage], path: PathLike) -> None:
        self.path = path
        self.entries: dict[str, tuple[int, str]] = {}
        for passage in passages:
            for number, line in passage.lines():
                if line == "SV":
                    self.n_lines, self.rest = number, passage.after(number)
                    return
                self._add(number, *line.split(maxsplit=1))
        raise ValueError(
            f"{name_of(path)} ends before the line SV, so it is cut short or not a libsvm model."
        )

    def fault(self, name: str, cause: str) -> ValueError:
        return fault_at(self.path, self.entries[name][0], f"{name} {cause}")

    def word(self, name: str, options: Collection[str]) -> str:
        if (word := self._text(name)) not in options:
            raise self.fault(name, f"must be one of {', '.join(options)}; got {quote(word)}.")
        return word

    def numbers(self, name: str, count: int, infinity: float | None = None) -> NDArray[np.float64]:
        text = self._text(name)
        if (n_words := count_words(text)) != count:
            raise self.fault(name, f"must hold {count} number(s), but has {n_words}.")
        finite = re.sub(r"(?<![^\s+-])inf(?!\S)", str(infinity), text) if infinity else text
        if (numbers := parse_numbers(finite, count)) is not None:
            return numbers
        if "nan" in text.lower():
            raise self.fault(
                name, "is NaN, so the training failed. Train again; with -s 1, try another -n."
            )
        raise self.fault(
            name, f"must hold finite numbers, without a decimal comma; got {quote(text)}."
        )

    def integers(self, name: str, count: int) -> NDArray[np.int64]:
        numbers = self.numbers(name, count)
        if not is_label(numbers).all():
            raise self.fault(name, "must hold whole numbers that fit 32 bits.")
        return numbers.astype(np.int64)

    def count(self, name: str) -> int:
        if (count := int(self.integers(name, 1)[0])) < 0:
            raise self.fault(name, "can't be negative.")
        return count

    def _add(self, line: int, name: str, values: str = "") -> None:
        if name in self.entries:
            raise fault_at(self.path, line, f"{name} is given twice. Keep one.")
        if name not in _NAMES:
            raise fault_at(self.path, line, _name_stranger(name, is_first=not self.entries))
        self.entries[name] = line, values

    def _text(self, name: str) -> str:
        if name not in self.entries:
            raise fault_at(self.path, self.n_lines, f"the header ends without giving {name}.")
        return self.entries[name][1]


def _name_stranger(name: str, *, is_first: bool) -> str:
    if name.startswith("PK\x03\x04"):
        return "this is a zip archive, not a libsvm model. If gramian wrote it, use gramian.load."
    if is_binary(name):
        return f"{NOT_TEXT} A pickle needs joblib.load, and then gramian.io.write_libsvm_model."
    if name == "solver_type":
        return "this is a LIBLINEAR model, not a libsvm one. Use liblinear-predict."
    if is_first:
        return (
            f"a libsvm model starts with svm_type, not {quote(name)}. Check the order of the "
            "arguments."
        )
    return f"{quote(name)} is no part of a libsvm model's header, which ends with the line SV."


def _rho(header: _Header, svm_type: str, n_pairs: int) -> NDArray[np.float64]:
    # svm-train writes inf where one side always wins, as with -s 2 -n 1, or a weight of 0.
    return header.numbers("rho", n_pairs, None if svm_type in REGRESSORS else _HUGE_RHO)


def _as_announced(blocks: Iterator[Rows], header: _Header, n_vectors: int) -> Iterator[Rows]:
    """Yield the support vectors, and stop as soon as their number is known to be wrong."""
    n_read = 0
    for block in blocks:
        if (n_read := n_read + len(block.lines)) > n_vectors:
            break
        yield block
    if n_read != n_vectors:
        raise header.fault(
            "total_sv",
            f"is {n_vectors}, but {n_read if n_read < n_vectors else 'more'} support vectors "
            "follow. The file was cut short or edited: fetch it again.",
        )


def _kernel_parameters(header: _Header, kernel_type: str) -> dict[str, Any]:
    parameters = {
        name: header.count(name) if name == "degree" else float(header.numbers(name, 1)[0])
        for name in KERNEL_TYPES[kernel_type]
    }
    if parameters.get("gamma", 0) < 0:
        raise header.fault("gamma", "can't be negative.")
    return parameters


def _classes(header: _Header, n_classes: int, n_vectors: int) -> dict[str, Any]:
    labels, counts = header.integers("label", n_classes), header.integers("nr_sv", n_classes)
    if len(set(labels.tolist())) < n_classes:
        raise header.fault("label", "lists a class twice.")
    if counts.min() < 0 or counts.sum() != n_vectors:
        raise header.fault("nr_sv", f"must hold counts that add up to total_sv, {n_vectors}.")
    return {"labels": labels, "counts": counts}


def _probability_parameters(
    header: _Header, svm_type: str, rho: NDArray[np.float64]
) -> dict[str, NDArray[np.float64]]:
    if svm_type in CLASSIFIERS:
        sizes = {"probA": len(rho), "probB": len(rho)}
    else:
        sizes = {"prob_density_marks": N_DENSITY_MARKS} if svm_type == "one_class" else {"probA": 1}
    if not sizes.keys() & header.entries.keys():
        return {}
    probability_parameters = {name: header.numbers(name, size) for name, size in sizes.items()}
    if svm_type in CLASSIFIERS:
        # svm-predict multiplies the slope 0 by infinity, and takes the NaN for a loss.
        probability_parameters["probB"][
            (np.abs(rho) == _HUGE_RHO) & (probability_parameters["probA"] == 0)
        ] = _CERTAIN_LOSS
    return probability_parameters
