"""libsvm's Python module, on gramian's solver. Import it in place of ``libsvm.svmutil``.

Examples
--------
>>> from gramian.svmutil import *
>>> y, x = [1, -1], [{1: 1, 3: 1}, {1: -1, 3: -1}]
>>> model = svm_train(y, x, "-t 0 -c 4 -q")
>>> labels, scores, values = svm_predict(y, x, model)
Accuracy = 100% (2/2) (classification)
"""

from gramian.svmutil._commands import evaluations, svm_predict, svm_train
from gramian.svmutil._data import csr_find_scale_param, csr_scale, svm_problem, svm_read_problem
from gramian.svmutil._model import svm_load_model, svm_model, svm_save_model
from gramian.svmutil._parameter import kernel_names, svm_forms, svm_parameter

__all__ = [
    "csr_find_scale_param",
    "csr_scale",
    "evaluations",
    "kernel_names",
    "svm_forms",
    "svm_load_model",
    "svm_model",
    "svm_parameter",
    "svm_predict",
    "svm_problem",
    "svm_read_problem",
    "svm_save_model",
    "svm_train",
]
