"""A model as a PMML 4.4 document."""

from pathlib import Path

from treecompile.emit.standards.pmml_elements import element, lines
from treecompile.emit.standards.pmml_fields import PmmlFields, input_field
from treecompile.emit.standards.pmml_policy import policy_model
from treecompile.emit.standards.pmml_sums import ensemble_model
from treecompile.emit.templates import Templates
from treecompile.files import PathLike
from treecompile.ir.bodies import Ensemble
from treecompile.ir.keys import on_keys
from treecompile.ir.model import RuleSet
from treecompile.rules.variants import keyed_variants


def to_pmml(model: RuleSet, path: Path, templates: PathLike | None = None) -> str:
    logic = on_keys(model)
    fields = PmmlFields(keyed_variants(model, logic))
    write = ensemble_model if isinstance(model.body, Ensemble) else policy_model
    target, body = write(model, logic, fields)
    parts = [element("DataDictionary", target, *map(input_field, logic.inputs))]
    if fields.derived:
        parts.append(element("TransformationDictionary", *fields.derived))
    parts.append(body.having(modelName=path.stem))
    return Templates(templates).render(
        "standards/model.pmml.j2",
        fingerprint=model.fingerprint,
        caveat=model.caveat,
        parts=["\n".join(lines(part, "  ")) for part in parts],
    )
