"""Files in S3, through boto3's default session."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError, ParamValidationError

from rowbell.errors import SourceError, TableError
from rowbell.sources.files.location import WILDCARD, Glob, Location

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer
    from botocore.response import StreamingBody

MISSING = ("404", "NoSuchKey")
DENIED = ("403", "AccessDenied", "AllAccessDisabled")
BAD_CREDENTIALS = ("InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken", "InvalidToken")
REASONS = {
    **dict.fromkeys(MISSING, "it is no longer there"),
    **dict.fromkeys(DENIED, "access is denied. Allow s3:ListBucket and s3:GetObject, and kms:Decrypt if it has a key"),
    "NoSuchBucket": "there is no such bucket",
    "PreconditionFailed": "it changed during the scan. Scan again",
    "InvalidObjectState": "it is archived. Restore it, or leave it out of the path",
}


class Listed(NamedTuple):
    size: int
    etag: str


class S3(Location):
    def __init__(self) -> None:
        with _explained("S3"):
            config = Config(retries={"mode": "standard"}, connect_timeout=10, max_pool_connections=32)
            self._client = boto3.client("s3", config=config)
        self._listed: dict[str, Listed] = {}

    def version(self, path: str) -> str | None:
        bucket, key = _split(path)
        if not key or key.endswith("/"):
            return None
        with _explained(path):
            try:
                head = self._client.head_object(Bucket=bucket, Key=key)
            except ClientError as error:
                # An answer to HEAD has no body, so the listing that follows gives the better reason.
                if error.response["Error"]["Code"] in ("400", *MISSING, *DENIED):
                    return None
                raise
        self._listed[path] = Listed(head["ContentLength"], head["ETag"])
        return head["ETag"]

    def root(self, path: str) -> str:
        wild = WILDCARD.search(path)
        return f"{path[: wild.start()].rpartition('/')[0] if wild else path.rstrip('/')}/"

    def walk(self, root: str, glob: Glob) -> Iterator[tuple[str, str]]:
        bucket, folder = _split(root)
        prefix = folder + WILDCARD.split(glob.parts[0])[0]
        flat = glob.parts != ["**"] and len(glob.parts) == 1
        with _explained(root):
            pages = self._client.get_paginator("list_objects_v2")
            for page in pages.paginate(Bucket=bucket, Prefix=prefix, Delimiter="/" if flat else ""):
                for below in page.get("CommonPrefixes", []):
                    yield below["Prefix"][len(folder) :], ""
                for item in page.get("Contents", []):
                    name = item["Key"][len(folder) :]
                    self._listed[root + name] = Listed(item["Size"], item["ETag"])
                    yield name, item["ETag"]

    def listed(self, path: str) -> Listed:
        """An object as it was when listed. Every read asks for that very version, so that none mixes two."""
        if path not in self._listed and self.version(path) is None:
            raise TableError(f"There is no file at {path}.")
        return self._listed[path]

    def open(self, path: str) -> BinaryIO:
        bucket, key = _split(path)
        with _explained(path):
            body = self._client.get_object(Bucket=bucket, Key=key, IfMatch=self.listed(path).etag)["Body"]
        return io.BufferedReader(Download(path, body))

    def start(self, path: str, size: int) -> bytes:
        return self.read(path, 0, size)

    def read(self, path: str, start: int, end: int) -> bytes:
        bucket, key = _split(path)
        size, etag = self.listed(path)
        if start >= min(end, size):
            return b""
        with _explained(path):
            span = f"bytes={start}-{min(end, size) - 1}"
            return self._client.get_object(Bucket=bucket, Key=key, IfMatch=etag, Range=span)["Body"].read()


class Download(io.RawIOBase):
    def __init__(self, path: str, body: "StreamingBody") -> None:
        self._path, self._body = path, body

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        view = memoryview(buffer)
        with _explained(self._path):
            data = self._body.read(len(view))
        view[: len(data)] = data
        return len(data)

    def close(self) -> None:
        self._body.close()
        super().close()


def _split(path: str) -> tuple[str, str]:
    bucket, _, key = path.removeprefix("s3://").partition("/")
    return bucket, key


@contextmanager
def _explained(path: str) -> Iterator[None]:
    try:
        yield
    except ClientError as error:
        code = error.response["Error"]["Code"]
        if code in BAD_CREDENTIALS:
            raise SourceError(f"S3 refused the AWS credentials ({code}). Sign in again.") from None
        raise TableError(f"{path} cannot be read: {REASONS.get(code, f'S3 answered {code}')}.") from None
    except NoCredentialsError:
        raise SourceError("S3 needs AWS credentials, and none were found. Set AWS_PROFILE or sign in.") from None
    except ParamValidationError:
        raise TableError(f"{path} is not an address in S3. Write s3://bucket/key, with a plain bucket name.") from None
    except BotoCoreError as error:
        raise SourceError(f"S3 cannot be reached: {error}") from None
