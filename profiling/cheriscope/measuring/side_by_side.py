"""Makes several runs on one target at once."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import TypeVar

from cheriscope.targets.interface import Target

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def side_by_side(
    target: Target,
    jobs: int,
    work: Callable[[_Item], _Result],
    items: Sequence[_Item],
    finished: Callable[[_Result], None],
    start_worker: Callable[[], None] | None = None,
) -> list[_Result]:
    """The results, in the items' order. `finished` gets each on this thread as it arrives.

    An error or Ctrl-C closes the target, which ends the runs that are under way.
    """
    with ThreadPoolExecutor(jobs, initializer=start_worker) as pool:
        try:
            futures = [pool.submit(work, item) for item in items]
            for future in as_completed(futures):
                finished(future.result())
        except BaseException:
            pool.shutdown(wait=False, cancel_futures=True)
            target.close()
            raise
    return [future.result() for future in futures]
