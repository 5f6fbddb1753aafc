from typing import Any
from uuid import UUID

from django.urls import path

from apps.core.access import Caller, Role
from apps.core.api import View, route
from apps.core.serializers import PageQuery, page_of, present, present_page
from apps.notifications import selectors, services
from apps.notifications import serializers as shapes


class ChannelsView(View):
    @route("channels.list", who=Role.ADMIN, query=PageQuery, returns=page_of(shapes.ChannelOutput))
    def get(self, caller: Caller, **page: int) -> Any:
        """Every notification channel."""
        return present_page(shapes.ChannelOutput, selectors.channels(caller), **page)

    @route(
        "channels.add",
        who=Role.ADMIN,
        body=shapes.ChannelInput,
        returns=shapes.NewChannelOutput,
        status=201,
    )
    def post(self, caller: Caller, **fields: Any) -> Any:
        """Add an e-mail, chat or webhook channel."""
        channel, secret = services.add_channel(actor=caller, **fields)
        return present(shapes.ChannelOutput, channel) | {"secret": secret or None}


class ChannelView(View):
    @route(
        "channels.change", who=Role.ADMIN, body=shapes.ChannelChange, returns=shapes.ChannelOutput
    )
    def patch(self, caller: Caller, channel_id: UUID, **fields: Any) -> Any:
        """Change a channel, or switch it on or off."""
        channel = services.change_channel(actor=caller, channel_id=channel_id, **fields)
        return present(shapes.ChannelOutput, channel)

    @route("channels.remove", who=Role.ADMIN, returns=shapes.ChannelOutput)
    def delete(self, caller: Caller, channel_id: UUID) -> Any:
        """Remove a channel, and skip the messages that wait for it."""
        channel = services.remove_channel(actor=caller, channel_id=channel_id)
        return present(shapes.ChannelOutput, channel)


class TestView(View):
    @route("channels.test", who=Role.ADMIN, returns=shapes.DeliveryOutput, status=201)
    def post(self, caller: Caller, channel_id: UUID) -> Any:
        """Queue a test message."""
        delivery = services.send_test(actor=caller, channel_id=channel_id)
        return present(shapes.DeliveryOutput, delivery)


class DeliveriesView(View):
    @route(
        "deliveries.list",
        who=Role.ADMIN,
        query=shapes.DeliveryQuery,
        returns=page_of(shapes.DeliveryOutput),
    )
    def get(self, caller: Caller, limit: int, offset: int, **filters: Any) -> Any:
        """The outbox, newest first."""
        rows = selectors.deliveries(caller, **filters)
        return present_page(shapes.DeliveryOutput, rows, limit=limit, offset=offset)


class RetryView(View):
    @route("deliveries.retry", who=Role.ADMIN, returns=shapes.DeliveryOutput)
    def post(self, caller: Caller, delivery_id: UUID) -> Any:
        """Try a failed or pending message again now."""
        return present(shapes.DeliveryOutput, services.retry(actor=caller, delivery_id=delivery_id))


urlpatterns = [
    path("notifications/channels", ChannelsView.as_view()),
    path("notifications/channels/<uuid:channel_id>", ChannelView.as_view()),
    path("notifications/channels/<uuid:channel_id>/test", TestView.as_view()),
    path("notifications/deliveries", DeliveriesView.as_view()),
    path("notifications/deliveries/<uuid:delivery_id>/retry", RetryView.as_view()),
]
