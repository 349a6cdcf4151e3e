from tests.bot.installation import UNANSWERABLE_QUESTION
from tests.fakes.channel import InMemoryChannel, build_message


async def test_pages_render_conversation_of_custom_channel(installation, console):
    channel = InMemoryChannel()
    await console.start_server(extra_channels=[channel])
    await channel.receive_message(build_message(UNANSWERABLE_QUESTION))
    await installation.wait_until_idle()
    client = await console.create_authenticated_client(role="admin")

    assert "/conversations/1" in await client.read_page("/", channel="memory")
    assert "/conversations/1" not in await client.read_page("/", channel="email")
    assert "Goes to their conversation on the in-memory channel." in await client.read_page("/conversations/1")
    assert "<dt>Memory</dt>" in await client.read_page("/channels")
    await client.read_page("/dashboard")
