stele_layer(hql stele_client)
