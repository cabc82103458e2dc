"""YuniKorn's REST protocol, answered from our store."""
