from uuid import UUID

from django.conf import settings
from django.http import HttpRequest, HttpResponseBase
from django.urls import path, reverse
from django.utils.translation import gettext as _

from apps.accounts import selectors as people
from apps.accounts.models import Group
from apps.approvals.models import Priority
from apps.core.access import Caller, Role
from apps.core.serializers import parse
from apps.dashboard.pages import done, filled, page, paged, render, stay
from apps.notifications import selectors, services
from apps.notifications.models import Kind, Status
from apps.notifications.serializers import ChannelChange, ChannelInput


@page(Role.ADMIN, methods="GET POST")
def notifications(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    if request.method == "POST":
        given = filled(request.POST, "name", "kind", "url", "least_priority", "group")
        channel, secret = services.add_channel(actor=caller, **parse(ChannelInput, given))
        if secret:
            return render(request, caller, "notifications/_secret.html", secret=secret)
        return done(request, reverse("notifications"), _("Added %(name)s.") % {"name": channel})
    channels, status = list(selectors.channels(caller)), request.GET.get("status", "")
    mails = any(channel.kind == Kind.EMAIL for channel in channels)
    unaddressed = people.people(caller).filter(is_active=True, email="")
    return render(
        request,
        caller,
        "notifications/notifications.html",
        channels=channels,
        rows=paged(request, selectors.deliveries(caller, status=status)),
        shown=status,
        tabs=[("", _("All")), *((s.value, s.label) for s in (Status.PENDING, Status.FAILED))],
        priorities=reversed(Priority.choices),
        groups=Group.objects.all(),
        has_mail_server=bool(settings.WISHUB_SMTP_URL),
        has_public_url=bool(settings.WISHUB_PUBLIC_URL),
        unaddressed=[u for u in unaddressed if set(u.roles) - {Role.VIEWER}] if mails else [],
    )


@page(Role.ADMIN, methods="POST")
def change(request: HttpRequest, caller: Caller, channel_id: UUID) -> HttpResponseBase:
    fields = parse(ChannelChange, filled(request.POST, "is_enabled"))
    services.change_channel(actor=caller, channel_id=channel_id, **fields)
    return stay(request, reverse("notifications"))


@page(Role.ADMIN, methods="POST")
def remove(request: HttpRequest, caller: Caller, channel_id: UUID) -> HttpResponseBase:
    services.remove_channel(actor=caller, channel_id=channel_id)
    return stay(request, reverse("notifications"))


@page(Role.ADMIN, methods="POST")
def send_test(request: HttpRequest, caller: Caller, channel_id: UUID) -> HttpResponseBase:
    services.send_test(actor=caller, channel_id=channel_id)
    return stay(request, reverse("notifications"))


@page(Role.ADMIN, methods="POST")
def retry(request: HttpRequest, caller: Caller, delivery_id: UUID) -> HttpResponseBase:
    services.retry(actor=caller, delivery_id=delivery_id)
    return stay(request, reverse("notifications"))


urlpatterns = [
    path("notifications", notifications, name="notifications"),
    path("notifications/channels/<uuid:channel_id>/change", change, name="channel-change"),
    path("notifications/channels/<uuid:channel_id>/remove", remove, name="channel-remove"),
    path("notifications/channels/<uuid:channel_id>/test", send_test, name="channel-test"),
    path("notifications/deliveries/<uuid:delivery_id>/retry", retry, name="delivery-retry"),
]
