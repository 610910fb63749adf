"""``gramian train``."""

from __future__ import annotations

from decimal import ROUND_FLOOR, Context

from gramian.cli._arguments import check_output
from gramian.cli._console import counted, warn
from gramian.cli._train_options import TrainOptions, largest_nu, parse_options
from gramian.io._libsvm.data import join_some, serial_numbers
from gramian.io._libsvm.model import CLASSIFIERS, is_label
from gramian.io._libsvm.text import Rows, data_blocks, fault_at

USAGE = """\
Usage: gramian train [options] training_set_file [model_file]
options:
-s svm_type : the formulation (default 0)
	0 -- C-SVC
	1 -- nu-SVC
	2 -- one-class SVM
	3 -- epsilon-SVR
	4 -- nu-SVR
	5 -- SVDD, with -n or -c
-t kernel_type : the kernel (default 2)
	0 -- linear: u'*v
	1 -- polynomial: (gamma*u'*v + coef0)^degree
	2 -- RBF: exp(-gamma*|u-v|^2)
	3 -- sigmoid: tanh(gamma*u'*v + coef0)
	4 -- precomputed: each row is 0:serial_number and its kernel values
-d degree : of the polynomial kernel (default 3)
-g gamma : of the kernel (default 1/highest index)
-r coef0 : of the kernel (default 0)
-c cost : C, for -s 0, 3, 4 and 5 (default 1)
-n nu : for -s 1, 2, 4 and 5 (default 0.5)
-p epsilon : the half-width of the tube, for -s 3 (default 0.1)
-m cachesize : the most memory for cached kernel values, in MB (default 100)
-e epsilon : the gap at which the solver stops (default 0.001)
-h 0|1 : whether to use shrinking (default 1)
-b 0|1 : whether to add probability estimates to the model (default 0)
-wLABEL weight : multiply C by this for one class, as in -w-1 5, for -s 0 (default 1)
-v n : print the score of n-fold cross-validation, and write no model
-q : print no summary of the training
A file that ends in .gz, .bz2 or .xz is compressed, and - is standard input or output.
"""

_ROUNDING_ROOM = 1 + 1e-14


def run(arguments: list[str]) -> None:
    """Write a model, or print its cross-validated score."""
    options = parse_options(arguments)
    if options.n_folds is None:
        check_output(options.model_file, options.data_file)
    path = options.data_file
    rows = join_some(counted(data_blocks(path), "Reading", quiet=options.quiet), path)
    check_rows(rows, options)
    highest_index = rows.X.shape[1] - 1
    options.gamma = options.gamma or 1 / max(highest_index, 1)

    from gramian.cli import _fitting  # noqa: PLC0415 (scikit-learn is slow to load)

    X, y = rows.X, rows.leading[:, 0]
    if options.n_folds is None:
        _fitting.fit_and_write(X, y, options)
    else:
        _fitting.cross_validate(X, y, options, options.n_folds)


def check_rows(rows: Rows, options: TrainOptions) -> None:
    """Refuse serial numbers, labels or a ν that these options can't train on."""
    path, y = options.data_file, rows.leading[:, 0]
    if options.kernel_type == "precomputed":
        serials = serial_numbers(rows, path)
        if serials.max() >= rows.X.shape[1]:
            cause = (
                f"the serial number {serials.max()} is above the highest index of a kernel value."
            )
            raise fault_at(path, rows.lines[serials.argmax()], cause)
    if options.svm_type not in CLASSIFIERS:
        return
    if not (is_valid := is_label(y)).all():
        row = is_valid.argmin()
        raise fault_at(
            path,
            rows.lines[row],
            f"the label {y[row]} is not a 32-bit integer, so it can't name a class. For "
            "regression, use -s 3 or -s 4.",
        )
    if options.svm_type == "nu_svc" and options.nu > (limit := largest_nu(y)) * _ROUNDING_ROOM:
        shown = Context(prec=4, rounding=ROUND_FLOOR).create_decimal(str(limit))
        raise ValueError(
            f"-n {options.nu} is infeasible: it can be at most twice the smallest class's share of "
            f"its pair with the largest. Lower -n to {shown} or less."
        )
    for label in options.weights:
        if label not in y:
            warn(f"class label {label} specified in weight is not found")
