"""`deskhand tokens`."""

from typing import Annotated

import typer

from bot.cli.agent_context import open_operator_session
from bot.cli.database import open_database
from bot.cli.output import JsonOption, print_json, print_stderr, print_text
from bot.config.api_scopes import ApiScope
lazy from bot.auth import api_tokens
lazy from bot.config.loader import load_config
lazy from bot.config.settings import load_settings
lazy from bot.db.models.api import ApiToken
lazy from bot.dry_run import create_caller

tokens_app = typer.Typer(help="Manage HTTP API tokens.", no_args_is_help=True)

TokenNameArgument = Annotated[str, typer.Argument(help="The token's name, such as shop-widget.")]


@tokens_app.command()
def add(
    name: TokenNameArgument,
    scope: Annotated[
        list[ApiScope] | None, typer.Option(help="A scope to grant. Repeatable. Defaults to conversations.")
    ] = None,
    role: Annotated[str, typer.Option(help="The role whose knowledge and tools the token can use.")] = "customer",
    person: Annotated[str | None, typer.Option(help="The console account that it acts as and is deleted with.")] = None,
    hours: Annotated[float | None, typer.Option(help="Hours until it expires. Defaults to no expiry.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Create a token and print its secret, which is shown only once."""
    settings = load_settings()
    caller = create_caller(load_config(settings.config_path, required=settings.config is not None), role)
    with open_operator_session() as (session, operator):
        token, secret = api_tokens.create_token(
            session, name, operator, scopes=scope or [ApiScope.CONVERSATIONS], role=role, account=person, hours=hours
        )
    _print_secret(token, secret, as_json)
    readable_knowledge = "public knowledge only" if caller.audience == "public" else "the team's knowledge too"
    print_stderr(f"Save the secret now, since it cannot be shown again. The token reads {readable_knowledge}.")


@tokens_app.command("list")
def list_tokens(as_json: JsonOption = False) -> None:
    """Show the tokens, without their secrets."""
    with open_database() as database, database.open_read_session() as session:
        stored_tokens = api_tokens.list_tokens(session)
    for token in stored_tokens:
        if as_json:
            print_json(_serialize_token(token))
        else:
            account_name, scopes = token.account_name or "service", ",".join(token.scopes)
            print_text(f"{token.name}  {account_name}  {token.role}  {scopes}  {_describe_expiry(token)}")
    if not stored_tokens:
        print_stderr("There is no token yet. Create one with `deskhand tokens add NAME`.")


@tokens_app.command()
def rotate(name: TokenNameArgument, as_json: JsonOption = False) -> None:
    """Replace a token's secret immediately, and print the new one. The token keeps its conversations."""
    with open_operator_session() as (session, operator):
        token, secret = api_tokens.rotate_token(session, name, operator)
    _print_secret(token, secret, as_json)


@tokens_app.command()
def revoke(name: TokenNameArgument) -> None:
    """Revoke a token immediately. Its conversations remain in the console."""
    with open_operator_session() as (session, operator):
        api_tokens.revoke_token(session, name, operator)
    print_stderr(f"{name} is revoked.")


def _print_secret(token: ApiToken, secret: str, as_json: bool) -> None:
    if as_json:
        print_json(_serialize_token(token) | {"secret": secret})
    else:
        print_text(secret)


def _serialize_token(token: ApiToken) -> dict[str, object]:
    return {
        "name": token.name,
        "scopes": token.scopes,
        "role": token.role,
        "person": token.account_name,
        "created_at": token.created_at.isoformat(),
        "expires_at": token.expires_at and token.expires_at.isoformat(),
    }


def _describe_expiry(token: ApiToken) -> str:
    if token.expires_at is None:
        return "permanent"
    return f"{'expired' if token.has_expired else 'until'} {token.expires_at:%Y-%m-%d %H:%M} UTC"
