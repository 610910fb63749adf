"""``gramian predict``."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from gramian._runtime.types import Floats
from gramian.cli._arguments import check_output, split_flags, switch, take_files
from gramian.cli._console import counted, say, warn
from gramian.cli._predictor import BallPredictor, Predictor
from gramian.cli._summary import LAPLACE_MODEL, accuracy, regression_scores
from gramian.io._archive.container import SIGNATURE
from gramian.io._libsvm.data import no_data_in
from gramian.io._libsvm.model import CLASSIFIERS, REGRESSORS, LibsvmModel
from gramian.io._libsvm.model_text import parse_model
from gramian.io._libsvm.text import data_blocks, is_compressed, open_bytes, write_text

USAGE = """\
Usage: gramian predict [options] test_file model_file output_file
options:
-b 0|1 : whether to add probabilities, for a model trained with -b 1 (default 0)
-q : print no summary
A file that ends in .gz, .bz2 or .xz is compressed, and - is standard input or output.
"""


def run(arguments: list[str]) -> None:
    """Write a prediction for each row, a block at a time, and print the score."""
    flags, files = split_flags(arguments, {"-b": 1, "-q": 0})
    options = dict(flags)
    test_file, model_file, output_file = take_files(
        files, ("test_file", "model_file", "output_file")
    )
    if test_file == model_file == "-":
        raise ValueError("Only one of the test file and the model can be standard input.")
    quiet, with_probabilities = "-q" in options, switch("-b", *options.get("-b", ["0"]))
    check_output(output_file, test_file, model_file)

    predictor = _load(model_file, with_probabilities=with_probabilities)
    model = predictor.model if isinstance(predictor, Predictor) else None
    heading = announce(model, with_probabilities=with_probabilities, quiet=quiet)
    scored = [np.empty((2, 0))]

    def lines() -> Iterator[str]:
        yield heading
        for block in counted(data_blocks(test_file), "Predicting", quiet=quiet):
            table = predictor.predict(block.X)
            scored.append(np.stack([table[:, 0], block.leading[:, 0]]))
            layout = "%.17g" + " %g" * (table.shape[1] - 1) + "\n"
            yield layout * len(table) % tuple(table.ravel().tolist())

    write_text(output_file, lines())
    predictions, labels = np.hstack(scored)
    if not len(labels):
        warn(no_data_in(test_file))
    print_score(model, predictions, labels, quiet=quiet)


def print_score(
    model: LibsvmModel | None, predictions: Floats, labels: Floats, *, quiet: bool
) -> None:
    """Print a regressor's errors, or any other model's accuracy."""
    if model and model.svm_type in REGRESSORS:
        error, correlation = regression_scores(predictions, labels)
        say(f"Mean squared error = {error:g} (regression)", quiet=quiet)
        say(f"Squared correlation coefficient = {correlation:g} (regression)", quiet=quiet)
    else:
        percent, n_right = accuracy(predictions, labels)
        say(f"Accuracy = {percent:g}% ({n_right}/{len(labels)}) (classification)", quiet=quiet)


def _load(path: str, *, with_probabilities: bool) -> Predictor | BallPredictor:
    with open_bytes(path) as file:
        if not file.peek(len(SIGNATURE)).startswith(SIGNATURE):
            return Predictor(parse_model(file, path), with_probabilities=with_probabilities)
    if path == "-" or is_compressed(path) or not Path(path).is_file():
        raise ValueError("A model in gramian's own format must be a plain file. Save it as one.")
    return BallPredictor(path)


def announce(model: LibsvmModel | None, *, with_probabilities: bool, quiet: bool) -> str:
    """Say what becomes of the probabilities, and return the heading of their columns, if any."""
    if not with_probabilities:
        if model and model.probability_parameters:
            say("Model supports probability estimates, but disabled in prediction.", quiet=quiet)
        return ""
    if not (model and model.probability_parameters):
        raise ValueError("Model does not support probability estimates. Train it with -b 1.")
    if model.svm_type in REGRESSORS:
        say(f"{LAPLACE_MODEL}{model.probability_parameters['probA'][0]:g}", quiet=quiet)
        return ""
    if model.svm_type in CLASSIFIERS:
        return f"labels {' '.join(map(str, model.labels))}\n"
    return "label normal outlier\n"
