"""XML imports. Records are rebuilt from their cells alone, and compared with ElementTree's."""

import gzip
import json
import random
import re
from xml.etree import ElementTree

import pytest
from bulk_harness import FULL, mapped, refused, run
from tree_paths import list_name, number_at, position

KANJIDIC = "/usr/share/edict/kanjidic2.xml.gz"
STEP = re.compile(r"([^\[@]+)(\[\w+\])?(?:@(.+))?")
PADDING = "<!--" + "." * 100_000 + "-->"
PAST_LOOK_AHEAD = PADDING * 60


class Node:
    def __init__(self):
        self.attributes, self.text, self.children = {}, "", {}


def parse_order(text):
    """[(name, the order inside it or None), ...]"""
    stack = [[]]
    for token in re.findall(r"[()]|\*\d+|[^ ()*]+", text):
        if token == "(":
            stack.append([])
        elif token == ")":
            inside = stack.pop()
            stack[-1][-1] = (stack[-1][-1][0], inside)
        elif token[0] == "*":
            stack[-1] += stack[-1][-1:] * (int(token[1:]) - 1)
        else:
            stack[-1].append((token, None))
    return stack[0]


def content(node, order):
    """Texts, and (name, attributes, content) for elements."""
    if not node.children:
        return [node.text] if node.text else []
    if order is None:
        ((name, _),) = {(name, None) for name, _ in node.children}
        order = [(name, None)] * len(node.children)
    counts, items = {}, []
    for name, inside in order:
        counts[name] = counts.get(name, 0) + 1
        child = node.children.pop((name, counts[name]))
        items.append((name, child.attributes, content(child, inside)))
    assert not node.children
    return [x for item in items for x in (item[2] if item[0] == "#text" else [item])]


def rebuild(cells):
    record, order = Node(), None
    for column, value in cells.items():
        family, path = column.split(":", 1)
        if column == "main:#order":
            order = parse_order(value)
            continue
        if family != "main":
            path = list_name(family) + ("" if path[0] in "[@" else "/") + path
        if path[0] == "@":
            record.attributes[path[1:]] = value
            continue
        node = record
        for step in path.split("/"):
            name, place, attribute = STEP.fullmatch(step).groups()
            node = node.children.setdefault((name, number_at(place or "[1]")), Node())
        if attribute:
            node.attributes[attribute] = value
        else:
            node.text = value
    return record.attributes, content(record, order)


def spelled(name):
    """ElementTree resolves prefixes. The documents here bind each to a URI that is the prefix."""
    return name.replace("http://www.w3.org/XML/1998/namespace", "xml").strip("{").replace("}", ":")


def expected(element, preserve=False):
    attributes = {spelled(name): value for name, value in element.attrib.items()}
    preserve = attributes.get("xml:space", "preserve" if preserve else "") == "preserve"
    items = [element.text]
    for child in element:
        items += [(spelled(child.tag), *expected(child, preserve)), child.tail]
    items = [item for item in items if item]
    texts = [item for item in items if isinstance(item, str)]
    if len(element) and not preserve and all("\n" in t and not t.strip(" \t\r\n") for t in texts):
        items = [item for item in items if not isinstance(item, str)]
    return attributes, items


def assert_lossless(rows, document, record, key):
    def records(parent):
        for child in parent:
            yield from [child] if child.tag == record else records(child)

    elements = {key(element): element for element in records(ElementTree.fromstring(document))}
    assert rows.keys() == elements.keys()
    for row, element in elements.items():
        assert rebuild(rows[row]) == expected(element), row


def by_id(element):
    return element.get("id")


def warnings(*arguments):
    result = run("import", *arguments, "--dry-run")
    assert result.returncode == 0, result.stderr
    return result.stderr.decode()


def test_layout_of_the_manual(write):
    path = write(
        "books.xml",
        """<books><book id="b1">
          <title lang="en">Emma</title>
          <tag>novel</tag>
          <tag>satire</tag>
          <misc><pages>474</pages><prize year="1816">none</prize><prize>still none</prize></misc>
        </book></books>""",
    )
    assert dict(mapped(path)) == {
        "b1": {
            "main:@id": "b1",
            "main:title": "Emma",
            "main:title@lang": "en",
            "tag:[1]": "novel",
            "tag:[2]": "satire",
            "misc:pages": "474",
            "misc:prize": "none",
            "misc:prize@year": "1816",
            "misc:prize[2]": "still none",
            "main:#order": "title tag*2 misc(pages prize*2)",
        }
    }


def test_kanjidic_round_trips(db):
    summary = db.load(KANJIDIC, "--record", "character", "--key", "literal")
    with gzip.open(KANJIDIC) as file:
        characters = {e.findtext("literal"): e for e in ElementTree.parse(file).iter("character")}
    assert summary["rows"] == len(characters) > 13000
    # Python takes seconds to rebuild them all, so the usual run takes every eighth.
    lines = run("export", "t", "--format", "jsonl", *db.where).stdout.splitlines()
    assert len(lines) == len(characters)
    for line in lines[:: 1 if FULL else 8]:
        row = json.loads(line)
        character = characters[row.pop("row")]
        cells = {name if ":" in name else f"main:{name}": value for name, value in row.items()}
        assert rebuild(cells) == expected(character)
    assert db.hql("SELECT misc:grade FROM t WHERE ROW = '亜'") == "亜\tmisc:grade\t8\n".encode()


def test_awkward_records_round_trip(db, write):
    bodies = [
        "",
        "only text",
        " \n ",
        "<a><x>1</x></a><b/><a><x>2</x><y/><x>3</x></a><a/><a>text</a>",
        "<p>Hello <b>big</b> <i>wide</i>\n world</p>",
        "<q><b>a</b> <i>b</i></q>",
        "before<e/>between<e/><e k=''/>after",
        "<c><![CDATA[<r id='no'></r> ]]]]><![CDATA[>]]></c><!-- </r> --><?pi </r> ?>",
        "<s xml:space='preserve'>\n<t>\n<u/></t>\n<t xml:space='default'>\n<u/></t></s>",
        "<w>  padded\t&#10;</w>",
        "<main><x>1</x></main><main_><x>2</x></main_><x>3</x>",
        "<n><p:x p:y='1'>a</p:x><x>b</x></n><p:z>c</p:z>",
        "<r id='inner'><r/></r><rr>x</rr>",
        "<v a='/>' b=\">'\">&e;&amp;&#x1F600;</v><d/>",
        "<big>123456789012345678901234567890.10</big>",
    ]
    document = (
        "<!DOCTYPE all [<!ENTITY e 'a <k>&f;</k>'><!-- ]> --><!ENTITY f ']>'>"
        "<!ATTLIST d unit CDATA 'kg'>]><all xmlns:p='p'>"
        + "".join(f"<r id='{i}'>{body}</r>" for i, body in enumerate(bodies))
        + "</all>"
    )
    db.load(write("a.xml", document))
    assert_lossless(db.rows(), document, "r", by_id)


def random_content(rng, depth):
    texts = ["", "", "\n  ", "\n", " ", "é&lt;x", "<![CDATA[</r>]]>", "<!-- <r> -->", "<?r </r>?>"]
    texts = texts if rng.random() < 0.3 else texts[:4]
    parts = [rng.choice(texts)]
    for _ in range(rng.choice([0, 0, 1, 2, 3, 12 if depth == 1 else 4]) if depth else 0):
        name = rng.choice(["a", "a", "b", "r", "r.r", "main", "名"])
        attributes = rng.choice(["", "", " k='/>'", ' k="\'" l=""', " xml:space='preserve'"])
        inside = random_content(rng, depth - 1)
        parts += [f"<{name}{attributes}" + (f">{inside}</{name} >" if inside else "/>")]
        parts += [rng.choice(texts)]
    return "".join(parts)


@pytest.mark.parametrize("seed", range(8 if FULL else 1))
def test_random_documents_round_trip_across_chunks(db, write, seed):
    rng = random.Random(seed)
    parts = ["<all><g>"]
    for i in range(2500):
        # The first records have no lists, so that some are found only later.
        body = random_content(rng, 3 if i > 50 or seed % 2 else 0)
        parts += [f"<r\nid='{i}'>{body}<!--{'>' * rng.randrange(2000)}--></r>"]
        parts += [rng.choice(["", "\n", "</g><g n='>'>", "<x><![CDATA[<r>]]></x>", "<!--<r>-->"])]
        parts += [PAST_LOOK_AHEAD if i == 50 else ""]
    document = "".join(parts) + "</g></all>"
    db.load(write("a.xml", document), "--record", "r")
    assert_lossless(db.rows(), document, "r", by_id)


def test_items_sort_in_their_order(db, write):
    items = "".join(f"<i n='{n}'>{n}</i>" for n in range(1, 10_011))
    db.load(write("a.xml", f"<all><r id='1'>{items}<c>{items}</c></r></all>"), "--record", "r")
    cells = db.cells()
    for family in "ic":
        values = [int(value) for _, column, _, value in cells if column[0] == family]
        assert values == sorted(list(range(1, 10_011)) * 2)
    assert (f"i:{position(10_000)}", "10000") in {(cell[1], cell[3]) for cell in cells}


def test_a_list_found_late_is_kept_and_can_be_named(write):
    first, late = "<r id='1'><t>a</t></r>", "<r id='2'><t>b</t><t>c</t></r>"
    path = write("a.xml", f"<all>{first}{PAST_LOOK_AHEAD}{late}</all>")
    assert mapped(path, "--record", "r")[1][1] == {"main:@id": "2", "main:t": "b", "main:t[2]": "c"}
    assert "--list t" in warnings(path, "--record", "r")
    assert mapped(path, "--record", "r", "--list", "t")[0][1] == {"main:@id": "1", "t:[1]": "a"}


def test_a_lone_item_goes_to_the_list_that_the_table_has(db, write):
    items = "<t>a</t><t>b</t><p:u><v>c</v></p:u><p:u><v>d</v></p:u>"
    db.load(write("1.xml", f"<all><r id='1'>{items}</r></all>"), "--record", "r")
    later = write("2.xml", "<all><r id='1'><t>e</t></r><r id='2'><p:u><v>f</v></p:u></r></all>")
    db.load(later, "--replace")
    assert db.rows() == {
        "1": {"main:@id": "1", "t:[1]": "e"},
        "2": {"main:@id": "2", "p_u:[1]/v": "f"},
    }


def test_later_files_follow_the_first(write):
    paths = [
        write("1.xml", "<all><r id='1'><t>a</t><t>b</t></r></all>"),
        write("2.xml", "<all/>"),
        write("3.xml", "<r id='2'><t>c</t></r>"),
    ]
    assert mapped(*paths)[1] == ("2", {"main:@id": "2", "t:[1]": "c"})


@pytest.mark.parametrize(
    ("document", "keys"),
    [
        ("<a><r lang='x' id='1'/><r lang='x' id='2'/></a>", "12"),
        ("<a><r lang='x'><n>1</n><m>x</m></r></a>", "1"),
        ("<a><head><v>9</v></head><r order_id='1'><n>x</n></r><r order_id='2'/></a>", "12"),
        ("<a><b><r xmlns='u' n='1'/><r n='2'/></b></a>", "12"),
        ("<a><r>1</r><r>2</r></a>", "12"),
    ],
)
def test_record_and_key_are_inferred(write, document, keys):
    assert [row for row, _ in mapped(write("a.xml", document))] == list(keys)


def test_a_record_that_is_not_plain_or_not_there_is_explained(write):
    path = write("a.xml", "<a><p:Cat n='1'/><p:Cat n='2'/><dog n='3'/><dog n='4'/></a>")
    assert re.search("<p:Cat>, <dog> with --record", refused(path))
    assert "the file has <a>, <p:Cat>, <dog>" in refused(path, "--record", "cow")
    assert "prefix counts: try --record p:Cat" in refused(path, "--record", "Cat")
    assert "case counts: try --record dog" in refused(path, "--record", "Dog")


def test_what_is_left_out_gets_one_warning(write):
    path = write("a.xml", "<a><h><v/></h><g n='1'><r id='1'/>text</g><h/><z/></a>")
    (line,) = [x for x in warnings(path, "--record", "r").splitlines() if "left out" in x]
    assert line.endswith("<h>, <z>; the attributes of <g>; text between records")
    assert "left out" not in warnings(write("b.xml", "<a v='1'>\n<r id='1'/><!-- c --></a>"))


@pytest.mark.parametrize(
    ("declared", "actual", "options"),
    [
        ("ISO-8859-1", "latin-1", []),
        ("windows-1252", "cp1252", []),
        ("UTF-16", "utf-16", []),
        ("UTF-16", "utf-16-be", []),
        ("UTF-16", "utf-8", []),
        ("utf-8", "utf-8-sig", []),
        ("UTF-8", "latin-1", ["--encoding", "latin1"]),
        ("ISO-8859-1", "latin-1", ["--encoding", "latin1"]),
    ],
)
def test_encodings(write, declared, actual, options):
    document = f"<?xml version='1.0' encoding='{declared}'?>\r\n<a><é id='ü'>x\r\ny</é></a>"
    path = write("a.xml", document.encode(actual))
    assert mapped(path, "--record", "é", *options) == [
        ("ü", {"main:@id": "ü", "main:#text": "x\ny"})
    ]


def test_a_wrong_encoding_names_the_option(write):
    assert "--encoding" in refused(write("a.xml", b"<a><r id='\xfc'/></a>"))
    assert "--encoding" in refused(write("b.xml", "<?xml version='1.0' encoding='x-9'?><a/>"))


BAD_RECORDS = [
    "<r id='x'><a></b></r>",
    "<r id='x'><a>\n</r>",
    "<r id='x'>a & b</r>",
    "<r id='x'>a <b c</r>",
    "<r id='x' id='y'/>",
    "<r id='x/>",
    "<r id='a<b'/>",
    "<r id='x'>&nbsp;</r>",
    "<r id='x'>\x01</r>",
    "<r id='x'>" + "<a>" * 256 + "</a>" * 256 + "</r>",
]


def test_bad_records_are_set_aside(db, write, tmp_path):
    parts = [f"<g><r id='{i}'/>\n{bad}</g>{PADDING * 3}" for i, bad in enumerate(BAD_RECORDS)]
    path = write("a.xml", f"<!DOCTYPE a [\n]>\n<a>{''.join(parts)}<r id='end'/></a>")
    assert "a.xml:4: malformed XML" in db.refusal(path, "--record", "r")
    rejects = tmp_path / "rejects.xml"
    db.load(path, "--record", "r", "--rejects", rejects)
    assert set(db.rows()) == {*map(str, range(len(BAD_RECORDS))), "end"}
    for bad in BAD_RECORDS:
        assert bad in rejects.read_text()


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("<r id='2'><x>", "never closed"),
        ("<r id='2'/>", "cut short"),
        ("<r id='2", "cut short"),
        ("<!-- </a>", "cut short"),
        ("</b>", "mismatched tag"),
        ("<x></y></a>", "mismatched tag"),
        ("&<r id='2'/></a>", "malformed"),
        ("<x k=1/></a>", "malformed"),
        ("</a><a/>", "second root"),
        ("</a>junk", "junk"),
        ("</a><!-- ", "unclosed"),
    ],
)
def test_faults_outside_records_stop_the_import(write, tmp_path, rest, message):
    path = write("a.xml", f"<?xml version='1.0'?>\n<a>\n<r id='1'/>{PADDING * 12}\n{rest}")
    error = refused(path, "--record", "r", "--rejects", tmp_path / "rejects")
    assert "a.xml:4: " in error and message in error


def test_nothing_external_is_loaded(write):
    text = write("text.txt", "outside")
    dtd = write("outside.dtd", "<!ENTITY e 'outside'><!ATTLIST r k CDATA 'outside'>")
    for doctype, record in [
        (f"[<!ENTITY e SYSTEM '{text}'>]", "<r id='1'>&e;</r>"),
        (f"[<!ENTITY % p SYSTEM '{dtd}'>%p;]", "<r id='1'/>"),
        (f"SYSTEM '{dtd}'", "<r id='1'>&e;</r>"),
        (f"SYSTEM '{dtd}'", "<r id='1' k='a&e;'/>"),
    ]:
        assert "never loaded" in refused(write("a.xml", f"<!DOCTYPE a {doctype}><a>{record}</a>"))
    path = write("a.xml", f"<!DOCTYPE a SYSTEM '{dtd}'><a><r id='1'/></a>")
    assert mapped(path) == [("1", {"main:@id": "1"})]
    assert "is not loaded" in warnings(path)


def test_expansion_is_capped(write, tmp_path):
    def error(dtd, records):
        path = write("a.xml", f"<!DOCTYPE a [{dtd}]><a><r id='0'/>{records}</a>")
        return refused(path, "--record", "r", "--rejects", tmp_path / "rejects")

    laughs = f"<!ENTITY e0 '{'ha' * 500}'>"
    laughs += "".join(f"<!ENTITY e{i + 1} '{f'&e{i};' * 10}'>" for i in range(9))
    assert "too much" in error(laughs, "<r id='1'>&e9;</r>")
    assert "too much" in error(laughs, "<r id='&e9;'/>")
    # Each stays below the limit, and is followed by a fault that takes a new parser.
    assert "too much" in error(laughs, "<r id='1'>&e3;<</r>" * 1000)
    assert "too much" in error(f"<!ATTLIST x k CDATA '{'k' * 50_000}'>", "<r id='1'><x/></r>" * 999)
    chain = "".join(f"<!ENTITY e{i + 1} '&e{i};'>" for i in range(50_000))
    assert "refer to other entities" in error("<!ENTITY e0 ''>" + chain, "<r id='1'>&e50000;</r>")
    assert "256 levels" in error("", "<x>" * 300)
    assert "whole record" in error("<!ENTITY e '<r id=\"1\"/>'>", "&e;")
