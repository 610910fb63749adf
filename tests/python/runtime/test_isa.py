import os
import subprocess
import sys

import pytest

import gramian
from gramian import _cpu
from gramian._runtime import _core
from gramian._runtime.isa import _choose

ALL = ["baseline", "avx2", "avx512"]


@pytest.mark.parametrize(
    ("requested", "built", "supported", "expected"),
    [
        ("", ALL, ALL, "avx512"),
        ("", ALL, ["baseline", "avx2"], "avx2"),
        ("", ALL, ["baseline"], "baseline"),
        ("", ["baseline"], ALL, "baseline"),
        ("", ["avx2"], ALL, "avx2"),
        ("", ["avx512"], ALL, "avx512"),
        ("", ["baseline", "avx512"], ["baseline", "avx2"], "baseline"),
        ("baseline", ALL, ALL, "baseline"),
        ("avx2", ALL, ALL, "avx2"),
    ],
)
def test_choice(requested, built, supported, expected):
    assert _choose(requested, built, supported) == expected


@pytest.mark.parametrize(
    ("requested", "built", "supported", "message"),
    [
        ("sse9", ALL, ALL, "'sse9' is not a known instruction set.*baseline.*avx2.*avx512"),
        ("avx512", ALL, ["baseline", "avx2"], r"not supported.*\['baseline', 'avx2'\]"),
        ("baseline", ["avx2"], ALL, r"not built.*\['avx2'\]"),
        ("", ["avx2"], ["baseline"], "supports only.*Reinstall"),
        ("avx2", ["avx2"], ["baseline"], "supports only.*Reinstall"),
        ("", [], ALL, "Reinstall"),
    ],
)
def test_refusal(requested, built, supported, message):
    with pytest.raises(ImportError, match=message):
        _choose(requested, built, supported)


def import_with(instruction_set):
    code = "import gramian; print(gramian.build_info()['instruction_set'])"
    environment = os.environ | {"GRAMIAN_ISA": instruction_set}
    return subprocess.run(
        [sys.executable, "-c", code], env=environment, check=False, capture_output=True, text=True
    )


@pytest.mark.parametrize("name", ALL)
def test_the_override_loads_the_set_or_explains_why_not(name):
    result = import_with(name)
    if name in gramian.build_info()["available_instruction_sets"]:
        assert result.stdout.strip() == name
    else:
        assert result.returncode == 1
        assert f"ImportError: GRAMIAN_ISA='{name}' is not" in result.stderr


def test_the_strongest_available_set_is_the_default():
    strongest = gramian.build_info()["available_instruction_sets"][-1]
    assert import_with("").stdout.strip() == strongest


def test_the_cpu_lists_its_sets_weakest_first():
    assert _cpu.supported() in (ALL[:1], ALL[:2], ALL)


def test_build_info_describes_the_loaded_core():
    info = gramian.build_info()
    assert _core.__name__ == f"gramian._gramian_{info['instruction_set']}"
    assert info["version"] == gramian.__version__
    assert info["eigen_version"].startswith("5.")
    assert info["compiler"]
