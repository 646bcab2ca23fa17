"""As much of unittest as upstream's tests use. The real one is not in the source package."""

import sys


class SkipTest(Exception):
    pass


class _Raises:
    def __init__(self, expected: type) -> None:
        self.expected = expected
        self.exception: object = None

    def __enter__(self) -> "_Raises":
        return self

    def __exit__(self, kind: "type | None", exception: object, traceback: object) -> bool:
        if kind is None:
            raise AssertionError("%r was not raised" % self.expected)
        self.exception = exception
        return issubclass(kind, self.expected)


class TestCase:
    @classmethod
    def setUpClass(cls) -> None:
        pass

    def setUp(self) -> None:
        pass

    def tearDown(self) -> None:
        pass

    def _require(self, holds: bool, left: object, relation: str, right: object) -> None:
        if not holds:
            raise AssertionError("%r %s %r" % (left, relation, right))

    def assertEqual(self, left: object, right: object) -> None:
        self._require(left == right, left, "!=", right)

    def assertIn(self, item: object, collection: "list[object]") -> None:
        self._require(item in collection, item, "is not in", collection)

    def assertIsInstance(self, value: object, kind: type) -> None:
        self._require(isinstance(value, kind), value, "is not a", kind)

    def assertRaises(self, expected: type) -> _Raises:
        return _Raises(expected)


def skipIf(condition: bool, reason: str) -> object:
    def skipped(self: TestCase) -> None:
        raise SkipTest(reason)

    return lambda test: skipped if condition else test


def _run(case: TestCase, name: str) -> str:
    case.setUp()
    try:
        getattr(case, name)()
    except SkipTest:
        return "skipped"
    except Exception as error:
        getattr(sys, "print_exception")(error)  # noqa: B009 (only MicroPython's sys has it)
        return "FAIL" if isinstance(error, AssertionError) else "ERROR"
    finally:
        case.tearDown()
    return "ok"


def main() -> None:
    """Runs the main script's cases, and ends with the lines that upstream's runner looks for."""
    outcomes = []
    for _, kind in sorted(__import__("__main__").__dict__.items()):
        if isinstance(kind, type) and issubclass(kind, TestCase):
            kind.setUpClass()
            for name in sorted(name for name in dir(kind) if name.startswith("test")):
                outcomes.append(_run(kind(), name))
                print(name, "...", outcomes[-1])
    failures, errors, skipped = (outcomes.count(word) for word in ("FAIL", "ERROR", "skipped"))
    print("-" * 70)
    print("Ran %d tests\n" % len(outcomes))
    if failures or errors:
        print("FAILED (failures=%d, errors=%d)" % (failures, errors))
    else:
        print("OK (skipped=%d)" % skipped if skipped else "OK")
