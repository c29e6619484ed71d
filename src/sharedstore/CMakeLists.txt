stele_layer(sharedstore stele_store CURL::libcurl EXPAT::EXPAT OpenSSL::Crypto
            nlohmann_json::nlohmann_json)
