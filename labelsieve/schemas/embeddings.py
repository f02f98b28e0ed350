"""What passes between processes when workers share embeddings."""

from pathlib import Path

from labelsieve.schemas.common import Schema


class ShardTask(Schema):
    """Texts that any worker may embed."""

    model: str
    plain_pooling: bool
    prefix: str
    """How the owner's cache files begin. It differs if the model's version does."""
    series: str
    size: int
    texts: list[str]


class ShardFile(Schema):
    path: Path
    """Of a `ShardTask`."""
    size: int


class CacheRequest(Schema):
    """Asks for the stored embeddings of the job's datasets. The answer is null, once they are."""

    folder: str
    """The name of the job's own cache folder."""
    prefix: str


class ShardTurn(Schema):
    """The answer to a child that is ready for a shard."""

    number: int | None
    """None when all are done."""
    elsewhere: int
    """The size of those that other workers have finished."""


class EmbeddingNews(Schema):
    """From a job's child to its worker. Exactly one field is set."""

    wanted: CacheRequest | None = None
    written: Path | None = None
    """A new file in the job's own cache folder."""
    shards: list[ShardFile] | None = None
    """Work to share out. The child is ready for its first shard."""
    shard_done: bool = False
    """The child is ready for another."""
