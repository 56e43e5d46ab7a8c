"""Models with words for their reasons, and what a plain walk says of an ensemble's rows."""

import random
from collections import Counter

from strategies import (
    COLUMNS,
    NASTY,
    ensemble_result,
    frame_of,
    header,
    meets,
    model_of,
    random_ensemble,
    random_file,
    random_rows,
)

WORDS = [text for text in NASTY if text.strip() == text != ""] + ["'''", '"""', "</script>"]


def with_words(file, seed):
    """Some columns share their words, and some have none. Every third seed has no codes."""
    chance = random.Random(seed)
    texts = chance.sample(WORDS, 8)
    for column in file["columns"]:
        for key in ("reason", "blank_reason"):
            if chance.random() < 0.75:
                column[key] = chance.choice(texts)
                if seed % 3:
                    column[f"{key}_code"] = f"C'{texts.index(column[key])}"
    return file


def worded_ensemble(seed):
    """By turns: plain, with words, with words and an event, and with bands too."""
    file = random_ensemble(seed, trees=random.Random(seed).choice([None, 12]))
    classes = file["target"]["classes"]
    if classes and seed % 4 > 1:
        file["target"]["event"] = classes[seed // 4 % len(classes)]
    if classes and seed % 4 == 3:
        file["target"] |= {"decisions": ["decline", "refer", "approve"], "bounds": [0.6, 0.3]}
    return with_words(file, seed) if seed % 4 else file


def worded_policy(seed):
    """With figures from some rows, so that its leaves have several reasons."""
    file = next(f for n in range(99) if (f := random_file(99 * seed + n))["target"]["classes"])
    model, rows = model_of(with_words(file, seed)), frame_of(random_rows(file, seed))
    chance = random.Random(seed)
    return file, model.refresh(rows.assign(y=[chance.choice(model.classes) for _ in rows.index]))


def shares(file, row, score):
    """Each column's part of one score, and the base. All leaves weigh alike."""
    ensemble = file["ensemble"]
    parts = Counter({"base": ensemble["base"][score]})
    for member in ensemble["trees"]:
        nodes, at, depth, above = member["tree"], score - member["score"], 0, 0
        for start, node in enumerate(nodes):
            if node["depth"] == depth and (not depth or meets(node["when"], row)):
                later = (n for n in range(start + 1, len(nodes)) if nodes[n]["depth"] <= depth)
                adds = [each["add"] for each in nodes[start : next(later, None)] if "add" in each]
                mean = sum(own[at] for own in adds) / len(adds) if 0 <= at < len(adds[0]) else 0
                parts[node["when"]["column"] if depth else "base"] += mean - above
                depth, above = depth + 1, mean
                if "add" in node:
                    break
    factor = ensemble["scale"] / ensemble["divisor"]
    return {name: parts[name] * factor for name in [*COLUMNS, "base"]}


def strengths(file, row):
    """For the text of each reason, how far it pushed the row the way that counts."""
    target, width = file["target"], len(file["ensemble"]["base"])
    classes, (outcome, chances) = target["classes"], ensemble_result(file, row)
    aim = target.get("event", outcome)
    is_adverse = chances[classes.index(aim)] >= 0.3 if "bounds" in target else aim == outcome
    if not is_adverse:
        return {}
    signs = {classes.index(aim) if classes else 0: 1}
    if len(classes) == 2:
        sign = 1 if aim == classes[1] else -1
        signs = {0: sign} if width == 1 else {0: -sign, 1: sign}
    found = Counter()
    for score, sign in signs.items():
        parts = shares(file, row, score)
        for column in file["columns"]:
            name = column["name"]
            text = (row[name] is None and column.get("blank_reason")) or column.get("reason", name)
            found[text] += sign * parts[name]
    return found


def stumps(**adds):
    """Each column adds its number if it is over 0 or blank, and else takes that away."""
    trees = [
        {
            "tree": [
                {"depth": 0},
                {"depth": 1, "when": {"column": name, "<=": 0}, "add": [-add]},
                {"depth": 1, "when": {"column": name, ">": 0, "missing": True}, "add": [add]},
            ]
        }
        for name, add in adds.items()
    ]
    ensemble = {"link": "logistic", "base": [0], "trees": trees}
    return model_of(header(["good", "bad"], dict.fromkeys(adds, "number")) | {"ensemble": ensemble})
