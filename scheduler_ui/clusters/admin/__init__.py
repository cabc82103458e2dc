"""Our pages in the Django admin. Importing these modules registers them."""

from django.contrib import admin

from scheduler_ui.clusters.admin import applications, clusters, queues, receivers, templates, versions

__all__ = ["applications", "clusters", "queues", "receivers", "templates", "versions"]

admin.site.site_header = admin.site.site_title = "Scheduler UI admin"
admin.site.index_title = "Clusters and people"
