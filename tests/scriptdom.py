"""ScriptDom, which is Microsoft's own parser of T-SQL. It checks syntax, and not names or types."""

import json
import tempfile
from pathlib import Path

from conftest import ROOT
from engines import named_by, needed

from treecompile.verify.toolchains import TOOLCHAINS, call

PROJECT = ROOT / "templates/runners/csproj.j2"
PROGRAM = """
using System;
using System.IO;
using System.Linq;
using System.Text.Json;
using Microsoft.SqlServer.TransactSql.ScriptDom;

var statements = JsonSerializer.Deserialize<string[]>(File.ReadAllText("statements.json"));
Console.Write(JsonSerializer.Serialize(statements.Select(statement =>
{
    new TSql150Parser(true).Parse(new StringReader(statement), out var errors);
    return errors.Select(error => $"line {error.Line}: {error.Message}");
})));
"""


def tsql_errors(statements):
    """For each statement, the list of its errors. A call takes seconds, so give it them all."""
    needed("dotnet")
    reference = f'<ItemGroup><Reference Include="{named_by("SCRIPTDOM").resolve()}" /></ItemGroup>'
    project = PROJECT.read_text().replace("</Project>", f"{reference}</Project>")
    toolchain = TOOLCHAINS[".cs"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "Runner.cs").write_text(PROGRAM)
        (folder / "runner.csproj").write_text(project)
        (folder / "statements.json").write_text(json.dumps([*statements]))
        call(toolchain.build.split(), folder)
        return json.loads(call(toolchain.run.split(), folder))
