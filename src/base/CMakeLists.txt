stele_layer(base fmt::fmt Threads::Threads PkgConfig::uuid PkgConfig::xxhash
            protobuf::libprotobuf-lite)
# hash.cc configures xxHash otherwise than hasher.cc does.
stele_apart(failure_points.cc hash.cc)
