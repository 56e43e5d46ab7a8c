"""Counting what each cut-off would give."""

from dataclasses import replace
from typing import Any

import numpy as np
from msgspec.structs import replace as changed

from treecompile.errors import TreecompileError, log
from treecompile.ir.cutoffs import Tradeoff
from treecompile.ir.head import Floats
from treecompile.ir.model import RuleSet
from treecompile.ir.schema import Label, Target
from treecompile.rules import bands
from treecompile.rules.figures import outcome_levels, rated_class
from treecompile.rules.gains import Gains, checked_gains, fixed_gain, group_gains
from treecompile.rules.ladder import Ladder, read_rows, tally_of
from treecompile.rules.performance import rarer_or_event
from treecompile.score.scorer import Scorer


def tradeoff(
    scorer: Scorer, data: Any, given: Any, amount: str | None, event: Label | None
) -> Tradeoff:
    model = scorer.model
    bands.check_rates(model)
    if amount is not None and given is None:
        raise TreecompileError("An amount multiplies the gains. Give those too.")
    gains = None if given is None else checked_gains(model, given, event)
    table, _, amounts = read_rows(model, data, amount)
    classes = model.target.classes
    if gains:
        event = gains.event
    elif event is None and model.target.event is None and len(classes) == 2:
        rated = rated_class(model)
        if rated is None:  # the model has no figures, so these rows must tell
            tally = tally_of(scorer, 1, table, None)
            events = np.nansum(tally.rates * tally.rows)
            expected = [round(tally.rows.sum() - events), round(events)]
            totals = tally.counts.sum(0).tolist() if tally.counts.any() else expected
            rated = rarer_or_event(model.target, totals)
        event = classes[rated or 0]
        log.warning("The rates are those of %r, the rarer class. See --event.", event)
    event, target = bands.find_event(model, event), model.target
    if event != target.event:
        target = changed(target, event=event, bounds=())
    tally = tally_of(scorer, classes.index(event), table, amounts)
    ladder = Ladder(model, tally, bands.staying(model, {}))
    priced = (gains, group_gains(model, ladder, gains)) if gains else None
    return tabulated(model, ladder, target, priced)


def tabulated(
    model: RuleSet, ladder: Ladder, target: Target, priced: tuple[Gains, Floats] | None
) -> Tradeoff:
    """The target's bounds are the chosen cut-offs. `priced` has each group's gains.

    A group that was set by hand stays on its side: below if its outcome is the mildest.
    """
    tally, levels = ladder.tally, outcome_levels(replace(model, target=target))
    mildest = {str(outcome) for outcome, level in levels.items() if not level}
    if target.bounds:
        mildest -= {*map(str, target.decisions[len(target.bounds) + 1 :])}
    if priced:
        mildest.add(str(priced[0].decisions[-1]))
    fixed = ladder.fixed.items()
    adverse = [at for at, then in fixed if then is not None and str(then) not in mildest]
    parts = tally.rows, tally.counts.sum(1), tally.counts[:, target.classes.index(target.event)]
    rows, known, events = (ladder.above(part) + part[adverse].sum() for part in parts)
    cutoffs = ladder.cutoffs.copy()
    chosen = [bound for bound in target.bounds if bound in cutoffs or not tally.is_coarse]
    places = [int((ladder.lowest >= bound).sum()) for bound in chosen]
    cutoffs[places] = chosen
    table = Tradeoff(
        event=str(target.event),
        cutoffs=tuple(cutoffs.tolist()),
        rows=tuple(rows.tolist()),
        known=tuple(known.tolist()),
        events=tuple(events.tolist()),
        totals=(int(parts[0].sum()), int(parts[1].sum()), int(parts[2].sum())),
        chosen=tuple(cutoffs[sorted({*places})].tolist()),
    )
    if not priced:
        return table
    gains, by_group = priced
    above, below = ladder.above(by_group[:, 0]), ladder.above(by_group[:, -1])
    totals = above + (below[-1] - below) + fixed_gain(ladder, gains, by_group)
    sides = str(gains.decisions[0]), str(gains.decisions[-1])
    return changed(table, gains=tuple(totals.tolist()), sides=sides)
