"""The sample file of docs/method-traces.md."""

from traces.art import CALL, RETURN, THROW, buffered

EVENTS = [
    (4100, 5, 1, 2, RETURN),
    (4100, 1000, 100, 0, CALL),
    (4107, 1500, 0, 1, CALL),
    (4100, 2000, 600, 1, CALL),
    (4100, 3000, 900, 2, CALL),
    (4100, 9000, 6900, 2, THROW),
    (4100, 50_000, 7100, 1, RETURN),
    (4100, 52_000, 9100, 0, RETURN),
]

FILES = {"app.trace": lambda: buffered(EVENTS)}
