"""Spark ML's models against its own predictions. To fit one takes seconds, so there are few."""

import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from conftest import run
from engines import library

import treecompile as tc
from treecompile.ir.conditions import Ranges

pytestmark = [
    pytest.mark.slow,
    pytest.mark.xdist_group("spark"),
    pytest.mark.parametrize("engine", ["spark"], indirect=True),
]

SCHEMA = (
    "age double, income double, city string, shop long, rate double, `is new` boolean, "
    "grade double, y string, amount double, flag long"
)


def table(rows=300):
    random = np.random.default_rng(0)
    x = pd.DataFrame(
        {
            "age": random.normal(40, 9, rows),
            "income": np.where(random.random(rows) < 0.2, np.nan, random.normal(size=rows)),
            "city": random.choice(["Huế", "it's", "b", "B", "c"], rows),
            "shop": random.choice([-7, 3, 20], rows),
            "rate": random.choice([0.5, 2e7, 1e-4], rows),
            "is new": random.random(rows) < 0.5,
            "grade": random.choice([1.0, 2.0, 4.0, 5.0], rows),
        }
    )
    signal = x["age"] / 9 + x["income"].fillna(2) + x["is new"] + 2 * (x["city"] < "c")
    signal += (x["shop"] == 3) + 1.5 * (x["rate"] > 1) + x["grade"] % 2 * 2
    y = pd.qcut(signal, [0, 0.5, 0.8, 1], labels=["low", "mid", "high"]).astype(str)
    return x.assign(y=y, amount=signal, flag=np.where(signal > signal.quantile(0.3), 7, 2))


X = table()


def in_spark(engine, rows):
    cells = rows.astype(object).where(rows.notna(), None)
    frame = engine.db.createDataFrame(cells.to_numpy().tolist(), SCHEMA).coalesce(1)
    return frame.withColumn("is new", frame["is new"].cast("string")).cache()


def hard_rows(model, blanks=(), unseen=None):
    random, rows = np.random.default_rng(1), {}
    for name, column in X.items():
        values = [*column[:20].dropna()]
        if name in ("age", "income"):
            tests = [t for t in model.ruleset.conditions() if isinstance(t, Ranges)]
            cuts = [cut for test in tests if test.column == name for cut in test.cuts]
            values += [*cuts, *np.nextafter(cuts, np.inf)]
        values += [None] * 3 * (name in blanks) + 3 * (unseen or {}).get(name, [])
        rows[name] = random.choice(np.array(values, object), 600)
    return pd.DataFrame(rows).infer_objects()


def theirs(engine, source, rows, *outputs):
    scored = source.transform(in_spark(engine, rows)).select(*outputs).collect()
    return [np.array([row[name] for row in scored]) for name in outputs]


def modules():
    return map(library, ["pyspark.ml", "pyspark.ml.feature", "pyspark.ml.classification"])


@pytest.fixture(scope="module")
def forest(engine):
    ml, feature, classification = modules()
    coded = ["city", "shop", "rate", "is new", "y"]
    stages = [
        feature.StringIndexer(inputCols=coded, outputCols=[*"abcd", "label"], handleInvalid="keep"),
        feature.OneHotEncoder(inputCol="b", outputCol="hot", handleInvalid="keep"),
        feature.Imputer(inputCol="income", outputCol="filled"),
        feature.VectorAssembler(
            inputCols=["age", "filled", "a", "hot", "c", "d"],
            outputCol="features",
            handleInvalid="keep",
        ),
        classification.RandomForestClassifier(numTrees=9, maxDepth=3, seed=0),
        feature.IndexToString(
            inputCol="prediction", outputCol="named", labels=["low", "mid", "high"]
        ),
    ]
    return ml.Pipeline(stages=stages).fit(in_spark(engine, X))


@pytest.fixture(scope="module")
def saved(forest, tmp_path_factory):
    forest.save(str(folder := tmp_path_factory.mktemp("spark") / "model"))
    return folder


def test_a_forest_with_its_indexers(engine, forest, saved, tmp_path):
    live = tc.from_model(forest, X, "y")
    script = (
        "import sys; sys.modules['pyspark'] = None\n"
        "import treecompile as tc; tc.from_model(sys.argv[1]).save('rules.json')"
    )
    subprocess.run([sys.executable, "-c", script, saved], cwd=tmp_path, check=True)
    unseen = {"city": ["new"], "shop": [4], "rate": [0.25]}
    rows = hard_rows(live, ["age", "income", *unseen], unseen)
    rows["shop"] = rows["shop"].astype("Int64")
    shares, names = theirs(engine, forest, rows, "probability", "named")
    as_text = rows.replace({"is new": {True: "true", False: "false"}})  # no data showed its type
    for model, own in [(live, rows), (tc.load(tmp_path / "rules.json"), as_text)]:
        np.testing.assert_allclose(model.predict_proba(own), shares[:, :3], 0, 1e-12)
        assert model.predict(own).tolist() == names.tolist()


def test_boosted_trees_with_thresholds_and_numbers_for_labels(engine):
    ml, feature, classification = modules()
    stages = [
        feature.StringIndexerModel.from_labels(["7", "2"], "flag", "label"),
        feature.Bucketizer(splits=[0, 35, 45.5, 99], inputCol="age", outputCol="band"),
        feature.VectorAssembler(inputCols=["band", "grade", "shop"], outputCol="vector"),
        feature.VectorIndexer(inputCol="vector", outputCol="features", maxCategories=4),
        classification.GBTClassifier(maxIter=2, maxDepth=2).setThresholds([0.8, 0.2]),
    ]
    source = ml.Pipeline(stages=stages).fit(in_spark(engine, X))
    model = tc.from_model(source, X, "flag")
    rows = hard_rows(model)
    shares, codes = theirs(engine, source, rows, "probability", "prediction")
    np.testing.assert_allclose(model.predict_proba(rows), shares, 0, 1e-12)
    assert model.predict(rows).tolist() == np.where(codes, 2, 7).tolist()
    assert (codes != shares.argmax(1)).any()


def test_the_best_tree_of_a_search_on_bare_vectors(engine):
    _, feature, _ = modules()
    assembler = feature.VectorAssembler(inputCols=["age", "grade"], outputCol="features")
    rows = assembler.transform(in_spark(engine, X))
    tree = library("pyspark.ml.regression").DecisionTreeRegressor(labelCol="amount", maxDepth=2)
    source = library("pyspark.ml.tuning").CrossValidatorModel(tree.fit(rows))
    model = tc.from_model(source, columns=["age", "grade"])
    assert model.predict(X).tolist() == [row.prediction for row in source.transform(rows).collect()]
    assert model.rules()["covered"].sum() == len(X)


def test_a_tree_with_thresholds(engine, tmp_path):
    _, feature, classification = modules()
    assembler = feature.VectorAssembler(inputCols=["age", "grade"], outputCol="features")
    rows = assembler.transform(in_spark(engine, X.assign(flag=X["flag"] % 2)))
    source = classification.DecisionTreeClassifier(labelCol="flag", maxDepth=2).fit(rows)
    source.setThresholds([0.1, 0.4]).save(str(tmp_path / "model"))
    model = tc.from_model(tmp_path / "model", columns=["age", "grade"])
    expected = [row.prediction for row in source.transform(rows).collect()]
    assert model.predict(X).tolist() == expected != model.predict_proba(X).argmax(1).tolist()


def test_what_is_not_exact_is_refused_by_name(engine, forest):
    ml, feature, classification = modules()
    trees = forest.stages[-2]
    scaler = feature.Normalizer(inputCol="vector", outputCol="features")
    for source, reason in [
        (ml.PipelineModel([scaler, trees]), "the stage Normalizer"),
        (trees.copy({trees.thresholds: [1, 2, 3, 4]}), "unequal thresholds"),
        (scaler, "Spark's Normalizer"),
        (classification.GBTClassifier(), "not a fitted model"),
    ]:
        with pytest.raises(tc.TreecompileError, match=reason):
            tc.from_model(source)


def test_build_from_a_folder_and_from_a_damaged_one(engine, saved, tmp_path):
    X.to_csv(data := tmp_path / "rows.csv", index=False)
    run("build", saved, "--data", data, "--target", "y", "-o", tmp_path / "out")
    copy = shutil.copytree(saved, tmp_path / "copy [1]")
    assert tc.from_model(copy).classes == ["low", "mid", "high"]
    library("yaml")
    (tmp_path / "MLmodel").write_text("flavors: {spark: {model_data: 'copy [1]'}}")
    assert tc.from_model(tmp_path).classes == ["low", "mid", "high"]
    next(copy.glob("stages/4_*/data/*.parquet")).write_bytes(b"PAR1")
    assert "damaged or cut off" in run("import", copy, code=2).stderr
    shutil.rmtree(next(copy.glob("stages/2_*")))
    assert "stages is incomplete" in run("import", copy, code=2).stderr
