from cheriscope.analysis.callers import main_callers


def test_the_chain_follows_the_change_and_not_the_cost():
    before = {"main;list;new;alloc": 900, "main;call;maybe;alloc": 1}
    after = {"main;list;new;alloc": 910, "main;call;maybe;alloc": 101}
    assert main_callers(["alloc"], before, after) == {"alloc": ("maybe", "call")}


def test_the_chain_stops_where_no_caller_has_a_majority():
    stacks = {"a;new;f": 10, "b;new;f": 10, "c;g": 5, "d;g": 5, "root": 3}
    expected = {"f": ("new",), "g": (), "root": (), "absent": ()}
    assert main_callers(list(expected), {}, stacks) == expected
    assert main_callers(list(expected), stacks, {}) == expected
