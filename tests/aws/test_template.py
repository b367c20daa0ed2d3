"""What the template must say, beyond what running it shows."""

import pytest

from tests.aws.cloud import Cloud, functions, resources, template
from tests.aws.roles import ACCOUNT, listed

QUEUES = resources("AWS::SQS::Queue")
MAPPINGS = [
    (function, event["Properties"])
    for function in functions().values()
    for event in function.get("Events", {}).values()
    if event["Type"] == "SQS"
]


@pytest.mark.parametrize(("function", "mapping"), MAPPINGS)
def test_a_queue_outwaits_its_function_and_has_a_dead_letter_queue_with_an_alarm(function, mapping):
    queue = QUEUES[mapping["Queue"]["Fn::GetAtt"][0]]
    dead = queue["RedrivePolicy"]["deadLetterTargetArn"]["Fn::GetAtt"][0]
    watched = [it["Dimensions"][0]["Value"] for it in resources("AWS::CloudWatch::Alarm").values()]
    assert queue["VisibilityTimeout"] > function["Timeout"]
    assert {"Fn::GetAtt": [dead, "QueueName"]} in watched
    assert mapping["FunctionResponseTypes"] == ["ReportBatchItemFailures"]
    assert mapping["BatchSize"] == 1 or not queue.get("FifoQueue")


def test_the_tables_outlive_the_stack_and_can_be_restored():
    for name, table in resources("AWS::DynamoDB::Table").items():
        assert template()["Resources"][name]["DeletionPolicy"].startswith("Retain")
        assert table["PointInTimeRecoverySpecification"]["PointInTimeRecoveryEnabled"]
        assert table["TimeToLiveSpecification"] == {"AttributeName": "expires", "Enabled": True}


def test_the_alarm_on_a_silent_scheduler_watches_what_a_round_sends(cloud):
    cloud.tick()
    alarm = resources("AWS::CloudWatch::Alarm")["SilentSchedulerAlarm"]
    assert alarm["TreatMissingData"] == "breaching"
    watched = f'"Namespace":"{alarm["Namespace"]}","Dimensions":[["{alarm["Dimensions"][0]["Name"]}"]]'
    assert f'{watched},"Metrics":[{{"Name":"{alarm["MetricName"]}"' in cloud.log.getvalue()


def test_a_stack_that_is_given_nothing_can_reach_nothing_but_its_own():
    with Cloud() as cloud:
        for function in cloud.functions.values():
            for statement in function.role.statements:
                assert all("*" not in action for action in listed(statement["Action"]))
                assert all("rowbell" in resource for resource in listed(statement["Resource"]))


def test_only_the_profiler_reaches_data_and_only_what_is_named():
    given = {"Buckets": "lake,raw", "SourceSecrets": "shop", "NotifySecrets": "slack", "AthenaWorkgroups": "checks"}
    with Cloud(**given, GlueDatabases="sales,hr") as cloud:

        def who_may(action, resource):
            return {name for name, it in cloud.functions.items() if it.role.allows(action, f"arn:aws:{resource}")}

        for action, named, other in (
            ("s3:GetObject", "s3:::raw/a.csv", "s3:::raw-private/a.csv"),
            ("s3:ListBucket", "s3:::lake", "s3:::lake2"),
            (
                "secretsmanager:GetSecretValue",
                f"secretsmanager:{ACCOUNT}:secret:shop-AbCdEf",
                f"secretsmanager:{ACCOUNT}:secret:shop-admin-AbCdEf",
            ),
            ("athena:StartQueryExecution", f"athena:{ACCOUNT}:workgroup/checks", f"athena:{ACCOUNT}:workgroup/primary"),
            ("glue:GetTable", f"glue:{ACCOUNT}:table/hr/people", f"glue:{ACCOUNT}:table/payroll/people"),
        ):
            assert (who_may(action, named), who_may(action, other)) == ({"Profiler"}, set())
        assert not who_may("s3:PutObject", "s3:::lake/a.csv")
        slack = f"secretsmanager:{ACCOUNT}:secret:slack-AbCdEf"
        assert who_may("secretsmanager:GetSecretValue", slack) == {"Scheduler", "Notifier"}


def test_athena_ses_and_sns_get_what_they_ask_of_their_caller():
    key = f"arn:aws:kms:{ACCOUNT}:key/1"
    with Cloud(AthenaWorkgroups="checks", EmailIdentities="example.com", KmsKeys=key) as cloud:
        for action, resource, names in (
            ("athena:GetDataCatalog", f"arn:aws:athena:{ACCOUNT}:datacatalog/other", {"Profiler"}),
            ("lakeformation:GetDataAccess", "*", {"Profiler"}),
            ("kms:GenerateDataKey", key, {"Profiler", "Notifier"}),
            ("ses:SendRawEmail", f"arn:aws:ses:{ACCOUNT}:configuration-set/default", {"Notifier"}),
            ("ses:SendRawEmail", f"arn:aws:ses:{ACCOUNT}:identity/example.org", set()),
        ):
            assert {name for name, it in cloud.functions.items() if it.role.allows(action, resource)} == names


def test_a_call_that_a_role_does_not_allow_is_noticed():
    with Cloud() as cloud:
        cloud.running = "Profiler"
        cloud.stack.tell("batch")
        assert cloud.denied == {("Profiler", "sqs:SendMessage", f"arn:aws:sqs:{ACCOUNT}:rowbell-notices")}
