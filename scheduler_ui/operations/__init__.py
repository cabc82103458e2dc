"""Running a site: `serve`, background work, health checks, metrics, backups and upgrades."""
