"""Two users who may do everything, for tests that call services directly."""

from scheduler_ui.clusters.permissions import trusted_user

ANA = trusted_user("ana")
BO = trusted_user("bo")
