"""`make demo-aws`: the story of `rowbell demo`, through the stack's handlers, queues and tables under moto."""

import os
from datetime import UTC, datetime, time, timedelta
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

from rowbell.aws.clients import client
from rowbell.cli.output import console, print_table, progress_bar
from rowbell.cli.results import print_results
from rowbell.demo.data import Shop
from rowbell.demo.story import SCANS, TRIAGE
from rowbell.model import group_text
from rowbell.stages.findings import findings
from rowbell.store.anomalies import open_anomalies
from rowbell.store.claims import VERDICTS
from rowbell.store.jobs import jobs
from tests.aws.cloud import NAME, Cloud

BUCKET = "shop"


def tell_story(cloud, folder, nights, watch):
    """Each night, the files are put in S3 and the scheduler finds the tables due. Gives the last night's verdicts."""
    today, s3, path = cloud.now.date(), client("s3"), folder / "rowbell.yaml"
    s3.create_bucket(Bucket=BUCKET)
    shop = Shop(folder, today)
    path.write_text((files("rowbell.demo") / "rowbell.yaml").read_text().replace(": data/", f": s3://{BUCKET}/"))
    console().print(f"$ rowbell apply --stack {NAME}\n{cloud.cli('apply', '-c', path).output}")
    for ago in reversed(range(nights)):
        watch(nights - ago - 1, nights)
        shop.as_of(ago)
        for file in shop.folder.iterdir():
            s3.put_object(Bucket=BUCKET, Key=file.name, Body=file.read_bytes())
        cloud.now = datetime.combine(today - timedelta(days=ago), time(), UTC)
        cloud.round()
        if ago in TRIAGE:
            check, status, note = TRIAGE[ago]
            cloud.now += timedelta(hours=9)
            for anomaly in [each for each in open_anomalies(cloud.store) if each.check == check]:
                cloud.cli("anomalies", "set", anomaly.id, status, "--note", note)
            cloud.pump()
    return VERDICTS.of_job(cloud.store, next(jobs(cloud.store)).id)


def main(nights=SCANS):
    os.environ.update(AWS_DEFAULT_REGION="us-east-1", AWS_EC2_METADATA_DISABLED="true")
    out = console()
    out.print("The resources of template.yaml are made in moto, a stand-in for AWS. No account is used.\n")
    with Cloud(datetime.now(UTC), Buckets=BUCKET) as cloud, TemporaryDirectory() as folder:
        with progress_bar("Scanning", "nights") as watch:
            verdicts = tell_story(cloud, Path(folder), nights, watch)
        out.print(f"A made-up web shop's files in S3 were scanned on {nights} nights. This is the last night's scan:\n")
        print_results(list(findings(verdicts)), everything=True)
        out.print("\nWhat was published on the stack's SNS topic:\n")
        events = [(event["kind"], event["anomaly"]) for notice in cloud.notices() for event in notice["events"]]
        rows = [
            (it["updated_at"][:10], kind, it["status"], it["table"], f"{it['check']} {group_text(it['group'])}")
            for kind, it in events
        ]
        print_table(("day", "event", "status", "table", "check"), rows)
        calls = ", ".join(f"{name.lower()} {times}" for name, times in cloud.invocations.items())
        out.print(f"\nCalls of the handlers: {calls}.")
        if problems := [*cloud.failures(), *cloud.denied]:
            raise SystemExit(f"A handler failed, or did what its role does not allow: {problems}")
        out.print("Each call to AWS was allowed by its function's role. To deploy it, see docs/deploy.md.")


if __name__ == "__main__":
    main()
