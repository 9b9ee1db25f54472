"""Queries that the tests of track events, packets and clocks share."""

from shell import query, quote


def slices(data):
    return query(data, "SELECT ts, dur, name FROM slice ORDER BY id")


def args_of(data, table="slice"):
    """The args of every row of the table, in one dictionary."""
    value = "coalesce(int_value, real_value, string_value)"
    return dict(query(data, f"SELECT key, {value} FROM {table} JOIN args USING (arg_set_id)"))


def stat(data, name):
    return query(data, f"SELECT sum(value) FROM stats WHERE name = {quote(name)}")[0][0]
