"""The tree from the top down: a box names the field to look at, and each branch its values."""

from collections.abc import Iterator
from dataclasses import dataclass

from treecompile.document.blocks import PAGE_WIDTH, Picture
from treecompile.document.lettering import BOLD, shortened, width_of, wrapped
from treecompile.document.measures import Measures
from treecompile.document.tree_parts import TreePart, Vertex, nodes_of, split, top_of
from treecompile.document.wording import Wording

_SIZE, _LINE, _PADDING, _GAP, _STEM = 11, 14, 4, 6, 11
_MARGINS = 2 * _PADDING + _GAP  # what a column loses before its text
_WIDEST_COLUMN, _FREE_COLUMN, _TALLEST = 180, 130, 760
_NARROWEST_NOTES = 420
_FEWEST_ACROSS, _MOST_ACROSS = 3, 6
_MOST_LINES = 5


@dataclass
class NodeBox:
    """A node's box, and the branch that leads to it."""

    x: float  # of its middle
    label: list[str]  # on the branch
    note: str  # a condition that is too long for the branch
    title: list[str]
    figures: list[str]
    colour: str = ""  # of a rule
    rule: str = ""
    part: int = 0  # where it continues
    top: float = 0
    fork: tuple[float, float, float] | None = None  # the parent's middle and foot; the crossbar

    @property
    def label_height(self) -> float:
        return _LINE * len(self.label) + _PADDING

    @property
    def title_height(self) -> float:
        return _LINE * len(self.title) + _PADDING

    @property
    def height(self) -> float:
        return self.title_height + (_LINE * len(self.figures) + _PADDING if self.figures else 0)


def tree_pictures(words: Wording, measures: Measures) -> Iterator[Picture]:
    drawing = _Drawing(words, measures)
    parts = split(drawing.root, drawing.most_across, drawing.fits)
    drawing.numbers = {part.root: number for number, part in enumerate(parts, 1)}
    sources = {node: drawing.numbers[part.root] for part in parts for node in part.continued()}
    for part in parts:
        yield drawing.picture(part, sources.get(part.root))


def whole_tree(words: Wording, measures: Measures, most_leaves: int, footnotes: list[str]) -> str:
    """One SVG, as wide as it needs to be. Past so many leaves, a box stands for several rules."""
    drawing = _Drawing(words, measures, is_on_a_page=False)
    part = top_of(drawing.root, most_leaves)
    shapes = drawing.shapes(part)
    notes = [*(shape.note for shape in shapes if shape.note), *drawing.legend(), *footnotes]
    return drawing.svg(part, shapes, notes)


class _Drawing:
    def __init__(self, words: Wording, measures: Measures, is_on_a_page: bool = True) -> None:
        self.is_on_a_page = is_on_a_page
        self.words, self.measures, self.colours = words, measures, measures.colours()
        self.policy, samples = words.model.policy("A picture"), measures.by_sample
        self.sample = next((n for n in (words.model.current, *samples) if n in samples), None)
        self.numbers: dict[Vertex, int] = {}  # of the part that starts at a node
        nodes = nodes_of(self.policy)
        self.root = nodes[0]
        # Boxes are wide enough that no cut-off is broken over two lines.
        labels = " ".join(self._label(node) for node in nodes)
        numbers = [word for word in labels.split() if word.rstrip(",;")[-1:].isdigit()]
        widest = max((width_of(number, _SIZE) for number in numbers), default=0) + _MARGINS
        self.free_width = max(_FREE_COLUMN, widest)  # of a column, where there is no page to fit
        self.most_across = max(_FEWEST_ACROSS, min(_MOST_ACROSS, int(PAGE_WIDTH / widest)))

    def fits(self, part: TreePart) -> bool:
        return _across(part) <= self.most_across and _height(self.shapes(part)) <= _TALLEST

    def picture(self, part: TreePart, source: int | None) -> Picture:
        shapes = self.shapes(part)
        return Picture(
            self.svg(part, shapes, []),
            self._caption() if source is None else "",
            [(level - 1, self._line(node, part)) for node, level in part.levels().items() if level],
            width=round(self._column_width(part) * _across(part)),
            lead=self._lead(part.root, source),
            notes=[shape.note for shape in shapes if shape.note],
            rules=[shape.rule for shape in shapes if shape.rule],
        )

    def svg(self, part: TreePart, shapes: list[NodeBox], notes: list[str]) -> str:
        """The notes stand beneath the tree."""
        column, foot = self._column_width(part), _height(shapes)
        width = max(round(column * _across(part)), _NARROWEST_NOTES if notes else 0)
        lines = [line for note in notes for line in wrapped(note, width - _MARGINS, _SIZE)]
        return self.words.templates.render(
            "document/tree.svg.j2",
            number=self.numbers.get(part.root, 1),
            shapes=shapes,
            size=_SIZE,
            line=_LINE,
            width=width,
            height=foot + (_LINE * (len(lines) + 1) if lines else 0),
            box=round(column - _GAP),
            notes=lines,
            foot=foot,
            has_links=self.is_on_a_page,
        )

    def _column_width(self, part: TreePart) -> float:
        fitting = min(_WIDEST_COLUMN, PAGE_WIDTH / _across(part))
        return fitting if self.is_on_a_page else max(fitting, self.free_width)

    def shapes(self, part: TreePart) -> list[NodeBox]:
        levels, columns, width = part.levels(), part.columns(), self._column_width(part)
        shapes: dict[Vertex, NodeBox] = {}
        for node in levels:
            notes = sum(1 for shape in shapes.values() if shape.note)
            note = f"{self.numbers.get(part.root, 1)}.{notes + 1}"  # two parts may share a sheet
            x = round((columns[node] + 0.5) * width, 1)
            shapes[node] = self._shape(node, part, x, width - _MARGINS, note)
        y = 1.0
        for level in range(max(levels.values()) + 1):
            row = [node for node in levels if levels[node] == level]
            y += max(shapes[node].label_height for node in row)
            crossbar = y + max(shapes[node].height for node in row) + _STEM
            for node in row:
                shape = shapes[node]
                shape.top = y
                for child in part.children(node):
                    shapes[child].fork = shape.x, y + shape.height, crossbar
            y = crossbar + _STEM
        return list(shapes.values())

    def _shape(self, node: Vertex, part: TreePart, x: float, room: float, note: str) -> NodeBox:
        figures = [line for text in self._figures(node) for line in wrapped(text, room, _SIZE)]
        shape = NodeBox(x, [], "", [], figures)
        if node is self.root:
            start = "tree_rest" if self.policy.listed else "tree_all"
            shape.label = wrapped(self.words(start), 2 * room, _SIZE)
        elif node is not part.root:
            shape.label = wrapped(self._label(node), room, _SIZE)
        if len(shape.label) > _MOST_LINES:  # a shortened list would be another condition
            shape.label = wrapped(self.words("tree_see_note", number=note), room, _SIZE)
            shape.note = self.words("tree_note", number=note, condition=self._sentence(node))
        if node in part.opened and node.children:
            title = self.words("tree_question", field=self._field(node.children[0]))
        elif node.children and not self.is_on_a_page:
            title = self.words("tree_more", count=len(node.rules))
        elif node.children:
            shape.part = self.numbers.get(node, 0)
            title = self.words("tree_go_to", number=shape.part)
        else:
            rule = self.policy.rules[node.rules[0]]
            shape.rule, shape.colour = rule.id, self.colours[node.rules[0]]
            title = shortened(self.words.conclusion(rule), _MOST_LINES * room, _SIZE * BOLD)
        shape.title = wrapped(title, room, _SIZE * BOLD)
        return shape

    def _field(self, node: Vertex) -> str:
        assert node.branch is not None
        return self.words.input(node.branch.column)

    def _label(self, node: Vertex) -> str:
        if node.is_overflow:
            return self.words("tree_further")
        return "" if node.branch is None else self.words.predicate(node.branch, False)

    def _sentence(self, node: Vertex) -> str:
        if node.is_overflow:
            return f"{self._field(node)}: {self._label(node)}"
        return self.words.sentence(node.branch)

    def _figures(self, node: Vertex) -> list[str]:
        """Where a decision follows another rate than the counted one, that rate comes first."""
        rates = self.measures.expected
        if node.children or not rates or rates[node.rules[0]] is None:
            return self._counted(node)
        expected = self.words("tree_expected", value=self.measures.format(rates[node.rules[0]]))
        return [expected, *self._counted(node)]

    def _counted(self, node: Vertex) -> list[str]:
        if self.sample is None:
            return []
        words, measures = self.words, self.measures
        own = [measures.by_sample[self.sample][rule] for rule in node.rules]
        rows = sum(measure.rows for measure in own)
        cases = words("tree_one_case") if rows == 1 else words("tree_cases", count=rows)
        known = [(m.value, m.rows) for m in own if m.value is not None and m.rows]
        if not known:
            return [cases]
        mean = sum(value * size for value, size in known) / sum(size for _, size in known)
        value = measures.format(mean if node.children else known[0][0])
        if measures.is_mean:
            return [cases, words("tree_mean", value=value)]
        if measures.rated is not None:
            event = shortened(measures.rated_name, _WIDEST_COLUMN, _SIZE)
            return [cases, words("tree_rate", value=value, event=event)]
        # Only a rule gives a class, so only a rule can be right.
        return [cases] if node.children else [cases, words("tree_right", value=value)]

    def _line(self, node: Vertex, part: TreePart) -> str:
        """The node in a nested list."""
        text = self._sentence(node)
        if not node.children:
            text += " → " + self.words.conclusion(self.policy.rules[node.rules[0]])
        elif node not in part.opened:
            text += " → " + self.words("tree_go_to", number=self.numbers[node])
        figures = self.words("separator").join(self._figures(node))
        return f"{text} ({figures})" if figures else text

    def _lead(self, root: Vertex, source: int | None) -> str:
        """A later part says which cases it is for, so that nobody takes it for the whole."""
        if len(self.numbers) == 1:
            return ""
        if source is None:
            return self.words("tree_first_part", parts=len(self.numbers))
        conditions = self.words("and_also").join(self.words.lines([root.path]))
        number = self.numbers[root]
        return self.words("tree_later_part", number=number, source=source, conditions=conditions)

    def _caption(self) -> str:
        return " ".join([self.words("tree_how"), *self._source(), self.words("tree_unsaid")])

    def legend(self) -> list[str]:
        """What a picture must say when no document is round it."""
        words, listed = self.words, self.policy.rules[: len(self.policy.listed)]
        before = [words("tree_after", rules=words.ids([r.id for r in listed]))] if listed else []
        for rule, boxes in zip(listed, self.policy.listed, strict=True):
            between = words("and_also") if len(boxes) == 1 else "; "
            before.append(f"{words.conclusion(rule)}: {between.join(words.lines(boxes))}")
        return [*before, " ".join([*self._source(), words("tree_unsaid_here")])]

    def _source(self) -> list[str]:
        if self.sample is None:
            return []
        return [self.words("tree_sample", sample=self.words.sample(self.sample))]


def _across(part: TreePart) -> float:
    return max(part.columns().values()) + 1


def _height(shapes: list[NodeBox]) -> float:
    return max(shape.top + shape.height for shape in shapes) + 3
