"""Griffe extensions that respell the few forms which the API page would misread."""

import re

import griffe

# Griffe would give every name in such an entry the type and default of the first.
SHARED_ENTRY = re.compile(r"^(\w+(?:, \**\w+)+)((?: : .*)?(?:\n    .*)*)$", re.MULTILINE)
# And it would take the first of these choices for the default.
CHOICES = re.compile(r"(?<= : )\{(.*?)\}")
PARAMETER = "gramian._estimator.parameter"
KERNEL_PARAMETERS = {
    f"gramian.kernels._parameters.{name}" for name in ("parameter", "hyperparameter")
}


class Respell(griffe.Extension):
    """Rewrites docstrings before they are parsed."""

    def on_instance(self, *, obj: griffe.Object, **_: object) -> None:
        """Rewrite one docstring."""
        if obj.docstring:
            text = SHARED_ENTRY.sub(_one_entry_each, obj.docstring.value)
            text = CHOICES.sub(lambda choices: choices[1].replace(", ", " or "), text)
            text = text.replace(" ::\n", "\n").replace("::\n", ":\n")
            obj.docstring.value = text.replace("array-like", "array_like")  # or it is a subtraction


class DeclareFields(griffe.Extension):
    """Shows Griffe each ``parameter(default, rule)`` as the dataclass field that it returns."""

    def on_attribute_instance(self, *, attr: griffe.Attribute, **_: object) -> None:
        """Rewrite one declaration, from which Griffe then builds the signature."""
        if str(attr.annotation) == "ClassVar":  # Griffe knows it only with a subscript.
            attr.labels.discard("instance-attribute")
        call = attr.value
        if isinstance(call, griffe.ExprCall) and call.canonical_path == PARAMETER:
            is_positional = "positional=True" in map(str, call.arguments)
            arguments = [
                griffe.ExprKeyword("default", call.arguments[0]),
                griffe.ExprKeyword("kw_only", str(not is_positional)),
            ]
            attr.value = griffe.ExprCall(griffe.ExprName("dataclasses.field"), arguments)
        elif isinstance(call, griffe.ExprCall) and call.canonical_path in KERNEL_PARAMETERS:
            attr.value = call.arguments[0]
        elif str(call) == "part()":  # a kernel's parameter that has no default
            attr.value = None


def _one_entry_each(entry: re.Match[str]) -> str:
    return "\n".join(name + entry[2] for name in entry[1].split(", "))
