"""What a file cannot always say about itself."""

from pydantic import BaseModel, ConfigDict, Field


class FileConfig(BaseModel):
    model_config = ConfigDict(extra="forbid")

    user_column: str | None = Field(
        None, description="The file's column of user ids, by name or by position from 1."
    )
    item_column: str | None = Field(
        None, description="The file's column of item ids, by name or by position from 1."
    )
    rating_column: str | None = Field(
        None, description="The file's column of ratings, by name or by position from 1."
    )
    time_column: str | None = Field(
        None, description="The file's column of times, by name or by position from 1, or 'none'."
    )
    date_format: str | None = Field(
        None, description="How the file writes dates, in strftime codes, such as %d/%m/%Y."
    )
