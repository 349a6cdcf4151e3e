from datetime import datetime

from sqlmodel import Field, SQLModel

from bot.db.columns import create_json_field


class ClusterNode(SQLModel, table=True):
    """A running `serve` process on a shared database."""

    __tablename__ = "cluster_node"

    id: str = Field(primary_key=True)
    heartbeat_at: datetime
    """Set from the database's clock, because the nodes' clocks may differ."""
    is_leader: bool = False
    channel_errors: dict[str, str] = create_json_field(dict[str, str], default_factory=dict)
    """The connection error of each disconnected channel."""
