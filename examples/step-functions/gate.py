"""Asks a deployed Rowbell for a scan, and waits for its verdict."""

import os

import rowbell


def handler(event, context):
    report = rowbell.scan(stack=os.environ["STACK"], tables=event["tables"], at=event["at"], strict=True)
    report.raise_unless_ok()  # Step Functions sees the error as ScanFailed
    return {"job_id": report.job_id}
