"""A program that uses the installed Python package."""

import stockade

lib = stockade.load("geometry.c")
print(lib.scale({"x": 2, "y": 1.5}, 2).x, lib.twice(lambda x: x * 3, 2))
try:
    lib.parse(None)
except stockade.Trap as trap:
    print("trapped" if "parse" in str(trap) else trap)
