#!/bin/bash
# Usage: demo.sh STELE FOLDER
# Loads Unihan into a database in FOLDER, and shows some queries on it.
set -euo pipefail
stele=$1
folder=$2

# Prints a comment, a statement and its result.
show() {
  printf '\n# %s\nstele> %s;\n' "$1" "$2"
  "$stele" shell --data "$folder/data" -e "$2"
}

mkdir -p "$folder"
/usr/bin/python3 "$(dirname "$0")/unihan.py" >"$folder/unihan.tsv"
"$stele" shell --data "$folder/data" -e "DROP TABLE IF EXISTS unihan"

show "A row for each character, and a family for each of Unihan's files." \
  "CREATE TABLE unihan (readings, variants, numeric, strokes, sources, dictionary, indices, mappings,
         ACCESS GROUP language (readings, variants, numeric))"
show "The input has a cell on each line." \
  "LOAD DATA INFILE NO_ESCAPE '$folder/unihan.tsv' INTO TABLE unihan"
show "How much is there?" \
  "SELECT COUNT(*) FROM unihan"
show "One family of one row." \
  "SELECT readings FROM unihan WHERE ROW = '水'"
show "Rows are sorted, so characters with the same radical are neighbours." \
  "SELECT readings:kDefinition FROM unihan WHERE ROW >= '木' LIMIT 5"
show "The same, backwards." \
  "SELECT readings:kDefinition FROM unihan WHERE ROW < '木' LIMIT 3 REVERSE"
show "Qualifiers by prefix." \
  "SELECT readings:^kJapanese FROM unihan WHERE (ROW = '山' OR ROW = '川')"
show "Values by regular expression." \
  "SELECT readings:kDefinition FROM unihan WHERE VALUE REGEXP '^(a )?stone tablet'"
show "Choose rows by one column and print others: what takes 48 strokes?" \
  "SELECT readings:kMandarin, readings:kDefinition FROM unihan WHERE sources:kTotalStrokes = '48'"

printf '\nTry your own: %s shell --data %s\n' "$stele" "$folder/data"
