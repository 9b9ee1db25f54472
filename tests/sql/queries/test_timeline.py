"""timeline_svg."""

from xml.etree import ElementTree

import pytest
from shell import SqlError, query

SVG = "{http://www.w3.org/2000/svg}"


def draw(values, arguments="column1, column2, column3, column4"):
    [(svg,)] = query(None, f"SELECT timeline_svg({arguments}) FROM (VALUES {values})")
    return ElementTree.fromstring(svg)


def boxes(picture):
    return [
        (box.findtext(f"{SVG}title"), float(box.get("x")), int(box.get("y")) // 17)
        for box in picture.iterfind(f"{SVG}g[@id='plot']/{SVG}svg")
    ]


def texts(picture, group):
    return [text.text for text in picture.iterfind(f"{SVG}g[@id='{group}']/{SVG}text")]


def test_lanes_nest_their_rows_over_an_axis():
    picture = draw(
        """(5000, 500, 'ui', 'input'), (5000, 2000, 'ui', 'frame'), (6000, -1, NULL, 'wait'),
           (9000, 0, 'ui', 'tick'), (NULL, 1, 'never', 'left out')"""
    )
    assert boxes(picture) == [
        ("frame (2 us at 0 ns)", 0, 0),
        ("tick (0 ns at 4 us)", 1000, 0),
        ("input (500 ns at 0 ns)", 0, 1),
        ("wait (unfinished at 1 us)", 250, 2),
    ]
    assert texts(picture, "lanes") == ["ui", "[unnamed]"]
    assert texts(picture, "axis")[:3] == ["0 us", "0.5 us", "1 us"]


def test_depth_decides_the_row_and_overlaps_hide_nothing():
    values = "(0, 10, 'a', 'inner', 7), (20, 10, 'a', 'outer', 0), (25, 10, 'a', 'twin', 0)"
    picture = draw(values, "column1, column2, column3, column4, column5")
    assert [(title.split()[0], row) for title, _, row in boxes(picture)] == [
        ("outer", 0),
        ("twin", 1),
        ("inner", 2),
    ]


def test_thread_states_have_their_colours():
    picture = draw("(0, 1, 't', 'Running'), (1, 1, 't', 'D')")
    fills = [rect.get("fill") for rect in picture.iterfind(f"{SVG}g/{SVG}svg/{SVG}rect")]
    assert fills == ["#46af5a", "#ff963c"]


@pytest.mark.parametrize(
    "lane, label, left_out",
    [
        ("value % 50", "'slice ' || (value % 97)", False),
        ("printf('%.200c%d', '&', value % 700)", "printf('%.200c%d', '&', value % 11)", True),
    ],
)
def test_many_rows_are_merged_into_two_megabytes(lane, label, left_out):
    select = f"SELECT timeline_svg(value * 10, 7, {lane}, {label}) FROM generate_series(1, 60000)"
    [(svg,)] = query(None, select)
    assert len(svg.encode()) <= 2_000_000
    assert ("No room for" in svg) == left_out
    titles = [title for title, _, _ in boxes(ElementTree.fromstring(svg))]
    drawn = sum(int(t.split(" merged")[0].split()[-1].strip("(")) if "merged" in t else 1
                for t in titles)
    assert left_out or drawn == 60000


def test_no_rows_and_bad_rows():
    [(svg,)] = query(None, "SELECT timeline_svg(1, 1, 'a') WHERE 0")
    assert "There is nothing to show." in svg and ElementTree.fromstring(svg)
    with pytest.raises(SqlError, match="ts must be a number"):
        query(None, "SELECT timeline_svg('a', 1, 1)")
    with pytest.raises(SqlError, match="dur must not be negative"):
        query(None, "SELECT timeline_svg(1, -2, 1)")
