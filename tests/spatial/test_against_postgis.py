"""The same real places in Stele and in PostGIS give the same answers."""

import json
import random
import re
import subprocess

import pytest
from hbase_servers import FULL, STELE, Stele
from postgis_server import SMALL, PostGis
from real_places import CITIES, CITY_FIELDS, atlas, cities
from store_servers import TIMEOUT_SECONDS

QUERIES = 300 if FULL else 20  # Of each kind.
TABLETS = {"cities": 5, "counties": 3, "states": 2}
END = "end"  # A row of its own, which follows each answer.
# Longitude and latitude: Fiji, Tonga, the Aleutians, Chukotka, Svalbard, Alaska and the poles.
FAR_PLACES = [(179.9, -17), (-179.9, -17), (180, -18), (-175.2, -21.1), (-179.5, 51.8), (179, 52)]
FAR_PLACES += [(-179, 65), (15.6, 78.2), (-156.8, 71.3), (0, 90), (123, 89), (0, -90)]


class Both:
    """Each table has an `id` and a `geometry`."""

    def __init__(self, stele, postgis):
        self.where = ["--connect", stele.native_address]
        self.postgis = postgis

    def run(self, *arguments, stdin=""):
        done = subprocess.run(
            [STELE, *map(str, arguments), *self.where],
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=TIMEOUT_SECONDS,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def hql(self, queries):
        script = "".join(f"{query}; SELECT * FROM marks KEYS_ONLY;\n" for query in queries)
        return answers([line.split("\t") for line in self.run("shell", stdin=script).splitlines()])

    def sql(self, queries):
        return answers(self.postgis.sql("".join(f"{query}; SELECT '{END}';" for query in queries)))

    def compare(self, table, conditions):
        """Each is in HQL and in SQL. Returns the number of rows in each answer."""
        queries = [select(table, hql) for hql, _ in conditions]
        expected = self.sql(f"SELECT id FROM {table} WHERE {c} ORDER BY id" for _, c in conditions)
        for choice in ("", "USE_INDEX"):
            found = self.hql(f"{query} {choice}" for query in queries)
            for query, ours, theirs in zip(queries, found, expected, strict=True):
                assert ours == theirs, query[:300]
        counts = list(map(len, expected))
        self.assert_indexed(
            table, min((n, q) for n, q in zip(counts, queries, strict=True) if n)[1]
        )
        return counts

    def assert_indexed(self, table, query):
        """That every tablet chooses an index by itself."""
        plan = self.run("shell", stdin=f"EXPLAIN {query};")
        searches = re.findall(r"(?m)^(?:search|walk) .* index of .*\n  tablets +(\d+)", plan)
        assert sum(map(int, searches)) == TABLETS[table], plan


def answers(lines):
    ends = [-1] + [i for i, line in enumerate(lines) if line == [END]]
    return [lines[start + 1 : end] for start, end in zip(ends, ends[1:], strict=False)]


def select(table, condition):
    return f"SELECT geometry FROM {table} WHERE {condition} MAX_VERSIONS 1 KEYS_ONLY"


def load_postgis(postgis, places):
    """Some 40 counties cross themselves or have a ring with no area, and PostGIS raises errors on
    those. Stele gets them as they are, and must answer as PostGIS does once it has mended them."""
    points = "".join(f"{c['id']}\t{c['country']}\tPOINT({c['lon']} {c['lat']})\n" for c in cities())
    script = "CREATE TABLE cities (id text PRIMARY KEY, country text, geometry geometry);"
    script += f"COPY cities FROM STDIN;\n{points}\\.\n"
    for table, features in places.items():
        lines = "".join(f"{f['id']}\t{json.dumps(f['geometry'])}\n" for f in features)
        script += f"""
            CREATE TEMPORARY TABLE {table}_json (id text, json text);
            COPY {table}_json FROM STDIN;\n{lines}\\.
            CREATE TABLE {table} AS
              SELECT id, ST_SetSRID(ST_GeomFromGeoJSON(json), 0) geometry FROM {table}_json;
            UPDATE {table} SET geometry = ST_MakeValid(geometry) WHERE NOT ST_IsValid(geometry);
            CREATE INDEX ON {table} USING gist (geometry);"""
    postgis.sql(script + "CREATE INDEX ON cities USING gist (geometry); ANALYZE")


def write_later(both, chance, held_back):
    """Leaves new, moved and deleted places in the memtables."""
    hql, sql = [], []
    american = [city["id"] for city in cities() if city["country"] in ("US", "FJ")]
    chosen = chance.sample(american, 300)
    for row in chosen[:100]:
        hql.append(f"DELETE * FROM cities WHERE ROW = '{row}'")
        sql.append(f"DELETE FROM cities WHERE id = '{row}'")
    for row in chosen[100:] + [f"{i}-new" for i in range(200)]:
        point = f"POINT({chance.uniform(-120, -75)} {chance.uniform(30, 48)})"
        hql.append(f"INSERT INTO cities VALUES ('{row}', 'geometry', '{point}')")
        hql.append(f"INSERT INTO cities VALUES ('{row}', 'country', 'ZZ')")
        sql.append(f"DELETE FROM cities WHERE id = '{row}'")
        sql.append(f"INSERT INTO cities VALUES ('{row}', 'ZZ', '{point}')")
    # PostGIS prints them as WKB in hex.
    rows = ", ".join(f"'{feature['id']}'" for feature in held_back)
    for row, shape in both.postgis.sql(f"SELECT * FROM counties WHERE id IN ({rows})"):
        hql.append(f"INSERT INTO counties VALUES ('{row}', 'geometry', '{shape}')")
    both.run("shell", stdin=";\n".join(hql) + ";")
    both.postgis.sql(";\n".join(sql))


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spatial")
    places = atlas()
    counties = [county for i, county in enumerate(places["counties"]) if i % 20]
    (folder / "counties.json").write_text(
        json.dumps({"type": "FeatureCollection", "features": counties})
    )
    (folder / "states.geojsonl").write_text("\n".join(map(json.dumps, places["states"])))
    inputs = {
        "cities": [
            CITIES,
            *f"--no-quotes --names {CITY_FIELDS} --point lon,lat --index country".split(),
        ],
        "counties": [folder / "counties.json"],
        "states": [folder / "states.geojsonl"],
    }
    with PostGis(SMALL) as postgis, Stele(folder / "stele") as stele:
        both = Both(stele, postgis)
        load_postgis(postgis, places)
        for table, arguments in inputs.items():
            both.run("import", *arguments, "--table", table, "--tablets", TABLETS[table])
            both.run("shell", "-e", f"ALTER TABLE {table} FIXED_TABLETS")
        mark = f"CREATE TABLE marks (m); INSERT INTO marks VALUES ('{END}', 'm', '');"
        both.run("shell", stdin=mark)
        write_later(both, random.Random(8), places["counties"][::20])
        yield both


@pytest.fixture
def chance(request):
    return random.Random(request.node.name)


def anywhere(chance):
    return chance.uniform(-124, -68), chance.uniform(26, 49)


def corners(both, table, chance):
    """Vertices of the table's shapes, so that a query's edges meet theirs."""
    vertex = "ST_GeometryN(ST_Points(geometry), 1)"
    rows = both.postgis.sql(f"SELECT ST_X({vertex}), ST_Y({vertex}) FROM {table} ORDER BY id")
    return [(float(x), float(y)) for x, y in chance.sample(rows, QUERIES)]


def boxes(both, table, chance):
    for x, y in corners(both, table, chance) + [anywhere(chance) for _ in range(QUERIES)]:
        right, top = x + 10 ** chance.uniform(-2, 1.2), y + 10 ** chance.uniform(-2, 1)
        yield f"BOX({x} {y}, {right} {top})", f"ST_MakeEnvelope({x}, {y}, {right}, {top})"


def in_both(texts):
    return [(text, f"'{text}'::geometry") for text in texts]


def points(both, table, chance):
    places = corners(both, table, chance) + [anywhere(chance) for _ in range(QUERIES)]
    return in_both(f"POINT({x} {y})" for x, y in places)


def lines(both, table, chance):
    paths = ([start, anywhere(chance), anywhere(chance)] for start in corners(both, table, chance))
    return in_both(f"LINESTRING({', '.join(f'{x} {y}' for x, y in path)})" for path in paths)


def states(both, _table, _chance):
    return in_both(shape for [shape] in both.postgis.sql("SELECT geometry FROM states ORDER BY id"))


@pytest.mark.parametrize("shapes", [boxes, points, lines, states])
@pytest.mark.parametrize("table", ["cities", "counties"])
def test_intersects(both, chance, table, shapes):
    conditions = [
        (f"INTERSECTS(geometry, '{ours}')", f"ST_Intersects(geometry, {theirs})")
        for ours, theirs in shapes(both, table, chance)
    ]
    assert sum(both.compare(table, conditions)) >= QUERIES


@pytest.mark.parametrize(
    ("table", "shapes"),
    [("cities", boxes), ("cities", points), ("cities", states)]
    + [("counties", boxes), ("counties", states)],
)
def test_within(both, chance, table, shapes):
    conditions = [
        (f"WITHIN(geometry, '{ours}')", f"ST_Within(geometry, {theirs})")
        for ours, theirs in shapes(both, table, chance)
    ]
    assert sum(both.compare(table, conditions)) >= QUERIES


@pytest.fixture(scope="module")
def globe(both):
    """Gives PostGIS a `geography`. Its edges are great circles, so they are cut short."""
    for table in ("cities", "counties"):
        both.postgis.sql(
            f"""ALTER TABLE {table} ADD geography geography;
            UPDATE {table} SET geography = ST_SetSRID(ST_Segmentize(geometry, 0.1), 4326);
            CREATE INDEX ON {table} USING gist (geography); ANALYZE {table}"""
        )


@pytest.mark.parametrize("table", ["cities", "counties"])
def test_within_metres(both, globe, chance, table):
    circles = [(*anywhere(chance), 10 ** chance.uniform(3, 5.7)) for _ in range(QUERIES)]
    circles += [(*place, metres) for place in FAR_PLACES for metres in (250e3, 900e3, 2500e3)]
    conditions = [
        (
            f"WITHIN_METRES(geometry, {x}, {y}, {metres})",
            f"ST_DWithin(geography, 'POINT({x} {y})'::geography, {metres})",
        )
        for x, y, metres in circles
    ]
    counts = both.compare(table, conditions)
    assert sum(counts[:QUERIES]) > QUERIES and sum(counts[QUERIES:]) > 100


def compare_nearest(both, table, asked, error):
    """Each is the arguments of NEAREST with {} for k, and the distance in SQL."""
    counts = [(1, 10, 50)[i % 3] for i in range(len(asked))]
    queries = [
        select(table, f"NEAREST(geometry, {hql.format(k)})") + " DISPLAY_DISTANCES"
        for (hql, _), k in zip(asked, counts, strict=True)
    ]
    # Rounding may settle a tie either way, so PostGIS lists some more.
    expected = both.sql(
        f"SELECT {sql}, id FROM {table} ORDER BY 1, 2 LIMIT {k + 10}"
        for (_, sql), k in zip(asked, counts, strict=True)
    )
    for query, k, ours, theirs in zip(queries, counts, both.hql(queries), expected, strict=True):
        distances = {row: float(distance) for distance, row in theirs}
        near = pytest.approx([float(distance) for distance, _ in ours], rel=1e-10, abs=error)
        assert len({row for _, row in ours}) == k
        assert [distances.get(row) for _, row in ours] == near, query
        assert list(distances.values())[:k] == near, query
    both.assert_indexed(table, queries[0])


@pytest.mark.parametrize("table", ["cities", "counties"])
def test_nearest_in_the_plane(both, chance, table):
    shapes = points(both, table, chance)[::2] + lines(both, table, chance)[::4]
    asked = [(f"'{ours}', {{}}", f"ST_Distance(geometry, {theirs})") for ours, theirs in shapes]
    compare_nearest(both, table, asked, error=1e-12)


def test_nearest_in_metres(both, globe, chance):
    places = [anywhere(chance) for _ in range(QUERIES // 2)] + FAR_PLACES
    asked = [
        (f"'POINT({x} {y})', {{}}, METRES", f"ST_Distance(geography, 'POINT({x} {y})'::geography)")
        for x, y in places
    ]
    compare_nearest(both, "cities", asked, error=1e-6)


@pytest.mark.parametrize("test", ["INTERSECTS", "WITHIN"])
@pytest.mark.parametrize(("left", "right"), [("cities", "counties"), ("counties", "states")])
def test_joins(both, left, right, test):
    join = f"FROM {left} a JOIN {right} b ON {{}}(a.geometry, b.geometry)"
    [ours] = both.hql(
        [f"SELECT a.geometry, b.geometry {join.format(test)} MAX_VERSIONS 1 KEYS_ONLY"]
    )
    theirs = both.postgis.sql(f"SELECT a.id, b.id {join.format('ST_' + test)} ORDER BY 1, 2")
    assert ours == theirs and len(ours) > 3000


def test_values(both):
    conditions = [(f"country = '{code}'",) * 2 for code in ("FJ", "NO", "US", "ZZ", "??")]
    conditions.append(("'SA' <= country < 'SK'", "country >= 'SA' AND country < 'SK'"))
    conditions.append(
        (
            "country = 'MX' AND INTERSECTS(geometry, 'BOX(-120 28, -90 35)')",
            "country = 'MX' AND ST_Intersects(geometry, ST_MakeEnvelope(-120, 28, -90, 35))",
        )
    )
    assert both.compare("cities", conditions)[3] == 400
