"""The settings of YuniKorn as forms present them. Start at `catalog`."""
