"""Typing at the prompt: keys, history, completion, help and errors."""

import pytest

UP, DOWN, RIGHT, LEFT = "\x1b[A", "\x1b[B", "\x1b[C", "\x1b[D"
HOME, END, DELETE, BACKSPACE = "\x1b[H", "\x1b[F", "\x1b[3~", "\x7f"
TOM = "p1\tname\tTom\n(1 cell)\n"


def ctrl(letter):
    return chr(ord(letter) & 0x1F)


def test_editing_keys(terminal):
    for keys in [
        f"SELECT * FROM petz{BACKSPACE}s;",
        f"SELECT * FROM pts;{LEFT * 4}{RIGHT}e",
        f"* FROM pets{ctrl('A')}SELECT {ctrl('E')};",
        f"xSELECT * FROM pets{HOME}{DELETE}{END};",
        f"nonsense{ctrl('U')}SELECT * FROM pets;",
        f"SELECT * FROM wrong{ctrl('W')}pets;",
        f" FROM pets;{ctrl('A')}{ctrl('K')}SELECT *{ctrl('Y')}",
    ]:
        assert terminal.enter(keys) == TOM, keys


def test_keys_work_on_characters_in_any_locale(terminal):
    terminal.enter(f"INSERT INTO pets VALUES ('é水木{BACKSPACE}', 'kind', 'a\tb');")
    assert terminal.enter("SELECT kind FROM pets;") == "é水\tkind\ta\\tb\n(1 cell)\n"


def test_a_statement_spans_lines(terminal):
    for line in ("SELECT *", "\tFROM pets WHERE VALUE REGEXP 'T|;", "'"):
        assert terminal.enter(line).strip() == ""
        assert terminal.after == "   -> "
    assert terminal.enter(";") == TOM


def test_the_prompt_shows_the_namespace(terminal):
    terminal.enter("CREATE NAMESPACE shop; USE shop;")
    assert terminal.after == "stele:/shop> "


def test_history_is_walked_and_searched(terminal):
    terminal.enter("SELECT * FROM pets;")
    terminal.enter("EXISTS TABLE pets;")
    terminal.enter("SHOW TABLES;")
    assert terminal.enter(UP * 3 + DOWN) == "true\n"
    terminal.send(f"{ctrl('R')}SELECT\r")
    terminal.expect_exact("p1\tname\tTom")


def test_history_keeps_whole_statements_for_the_next_shell(terminal, start, tmp_path):
    terminal.enter("SELECT * FROM pets")
    terminal.enter("WHERE ROW < '水';")
    terminal.sendeof()
    assert terminal.exit_status() == 0
    assert (tmp_path / ".stele_history").stat().st_mode & 0o077 == 0
    terminal = start()
    terminal.prompt()
    terminal.send(UP + "\r")
    terminal.expect_exact("水")
    terminal.expect_exact("p1\tname\tTom")


@pytest.mark.parametrize(
    ("steps", "rest", "result"),
    [
        ({"SEL": "ECT", "* FR": "OM", "p": "ets"}, ";", TOM),
        ({"sel": "ect", "na": "me", "from pets keys": "_only"}, ";", "p1\n(1 cell)\n"),
        ({"SELECT * FROM pets WHERE n": "ame"}, "= 'Tom';", TOM),
        ({f"SELECT  FROM pets;{LEFT * 11}n": "ame"}, "", TOM),
        ({"EXISTS TABLE my": "-t'"}, ";", "true\n"),
        ({"drop table pets; UND": "ROP"}, "TABLE pets; SELECT * FROM pets;", TOM),
        ({"USE sh": "op"}, "; SHOW TABLES;", "items\n"),
        (
            {
                "SELECT COUNT(*) FROM 'my-t' a JOIN p": "ets",
                "b ON INTERS": "ECTS",
                "(a.f, b.k": "ind",
            },
            ");",
            "0\n",
        ),
    ],
    ids=[
        "table",
        "lower case",
        "family",
        "before the table",
        "quoted",
        "undrop",
        "namespace",
        "join",
    ],
)
def test_tab_completes(terminal, steps, rest, result):
    terminal.enter("CREATE TABLE 'my-t' (f); CREATE NAMESPACE shop; CREATE TABLE 'shop/items' (f);")
    for keys, added in steps.items():
        terminal.send(keys + "\t")
        terminal.expect_exact(added)
    assert terminal.enter(rest) == result


def test_a_pasted_tab_is_a_blank(terminal):
    assert terminal.enter("CREATE TABLE t (hits\tCOUNTER,\tkey\tTTL\t5);") == ""
    assert "  hits COUNTER true,\n  key TTL 5,\n" in terminal.enter("DESCRIBE TABLE t;")


def test_tab_lists_the_choices(terminal):
    terminal.enter("CREATE TABLE petrels (f);")
    terminal.send("SELECT * FROM p\t")
    terminal.expect_exact("et")
    terminal.send("\t")
    terminal.expect_exact("petrels  pets\r\n")
    terminal.expect_exact("stele> SELECT * FROM pet")
    assert terminal.enter("s;") == TOM


def test_help_needs_no_semicolon(terminal):
    assert "  LOAD DATA " in terminal.enter("help")
    assert terminal.enter("HELP load").startswith("LOAD DATA INFILE")
    assert terminal.enter("HELP splits").startswith("CREATE TABLE")


def test_an_error_points_at_the_spot_and_the_shell_goes_on(terminal):
    terminal.enter("SELECT name")
    assert terminal.enter("FROM pets LIMT 1; DROP TABLE pets;") == (
        "error: 2:11: expected an option or the end of the statement, found 'LIMT'\n"
        "  FROM pets LIMT 1\n"
        "            ^\n"
    )
    assert terminal.enter("SELECT * FROM pets;") == TOM


def test_pasted_lines_all_run(terminal):
    terminal.send("".join(f"INSERT INTO pets VALUES ('{n}', 'kind', '');\r" for n in range(20)))
    terminal.send("SELECT COUNT(kind) FROM pets;\rEXIT 3\r")
    assert terminal.exit_status() == 3
    assert "\n20\r\n" in terminal.before


def test_ctrl_d_does_not_run_half_a_statement(terminal, start):
    terminal.enter("DELETE * FROM pets WHERE ROW > 'a'")
    terminal.sendeof()
    assert terminal.exit_status() == 0
    assert "The unfinished statement was not run." in terminal.before
    script = start("-e", "SELECT COUNT(*) FROM pets")
    assert (script.exit_status(), script.before) == (0, "1\r\n")
