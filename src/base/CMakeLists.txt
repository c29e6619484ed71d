stele_layer(base fmt::fmt Threads::Threads PkgConfig::uuid PkgConfig::xxhash)
