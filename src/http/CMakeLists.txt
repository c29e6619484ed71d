stele_layer(http stele_hql stele_net CURL::libcurl nlohmann_json::nlohmann_json)
