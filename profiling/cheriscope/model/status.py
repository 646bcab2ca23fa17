"""How a run can end. These words are stored in results, and shown in reports."""

OK, FAILED, TIMED_OUT, TOO_LONG = "ok", "failed", "timed out", "too long to simulate"
BUILD_FAILED, OUT_OF_MEMORY, WRONG_ANSWER = "failed to build", "out of memory", "wrong answer"
NOT_RUN = "not run yet"
