stele_layer(geometry stele_base PkgConfig::geos PkgConfig::geographiclib simdjson::simdjson)
