"""What a SELECT keeps and gives, in each real engine."""

from installing import only_in
from strategies import header, model_of
from test_engines import listed


def test_every_column_is_kept_beside_another(engine):
    table = engine.load({"x": "number"}, [{"x": 1.0}, {"x": 9.0}])
    sql = model_of(listed("number", [{">": 5}])).to_sql(engine.dialect, table, ["n", "*"])
    assert [row[-2:] for row in engine.in_order(sql)] == [(1, -1), (9, 0)]


def test_an_output_that_is_null_for_every_rule(engine):
    table = engine.load({"x": "number"}, [{"x": 1.0}])
    model = model_of(listed("number", [{">": 5}]))
    view = model.to_sql(engine.dialect, table, ["n"], ["support"], form="view")
    engine.run(view.replace("VIEW", "TEMPORARY VIEW", 1) if engine.dialect == "spark" else view)
    assert engine.in_order(f"SELECT * FROM {table}_scored") == [(None,)]


@only_in("postgres")
def test_a_function_whose_reasons_are_all_null_returns_text(engine):
    model = model_of(header([], {}) | {"tree": [{"depth": 0, "when": None, "then": 1}]})
    engine.run(model.to_sql("postgres", outputs=["reasons"], form="function", name="no_reasons"))
    assert engine.run("SELECT no_reasons(), pg_typeof(no_reasons())::text") == [(None, "text")]
