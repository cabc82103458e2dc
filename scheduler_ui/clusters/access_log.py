"""Records who gains and loses access to a cluster.

It listens to signals, because groups change in several admin forms and at each company sign-in.
"""

from collections.abc import Iterable
from contextvars import ContextVar
from typing import Any

from django.contrib.auth.models import Group, User
from django.db.models import Model
from django.db.models.signals import m2m_changed, pre_delete, pre_save
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse

from scheduler_ui.clusters import activity
from scheduler_ui.clusters.models import Cluster, Event
from scheduler_ui.clusters.permissions import COMMAND_LINE
from scheduler_ui.runtime.middleware import Handler

ROLES = ("viewers", "operators")
VERBS = {"post_add": "joined", "post_remove": "left"}

current_request: ContextVar[HttpRequest | None] = ContextVar("current_request", default=None)


def remember_request(get_response: Handler) -> Handler:
    """Middleware that lets the signals' receivers know who is acting."""

    def middleware(request: HttpRequest) -> HttpResponse:
        token = current_request.set(request)
        try:
            return get_response(request)
        finally:
            current_request.reset(token)

    return middleware


@receiver(m2m_changed, sender=Cluster.viewers.through)
@receiver(m2m_changed, sender=Cluster.operators.through)
def record_groups(sender: type[Model], instance: Cluster, action: str, pk_set: set[int], **context: Any) -> None:
    if action in VERBS:
        role = "viewers" if sender is Cluster.viewers.through else "operators"
        for group in Group.objects.filter(pk__in=pk_set):
            _record(instance, f"The group {group} {VERBS[action]} the {role}.")


@receiver(m2m_changed, sender=User.groups.through)
def record_members(instance: Any, action: str, pk_set: set[int], reverse: bool, **context: Any) -> None:
    if action in VERBS:
        users = User.objects.filter(pk__in=pk_set) if reverse else [instance]
        groups = [instance] if reverse else Group.objects.filter(pk__in=pk_set)
        for cluster, role, group in _roles_of(groups):
            for user in users:
                _record(cluster, f"{user} {VERBS[action]} the group {group}, whose members are {role}.")


@receiver(pre_delete, sender=Group)
def record_deleted_group(instance: Group, **context: Any) -> None:
    for cluster, role, group in _roles_of([instance]):
        _record(cluster, f"The group {group}, whose members were {role}, was deleted.")


@receiver(pre_delete, sender=User)
def record_deleted_user(instance: User, **context: Any) -> None:
    for cluster in _clusters_of(instance):
        _record(cluster, f"The user {instance} was deleted.")


@receiver(pre_save, sender=User)
def record_user_flags(instance: User, **context: Any) -> None:
    stored = User.objects.filter(pk=instance.pk).first() or User(is_active=instance.is_active)
    if stored.is_active != instance.is_active:
        for cluster in _clusters_of(stored):
            _record(cluster, f"The user {instance} was {'enabled' if instance.is_active else 'disabled'}.")
    if stored.is_superuser != instance.is_superuser:
        for cluster in Cluster.objects.order_by("pk"):
            _record(cluster, f"The user {instance} is {'now' if instance.is_superuser else 'no longer'} an admin.")


def _clusters_of(user: User) -> list[Cluster]:
    """Returns the clusters to which the user has access as an admin, or through a group."""
    if user.is_superuser:
        return list(Cluster.objects.order_by("pk"))
    return list(dict.fromkeys(cluster for cluster, _, _ in _roles_of(user.groups.all())))


def _roles_of(groups: Iterable[Group]) -> list[tuple[Cluster, str, Group]]:
    """Returns each cluster to which one of the groups has access, with the role and the group."""
    roles = []
    for group in groups:
        for role in ROLES:
            roles += [(cluster, role, group) for cluster in Cluster.objects.filter(**{role: group})]
    return sorted(roles, key=lambda each: each[0].pk)  # Two requests then lock the clusters in the same order.


def _record(cluster: Cluster, sentence: str) -> None:
    request = current_request.get()
    activity.record(cluster, Event.Action.ACCESS, request.user if request else COMMAND_LINE, sentence)
