"""GeoJSON, points from longitudes and latitudes, and fields of shapes."""

import gzip
import json

import pytest
from bulk_harness import dry, mapped, refused, run

POINT = {"type": "Point", "coordinates": [10.75, 59.91]}
FEATURES = [
    {"type": "Feature", "id": "a", "geometry": POINT, "properties": {"n": 'x" ]}', "l": [1, {}]}},
    {"properties": None, "bbox": [0, 0, 1, 1], "geometry": None, "id": 2, "type": "Feature"},
]
RECORDS = [
    (
        "a",
        {
            "geometry:": '{"type":"Point","coordinates":[10.75,59.91]}',
            "l:[1]": "1",
            "l:[2]/#json": "{}",
            "main:id": "a",
            "main:n": 'x" ]}',
        },
    ),
    ("2", {"main:id": "2"}),
]


def collection(features=FEATURES, **others):
    return {"type": "FeatureCollection", **others, "features": features}


def feature(**members):
    return json.dumps({"type": "Feature", "geometry": POINT, **members})


def crs(name):
    return {"type": "name", "properties": {"name": name}}


def found(db, condition, table="t"):
    return db.hql(f"SELECT main:id FROM {table} WHERE {condition} KEYS_ONLY").split()


FORMS = {
    "collection": json.dumps(collection()),
    "pretty": "\ufeff" + json.dumps(collection(), indent=1).replace("\n", "\r\n"),
    "type last": json.dumps({"features": FEATURES, "n": 2, "type": "FeatureCollection", "z": 1}),
    "foreign members": json.dumps(
        collection(name='"features": [', bbox=[0, 0, 1, 1], x={"features": [1]}, crs=None)
    ),
    "long foreign member": json.dumps({"notes": ["x" * 999] * 1500, **collection()}),
    "collections": "\n".join(
        json.dumps(collection(some)) for some in ([], FEATURES[:1], FEATURES[1:])
    ),
    "lines": "\n".join(map(json.dumps, FEATURES)),
    "lower case": "\n".join(map(json.dumps, FEATURES)).replace("Feature", "feature"),
    "array": json.dumps(FEATURES),
    "objects": "".join(json.dumps(one, indent=2) for one in FEATURES),
    "sequence": f"\x1e{json.dumps(FEATURES[0])}\n\x1e\x1e{json.dumps(FEATURES[1], indent=1)}\n",
}


@pytest.mark.parametrize("name", ["a.geojson", "a.json", "a"])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_records(write, form, name):
    assert mapped(write(name, FORMS[form])) == RECORDS


def test_a_big_collection_is_streamed_whatever_the_order_of_its_members(db, write):
    features = [
        {"type": "Feature", "id": i, "geometry": {"type": "Point", "coordinates": [i, 0]}}
        for i in range(60_000)
    ]
    text = json.dumps(collection(features, crs=crs("EPSG:4326")), sort_keys=True, indent=1)
    summary = db.load(write("a.json.gz", gzip.compress(text.encode(), 1)))
    assert (summary["rows"], summary["warnings"]) == (60_000, [])
    assert summary["indexes"] == ["SPATIAL INDEX geometry"]
    assert found(db, "INTERSECTS(geometry, 'BOX(59997.5 0, 1e9 0)')") == [b"59998", b"59999"]


@pytest.mark.parametrize(
    ("members", "row", "cells"),
    [
        ({"properties": {"id": 7}}, "7", {"main:id": "7"}),
        ({"properties": {"id": 7}, "id": "7"}, "7", {"main:id": "7"}),
        ({"properties": {"id": 8}, "id": 7}, "7", {"main:id": "7", "main:id_": "8"}),
        ({"id": 7, "properties": []}, "7", {"main:id": "7"}),
        (
            {"id": 7, "title": "t", "links": ["u"], "properties": {"title": "p", "geometry": "g"}},
            "7",
            {"main:id": "7", "main:@title": "t", "@links:[1]": "u"}
            | {"main:title": "p", "main:geometry_": "g"},
        ),
    ],
)
def test_no_member_hides_another(write, members, row, cells):
    cells["geometry:"] = RECORDS[0][1]["geometry:"]
    assert mapped(write("a.json", feature(**members))) == [(row, cells)]


def test_features_with_no_id_get_keys_from_their_content(write):
    features = [json.loads(feature(properties={"kind": "town", "n": n})) for n in range(3)]
    path = write("a.json", json.dumps(collection(features)))
    rows = [row for row, _ in mapped(path)]
    assert len(set(rows)) == 3 and "hash" in dry(path)["warnings"][0]
    pretty = write("b.json", json.dumps(collection(features), indent=4))
    assert [row for row, _ in mapped(pretty)] == rows
    assert [(row, len(cells)) for row, cells in mapped(path, "--key", "n")] == [
        (n, 3) for n in "012"
    ]
    assert mapped(write("c.geojson", json.dumps(POINT)))[0][1] == {
        "geometry:": RECORDS[0][1]["geometry:"]
    }


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(collection(crs=crs("EPSG:3857"))),
        json.dumps({**collection(), "crs": crs("EPSG:3857")}),
        feature(id=1, geometry={**POINT, "crs": crs("EPSG:3857")}),
    ],
)
def test_another_crs_gets_a_warning(write, text):
    [warning] = dry(write("a.json", text))["warnings"]
    assert "EPSG:3857" in warning and "not WGS 84" in warning
    usual = text.replace("EPSG:3857", "urn:ogc:def:crs:OGC:1.3:CRS84")
    assert dry(write("a.json", usual))["warnings"] == []


def test_other_json_is_not_taken_for_geojson(write):
    for line in ['{"id": 1, "features": [{"geometry": 2}]}', '{"id": 1, "type": "Feature"}']:
        assert dry(write("a.json", line))["format"] == "JSON Lines"
    cells = mapped(write("a.json", feature(id=1)), "--plain-names")[0][1]
    assert cells["geometry:type"] == "Point"
    inputs = write("b.json", '{"id": 1}'), write("c.json", FORMS["collection"])
    assert "c.json is GeoJSON" in refused(*inputs)


BAD_FEATURES = {
    feature(geometry={"type": "Polygon", "coordinates": [[[0, 0], [1, 1]]]}): "ring",
    feature(geometry={"type": "Circle"}): "Circle",
    feature(geometry="POINT(1 2)"): "must be an object or null",
    feature(id=[1]): "string or a number",
    feature(properties=[1]): "properties must be",
    feature().replace("10.75", "1 0.75"): "malformed",
    feature().replace("10.75", "NaN"): "such as NaN",
    '{"geometry": null}': 'needs "type"',
}


def test_bad_features_are_named_and_set_aside(db, write, tmp_path):
    items = ",\n".join([feature(id=1), *BAD_FEATURES, feature(id=2)])
    path = write("a.json", f'{{"type":\n"FeatureCollection", "features": [\n{items}]}}')
    assert "a.json:4: " in db.refusal(path)
    db.load(path, "--rejects", tmp_path / "bad")
    assert list(db.rows()) == ["1", "2"]
    assert (tmp_path / "bad").read_text().splitlines() == list(BAD_FEATURES)
    reasons = (tmp_path / "bad.reasons").read_text().splitlines()
    for line, (given, reason) in enumerate(zip(reasons, BAD_FEATURES.values(), strict=True), 4):
        assert f"a.json:{line}: " in given and reason in given
    assert "a.json:4: " in db.refusal(path, "--verify")
    assert "b.json:1: record 2: " in refused(write("b.json", path.read_text().replace("\n", "")))


@pytest.mark.parametrize(
    ("rest", "reason"),
    [
        ("", "cut short"),
        ("]", "cut short"),
        ('], "bb', "cut short"),
        ('], "bbox": [1,', "cut short"),
        (",]}", "comma too many"),
        ("]} x", "follows the FeatureCollection"),
        ("]}" + feature(), "expected a FeatureCollection"),
        (']} {"type": "FeatureCollection"}', "needs an array"),
    ],
)
def test_a_broken_collection_stops_the_import(write, tmp_path, rest, reason):
    path = write("a.json", f'{{"type": "FeatureCollection", "features": [\n{feature(id=1)}{rest}')
    error = refused(path, "--rejects", tmp_path / "bad")
    assert "a.json:2: " in error and reason in error


@pytest.mark.parametrize(
    ("options", "column", "indexes"),
    [
        (["--spatial-index", "g"], "g:", ["SPATIAL INDEX g"]),
        (["--column", "geometry=g:q"], "g:q", ["SPATIAL INDEX g"]),
        (["--column", "geometry=main"], "main:geometry", []),
        (["--no-spatial-index"], "geometry:", []),
    ],
)
def test_where_a_geometry_goes(write, options, column, indexes):
    path = write("a.json", feature(id=1))
    assert set(mapped(path, *options)[0][1]) == {"main:id", column}
    assert dry(path, *options)["indexes"] == indexes


@pytest.mark.parametrize(
    ("lon", "lat", "point"),
    [
        ("10.750", " +59.91 ", "POINT(10.75 59.91)"),
        ("-10,75", "\u221259,91", "POINT(-10.75 -59.91)"),
        ("10.75° W", "59.91n", "POINT(-10.75 59.91)"),
        ("-180", "9E+1", "POINT(-180 90)"),
        ("", "1", None),
        ("NA", " ", None),
    ],
)
def test_coordinates_as_people_write_them(write, lon, lat, point):
    path = write("a.csv", f"id;Lat;Lon\n1;{lat};{lon}\n")
    assert mapped(path, "--point", "Lon,Lat")[0][1].get("geometry:") == point


@pytest.mark.parametrize(
    ("lon", "lat", "reason"),
    [
        ("35.7", "139.7", "may be swapped"),
        ("597000", "6643000", "not from -90 to 90. "),
        ("190", "0", "not from -180 to 180"),
        ("10N", "0", "not in decimal degrees"),
        ("10°45'", "0", "not in decimal degrees"),
        ("--1", "0", "not in decimal degrees"),
        ("1", "inf", "not in decimal degrees"),
    ],
)
def test_bad_coordinates_make_a_bad_record(write, lon, lat, reason):
    error = refused(write("a.csv", f"id,x,y\n1,0,0\n2,{lon},{lat}\n"), "--point", "x,y")
    assert "a.csv:3: " in error and reason in error


def test_points_come_from_any_format_and_go_to_any_column(write):
    path = write("a.jsonl", '{"id": 1, "x": 1, "y": 2, "to": [3, 4]}')
    points = ["--point", "x,y=trip:from", "--point", "to:[1],to:[2]=trip:to"]
    cells = mapped(path, *points, "--column", "x=")[0][1]
    assert (cells["trip:from"], cells["trip:to"]) == ("POINT(1 2)", "POINT(3 4)")
    assert "give y,x=FAMILY" in refused(path, "--point", "x,y", "--point", "y,x")
    path = write("a.xml", '<a><p id="1" lat="2" lon="3"/><p id="2"/></a>')
    assert mapped(path, "--point", "lon,lat")[0][1]["geometry:"] == "POINT(3 2)"
    assert "longitude comes first" in refused(path, "--point", "lat,lon")
    assert "not of the form" in refused(path, "--point", "lat")


def test_the_usual_names_are_suggested_or_fill_a_spatial_family(db, write):
    path = write("a.csv", "id,Latitude,LNG\na,2,1\n")
    summary = dry(path)
    assert "--point LNG,Latitude" in summary["warnings"][0] and summary["indexes"] == []
    assert mapped(path, "--spatial-index", "g")[0][1]["g:"] == "POINT(1 2)"
    db.load(path, "--point", "LNG,Latitude")
    db.load(write("b.csv", "id,lon,lat\nb,3,4\n"))
    assert found(db, "INTERSECTS(geometry, 'BOX(0 0, 9 9)')") == [b"a", b"b"]


def test_a_field_of_shapes_goes_to_the_family_of_its_name(db, write):
    hex_point = "0101000020E6100000000000000000F03F0000000000000040"
    path = write("a.csv", f'id,WKT\na,"LINESTRING(0 2, 5 2)"\nb,{hex_point}\nc,\nd,POINT(7 7)\n')
    db.load(path, "--spatial-index", "WKT")
    db.hql("CREATE TABLE made (main, wkt, SPATIAL INDEX wkt)")
    db.load(path, table="made")
    assert found(db, "INTERSECTS(WKT, 'POINT(1 2)')") == [b"a", b"b"]
    assert found(db, "INTERSECTS(wkt, 'POINT(1 2)')", "made") == [b"a", b"b"]
    error = db.refusal(write("b.csv", "id,wkt\ne,POINT(1 2)\nf,POINT(1)\n"), table="made")
    assert "b.csv:3: " in error and "'POINT(1)' is no shape" in error
    nested = write("c.jsonl", json.dumps({"id": 1, "at": POINT}))
    assert json.loads(mapped(nested, "--spatial-index", "at")[0][1]["at:"]) == POINT
    boxes = write("d.csv", "id,b\n1,BOX(1 2 3)\n2,POINT(1 2)\n")
    error = refused(boxes, "--spatial-index", "b", "--dimensions", 3)
    assert "d.csv:3: " in error and "2 dimensions, not 3" in error


@pytest.mark.parametrize("kind", ["csv", "jsonl", "dump"])
def test_shapes_come_back_from_an_export(db, write, tmp_path, kind):
    source = write("a.geojson", FORMS["pretty"])
    db.load(source)
    assert db.load(source, "--verify")["verify"]["same"] == 2
    assert run("export", "t", tmp_path / f"t.{kind}", *db.where).returncode == 0
    db.load(tmp_path / f"t.{kind}", "--spatial-index", "geometry", table="back")
    assert db.rows("back") == db.rows() == dict(RECORDS)
    assert found(db, "WITHIN_METRES(geometry, 10.7, 59.9, 5000)", "back") == [b"a"]
