"""Each of CatBoost's splits, as a table of yes and no over the values of its columns.

A column's values fall into slots: the bins between its borders, or its categories and then the
unseen ones. A set of slots is a mask of bits.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treecompile.errors import DamagedModel
from treecompile.importers.catboost.categories import Hashes, is_category
from treecompile.importers.catboost.statistics import CountTable
from treecompile.importers.features import LARGEST_FLOAT32, Feature, to_float32
from treecompile.ir.conditions import Condition, Ranges, below, with_missing

_OVERFLOW = 2.0**128 - 2.0**103  # the least number that is infinite as a float32


class Slotted(ABC):
    """A column, as the model gets it."""

    def __init__(self, feature: Feature, slots: int) -> None:
        self.feature, self.every_slot = feature, (1 << slots) - 1

    @abstractmethod
    def condition(self, mask: int) -> Condition: ...


class Categorical(Slotted):
    """Its feature gives each category the number of its slot."""

    def __init__(self, feature: Feature, labels: int) -> None:
        remembering = replace(feature, steps=(cache(feature.pull),))  # trees share their tests
        super().__init__(remembering, labels + 1)

    def condition(self, mask: int) -> Condition:
        slots = [slot for slot in range(mask.bit_length()) if mask >> slot & 1]
        return Ranges.points(self.feature.column, slots)


class Binned(Slotted):
    def __init__(self, feature: Feature, saved: Any) -> None:
        self.borders = [float(np.float32(border)) for border in saved["borders"] or ()]
        self.blanks_go_high = saved["has_nans"] and saved["nan_value_treatment"] == "AsTrue"
        super().__init__(feature, len(self.borders) + 1)

    def condition(self, mask: int) -> Condition:
        """The mask is of all the bins up to some border."""
        name, border = self.feature.column, self.borders[mask.bit_length() - 1]
        if border == LARGEST_FLOAT32:  # with nan_mode="Max", infinity goes with the blanks
            return Ranges.span(name, None, below(_OVERFLOW), not self.blanks_go_high)
        return with_missing(to_float32(Ranges.span(name, None, border)), not self.blanks_go_high)


class Axis(NamedTuple):
    column: Slotted
    masks: Sequence[int]  # for each place along it


class Question:
    """A split. Rows for which the answer is yes go right."""

    def __init__(self, axes: Sequence[Axis], answers: NDArray[np.bool_]) -> None:
        self.axes, self.answers = axes, answers
        self.columns = [axis.column for axis in axes]
        self.next_test = cache(self._next_test)

    def _next_test(self, *left: int) -> bool | tuple[Slotted, int, Condition]:
        """For rows in these slots of each column: the answer, or a test that leads towards it."""
        live = [
            [place for place, mask in enumerate(axis.masks) if mask & slots]
            for axis, slots in zip(self.axes, left, strict=True)
        ]
        answers = self.answers[np.ix_(*live)]
        if answers.all() or not answers.any():
            return bool(answers.all())
        choices = []
        for number, (axis, places) in enumerate(zip(self.axes, live, strict=True)):
            alike: dict[bytes, int] = {}
            for place, own in zip(places, answers.swapaxes(0, number), strict=True):
                key = own.tobytes()
                alike[key] = alike.get(key, 0) | axis.masks[place]
            if len(alike) > 1:
                choices.append((axis.column, [*alike.values()]))
        column, masks = min(choices, key=lambda choice: len(choice[1]))
        return column, masks[0], column.condition(masks[0])


class Questions:
    """Makes each split of a model once, however many trees have it."""

    def __init__(
        self,
        info: Any,
        tables: Mapping[str, CountTable],
        features: Sequence[Feature],
        labels: Sequence[Hashes],
    ) -> None:
        numbers, categories = info.get("float_features", []), info.get("categorical_features", [])
        self.numbers = [Binned(features[each["flat_feature_index"]], each) for each in numbers]
        self.hashes = [[*own.values()] for own in labels]
        self.categories = [
            Categorical(features[each["flat_feature_index"]], len(own))
            for each, own in zip(categories, labels, strict=True)
        ]
        self.tables, self.made = tables, dict[int, Question]()
        # Splits are numbered: first every border, then every one-hot value, and then these.
        self.first_statistic = sum(len(column.borders) for column in self.numbers)
        self.first_statistic += sum(len(each.get("values", ())) for each in categories)
        self.statistics = [(each, at) for each in info.get("ctrs", []) for at in each["borders"]]

    def of(self, split: Any) -> Question:
        number = split["split_index"]
        if number not in self.made:
            if split["split_type"] == "OnlineCtr":
                self.made[number] = self._on_statistic(split)
            else:
                self.made[number] = Question([self._yes_or_no(split)], np.array([False, True]))
        return self.made[number]

    def _yes_or_no(self, test: Any) -> Axis:
        if "float_feature_index" in test:
            binned = self.numbers[test["float_feature_index"]]
            no = (2 << binned.borders.index(float(np.float32(test["border"])))) - 1
            return Axis(binned, [no, binned.every_slot ^ no])
        place = test["cat_feature_index"]
        column, hashes = self.categories[place], self.hashes[place]
        yes = sum(1 << slot for slot, value in enumerate(hashes) if value == test["value"])
        return Axis(column, [column.every_slot ^ yes, yes])

    def _on_statistic(self, split: Any) -> Question:
        settings, border = self.statistics[split["split_index"] - self.first_statistic]
        if border != split["border"]:
            raise DamagedModel("its splits do not match its category statistics")
        axes, values, unseen = [], [], []
        for element in settings["elements"]:
            if is_category(element):
                hashes = self.hashes[element["cat_feature_index"]]
                masks = [1 << slot for slot in range(len(hashes) + 1)]
                axes.append(Axis(self.categories[element["cat_feature_index"]], masks))
                values.append(hashes)
            else:
                axes.append(self._yes_or_no(element))
                values.append([0, 1])
            unseen.append((0, int(is_category(element))))
        table = self.tables[settings["identifier"]]
        rows = np.pad(table.rows_for(values), unseen, constant_values=-1)
        return Question(axes, (table.statistics(settings) > np.float32(border))[rows])
