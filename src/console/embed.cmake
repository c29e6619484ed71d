# Writes OUTPUT, which defines WebFiles (web_files.h) as the files of FOLDER.
file(GLOB names RELATIVE ${FOLDER} ${FOLDER}/*.html ${FOLDER}/*.css ${FOLDER}/*.js ${FOLDER}/*.svg)
set(entries "")
foreach(name ${names})
  file(READ ${FOLDER}/${name} hex HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
  string(APPEND entries "    {\"${name}\", \"${escaped}\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"console/web_files.h\"

std::span<const stele::console::WebFile> stele::console::WebFiles() {
  static constexpr WebFile kFiles[] = {
${entries}  };
  return kFiles;
}
")
