"""A model of YuniKorn: it loads and sizes queues, and places applications."""
