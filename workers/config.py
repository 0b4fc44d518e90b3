"""Settings of the trainer and of the local stack."""

from pathlib import Path

from pydantic import BaseModel, Field

from streams.config import LOCAL_KAFKA_PORT, LOCAL_REDIS_PORT


class TrainerConfig(BaseModel, extra="forbid"):
    train_every: float = Field(
        600, gt=0, description="Seconds between training runs. One with no new events is left out."
    )
    keep_models: int = Field(5, ge=2, description="Versions whose weights are kept for a rollback.")


class LocalConfig(BaseModel, extra="forbid"):
    data_dir: Path | None = Field(
        None, description="Where `up` keeps its state and logs. By default the user's data folder."
    )
    kafka_port: int = Field(LOCAL_KAFKA_PORT, ge=1, le=65535, description="Local Kafka's port.")
    redis_port: int = Field(LOCAL_REDIS_PORT, ge=1, le=65535, description="Local Redis' port.")
