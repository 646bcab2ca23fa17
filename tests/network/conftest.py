from support.stand_ins.fixtures import board, new_board  # noqa: F401
