"""What a file cannot always say about itself."""

from pydantic import BaseModel, ConfigDict, Field


class FileConfig(BaseModel):
    model_config = ConfigDict(extra="forbid")

    user_column: str | None = Field(
        None, description="A ratings file's column of user ids, by name or by position from 1."
    )
    item_column: str | None = Field(None, description="A ratings file's column of item ids.")
    rating_column: str | None = Field(None, description="A ratings file's column of ratings.")
    time_column: str | None = Field(
        None, description="A ratings file's column of times, or 'none' to go by row order."
    )
    date_format: str | None = Field(
        None, description="How a ratings file writes dates, in strftime codes, such as %d/%m/%Y."
    )
    file_encoding: str = Field(
        "utf-8", description="A ratings file's text encoding, such as cp1252 or utf-16."
    )
    catalog_id_column: str | None = Field(None, description="An items file's column of item ids.")
    title_column: str | None = Field(None, description="An items file's column of titles.")
    categories_column: str | None = Field(None, description="An items file's column of categories.")
