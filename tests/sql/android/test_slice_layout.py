"""experimental_slice_layout against a plain search for the first levels with room."""

import json
import random

import pytest
from shell import query


@pytest.mark.parametrize("seed", range(3))
def test_boxes_take_the_first_levels_with_room(seed):
    chance = random.Random(seed)
    boxes = [
        (chance.randrange(40), dur, chance.randint(1, 3) if dur else 1)
        for dur in chance.choices([0, 1, 5, 30], k=150)
    ]
    boxes.sort(key=lambda box: box[0])
    events = [
        dict(ph="X", pid=1, tid=tid + 1, ts=ts, dur=dur, name=str(tid))
        for tid, (ts, dur, height) in enumerate(boxes)
        for _ in range(height)
    ]
    laid = query(
        json.dumps(events),
        "SELECT CAST(name AS INT), layout_depth"
        " FROM experimental_slice_layout((SELECT group_concat(id) FROM track))"
        " JOIN slice USING (id) WHERE depth = 0 ORDER BY id",
    )
    taken = []
    for number, top in sorted(laid, key=lambda row: -boxes[row[0]][2]):
        ts, dur, height = boxes[number]
        busy = {level for level, since, until in taken if since < ts + dur and until > ts}
        assert top == next(n for n in range(500) if busy.isdisjoint(range(n, n + height)))
        taken += [(top + level, ts, ts + dur) for level in range(height)]
