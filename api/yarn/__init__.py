"""The ResourceManager's REST protocol, answered from our store."""
