"""An object store on S3, or on any server that speaks it and honours conditional writes."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from probekeeper.errors import ConflictError, StoreError
from probekeeper.store.objects import AccessDeniedError, MissingObjectError

_CONFIG = Config(
    connect_timeout=10,
    read_timeout=60,
    retries={"mode": "standard", "max_attempts": 3},
    max_pool_connections=16,
    # Many S3 servers refuse the trailing checksums that boto3 otherwise sends.
    request_checksum_calculation="when_required",
    response_checksum_validation="when_required",
)


class S3Store:
    def __init__(self, url: str, endpoint: str | None = None, login: Mapping[str, str] | None = None) -> None:
        """Connects. `login` holds arguments of boto3.Session, which win over the AWS_* variables."""
        self.bucket, _, prefix = url.removeprefix("s3://").partition("/")
        self.prefix = f"{prefix.strip('/')}/" if prefix.strip("/") else ""
        with self._translated_faults(""):
            self.client = boto3.Session(**(login or {})).client("s3", endpoint_url=endpoint, config=_CONFIG)

    def get(self, key: str, offset: int = 0, length: int | None = None) -> bytes:
        last = "" if length is None else offset + length - 1
        part = {"Range": f"bytes={offset}-{last}"} if offset or length is not None else {}
        with self._translated_faults(key):
            return self.client.get_object(Bucket=self.bucket, Key=self.prefix + key, **part)["Body"].read()

    def get_tagged(self, key: str) -> tuple[bytes, str]:
        with self._translated_faults(key):
            reply = self.client.get_object(Bucket=self.bucket, Key=self.prefix + key)
            return reply["Body"].read(), reply["ETag"]

    def put(
        self,
        key: str,
        data: bytes,
        *,
        content_type: str = "application/octet-stream",
        cache_control: str | None = None,
        if_absent: bool = False,
        if_tag: str | None = None,
        same_as: str | None = None,
    ) -> None:
        options = {"CacheControl": cache_control, "IfNoneMatch": "*" if if_absent else None, "IfMatch": if_tag}
        sent = {name: value for name, value in options.items() if value}
        write = partial(self.client.put_object, Bucket=self.bucket, Key=self.prefix + key, ContentType=content_type)
        try:
            with self._translated_faults(key):
                write(Body=data, **sent)
        except ConflictError:
            # Ceph and DigitalOcean Spaces refuse the right tag unless it has no quotes. The write stays conditional,
            # and is tried only if the tag is still right, since another server may ignore a tag without quotes.
            if not if_tag or if_tag == if_tag.strip('"') or self.get_tagged(key)[1] != if_tag:
                raise
            with self._translated_faults(key):
                write(Body=data, **sent | {"IfMatch": if_tag.strip('"')})

    def keys(self, prefix: str = "") -> Iterator[str]:
        return (key for key, _ in self._listing(prefix))

    def stamps(self, prefix: str) -> dict[str, str]:
        return dict(self._listing(prefix))

    def _listing(self, prefix: str) -> Iterator[tuple[str, str]]:
        with self._translated_faults(prefix):
            pages = self.client.get_paginator("list_objects_v2").paginate(
                Bucket=self.bucket, Prefix=self.prefix + prefix
            )
            for page in pages:
                for item in page.get("Contents", ()):
                    yield item["Key"].removeprefix(self.prefix), f"{item.get('ETag')} {item.get('LastModified')}"

    def delete(self, key: str) -> None:
        with self._translated_faults(key):
            self.client.delete_object(Bucket=self.bucket, Key=self.prefix + key)

    def clear_unfinished(self, folder: str) -> None:
        """Does nothing: an upload that is cut short leaves nothing."""

    def address(self, key: str = "") -> str:
        return f"s3://{self.bucket}/{self.prefix}{key}"

    @contextmanager
    def _translated_faults(self, key: str) -> Iterator[None]:
        try:
            yield
        except (BotoCoreError, ClientError, ValueError) as error:
            code = error.response["Error"].get("Code") if isinstance(error, ClientError) else None
            if code == "NoSuchKey":
                raise MissingObjectError(f"{self.address(key)} does not exist.") from None
            if code == "InvalidRange":
                raise MissingObjectError(f"{self.address(key)} is cut short. Copy it from a backup.") from None
            if code in ("PreconditionFailed", "ConditionalRequestConflict"):
                raise ConflictError(f"Another process wrote {self.address(key)} first. Run again.") from None
            raise (AccessDeniedError if code == "AccessDenied" else StoreError)(
                f"Cannot use {self.address(key)}: {error}. "
                "Check that the bucket exists, and s3_endpoint and the AWS_* variables; then run again."
            ) from error
