from support.commands import cheriscope


def test_version():
    assert cheriscope("--version").stdout == "cheriscope 0.1.0\n"


def test_an_unknown_command_is_one_line_with_control_characters_escaped():
    result = cheriscope("zz\x1b[2J", status=2)
    assert result.stderr.startswith("cheriscope: unknown command 'zz\\x1b[2J'; choose from")
    assert result.stderr.count("\n") == 1
