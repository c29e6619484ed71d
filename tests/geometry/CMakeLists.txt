stele_test(geometry stele_geometry)
