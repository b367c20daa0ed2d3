"""The stack of the real template.yaml under moto, with a fake clock, and a pump in place of Lambda's pollers."""

import json
import os
from ast import literal_eval
from collections import Counter
from contextlib import ExitStack, redirect_stdout
from copy import deepcopy
from datetime import UTC, datetime, timedelta
from functools import cache
from importlib import import_module
from io import StringIO
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple
from unittest import mock

import boto3
import botocore.handlers
from click.testing import CliRunner
from moto import mock_aws
from samtranslator.translator.transform import transform
from samtranslator.yaml_helper import yaml_parse

from rowbell.aws import clients, handling, secrets, stack
from rowbell.cli import rowbell
from rowbell.stages.schedule import Round
from tests.aws.limits import within_limits
from tests.aws.roles import Role

ROOT = Path(__file__).parents[2]
NAME = "rowbell"
START = datetime(2026, 3, 2, 9, 30, tzinfo=UTC)
# Given an event source mapping, moto would run the function itself, in Docker.
KINDS = ("DynamoDB::Table", "SQS::Queue", "SNS::Topic", "IAM::Role", "Logs::LogGroup", "::Function", "::LayerVersion")
POLLERS = ("ReceiveMessage", "DeleteMessageBatch")  # the pump's own, when it runs one function inside another
CONTEXT = SimpleNamespace(get_remaining_time_in_millis=lambda: 900_000)


@cache
def template():
    return yaml_parse((ROOT / "template.yaml").read_text())


def resources(kind):
    return {name: it.get("Properties", {}) for name, it in template()["Resources"].items() if it["Type"] == kind}


def functions():
    return resources("AWS::Serverless::Function")


@cache
def cloudformation():
    """As `sam deploy` would send it, but with no code, and only those kinds of resource that tests use."""
    written = deepcopy(template())
    for name, resource in written["Resources"].items():
        for key in {"CodeUri", "ContentUri"} & resource.get("Properties", {}).keys():
            resource["Properties"][key] = "s3://code/nothing.zip"
        if name in functions():
            resource["Properties"]["FunctionName"] = name
    sent = transform(written, {}, SimpleNamespace(load=dict))
    sent["Resources"] = {name: it for name, it in sent["Resources"].items() if it["Type"].endswith(KINDS)}
    for name in ("Gateway", "UserPool", "UserPoolClient"):  # moto cannot make these, and only their ids are used
        sent["Parameters"][name] = {"Type": "String", "Default": name.lower()}
    return json.dumps(sent)


def _join_lists(parsed, **_):
    """AWS gives a list parameter back with its commas, and moto as Python's repr."""
    for given in (given for found in parsed.get("Stacks", ()) for given in found["Parameters"]):
        if given["ParameterValue"].startswith("["):
            given["ParameterValue"] = ",".join(literal_eval(given["ParameterValue"]))


class Function(NamedTuple):
    handler: object
    environment: dict
    role: Role
    queue: str | None
    batch_size: int


class Cloud(ExitStack):
    """Each call that a handler makes is held against its function's role, and against the limits of AWS."""

    def __init__(self, now=START, **parameters):
        super().__init__()
        self.now, self.parameters = now, parameters
        self.twice = False  # whether each message is delivered twice
        self.invocations, self.denied, self.log = Counter(), set(), StringIO()
        self.running, self.stirred = None, []

    def __enter__(self):
        self.enter_context(mock_aws())
        self._forget()
        self.callback(self._forget)
        self.enter_context(mock.patch.object(boto3, "DEFAULT_SESSION", None))
        self.enter_context(mock.patch.object(stack.Stack.__init__, "__defaults__", (None, self.clock, self._pause)))
        self.hook("before-parameter-build", self._authorize)
        self.hook("after-call.cloudformation.DescribeStacks", _join_lists)
        within_limits(SimpleNamespace(register=self.hook))
        self.sqs = clients.client("sqs")
        self._deploy()
        self.stack = stack.Stack(NAME)
        self.store = self.stack.store
        self._inbox = self.sqs.create_queue(QueueName="inbox")["QueueUrl"]
        topic = self.stack.resources.names["notice_topic"]
        raw = {"RawMessageDelivery": "true"}
        clients.client("sns").subscribe(TopicArn=topic, Protocol="sqs", Endpoint=self.arn(self._inbox), Attributes=raw)
        return self

    def hook(self, event, handler):
        """Reaches every session made from now on, the product's own too."""
        botocore.handlers.BUILTIN_HANDLERS.append((event, handler))
        self.callback(botocore.handlers.BUILTIN_HANDLERS.remove, (event, handler))

    def clock(self):
        return self.now

    def arn(self, url):
        return self.sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["QueueArn"])["Attributes"]["QueueArn"]

    def cli(self, *arguments):
        """Runs a command against the stack. While it waits, the stack works."""
        return CliRunner().invoke(rowbell, [*map(str, arguments), "--stack", NAME], catch_exceptions=False)

    def invoke(self, name, event):
        function = self.functions[name]
        self.invocations[name] += 1
        with mock.patch.dict(os.environ, function.environment), redirect_stdout(self.log):
            handling.logger().registered_handler.setStream(self.log)
            outer, self.running = self.running, name
            try:
                return function.handler(event, CONTEXT)
            finally:
                self.running = outer

    def tick(self, **later):
        """Moves the clock, and gives the scheduler its scheduled event."""
        self.now += timedelta(**later)
        return Round(**self.invoke("Scheduler", json.loads((ROOT / "events/scheduler.json").read_text())))

    def round(self, **later):
        done = self.tick(**later)
        self.pump()
        return done

    def pump(self):
        """Delivers messages until all queues are empty."""
        self.stirred = [function.queue for function in self.functions.values() if function.queue]
        while self.stirred:
            queue = self.stirred.pop()  # the last one sent to, so that a scan runs to its end before the next starts
            name = next(name for name, function in self.functions.items() if function.queue == queue)
            if records := self.receive(name):
                self.stirred.append(queue)
                self.deliver(name, records)

    def receive(self, name):
        function, messages = self.functions[name], []
        while (room := function.batch_size - len(messages)) and (some := self._messages(function.queue, min(room, 10))):
            messages += some
        return [
            {
                "messageId": message["MessageId"],
                "receiptHandle": message["ReceiptHandle"],
                "body": message["Body"],
                "attributes": message["Attributes"],
                "eventSource": "aws:sqs",
            }
            for message in messages
        ]

    def deliver(self, name, records):
        """What failed comes back at once, as it would when its visibility ran out."""
        queue = self.functions[name].queue
        for _ in range(1 + self.twice):
            failed = {it["itemIdentifier"] for it in self.invoke(name, {"Records": records})["batchItemFailures"]}
        for record in (record for record in records if record["messageId"] in failed):
            self.sqs.change_message_visibility(
                QueueUrl=queue, ReceiptHandle=record["receiptHandle"], VisibilityTimeout=0
            )
        self._delete(queue, [record["receiptHandle"] for record in records if record["messageId"] not in failed])

    def notices(self):
        """Takes what has been published on the stack's topic since the last look."""
        found = []
        while messages := self._messages(self._inbox, 10):
            found += [json.loads(message["Body"]) for message in messages]
            self._delete(self._inbox, [message["ReceiptHandle"] for message in messages])
        return found

    def dead_letters(self):
        urls = [url for url in self.sqs.list_queues()["QueueUrls"] if "-dead" in url]
        return [message["Body"] for url in urls for message in self._messages(url, 10)]

    def failures(self):
        return [line for line in self.log.getvalue().splitlines() if '"level":"ERROR"' in line]

    def _messages(self, url, most):
        answer = self.sqs.receive_message(QueueUrl=url, MaxNumberOfMessages=most, MessageSystemAttributeNames=["All"])
        return answer.get("Messages", [])

    def _delete(self, url, receipts):
        for at in range(0, len(receipts), 10):
            entries = [{"Id": str(n), "ReceiptHandle": receipt} for n, receipt in enumerate(receipts[at : at + 10])]
            self.sqs.delete_message_batch(QueueUrl=url, Entries=entries)

    def _pause(self, seconds):
        minute, self.now = self.now.minute, self.now + timedelta(seconds=seconds)
        if self.now.minute != minute:
            self.tick()
        self.pump()

    def _authorize(self, params, model, **_):
        if self.running and model.name == "SendMessageBatch":
            self.stirred.append(params["QueueUrl"])
        if self.running and model.name not in POLLERS:
            service = model.service_model.signing_name
            self.denied |= {
                (self.running, *it) for it in self.functions[self.running].role.denies(service, model.name, params)
            }

    def _deploy(self):
        formation, lambdas, iam = map(clients.client, ("cloudformation", "lambda", "iam"))
        s3, empty_zip = clients.client("s3"), b"PK\x05\x06" + bytes(18)
        s3.create_bucket(Bucket="code")
        s3.put_object(Bucket="code", Key="nothing.zip", Body=empty_zip)
        given = [{"ParameterKey": key, "ParameterValue": value} for key, value in self.parameters.items()]
        formation.create_stack(StackName=NAME, TemplateBody=cloudformation(), Parameters=given)
        self.functions = {}
        for name, written in functions().items():
            deployed = lambdas.get_function_configuration(FunctionName=name)
            module, _, handler = deployed["Handler"].partition(".")
            role = deployed["Role"].rpartition("/")[2]
            policies = iam.list_role_policies(RoleName=role)["PolicyNames"]
            documents = [iam.get_role_policy(RoleName=role, PolicyName=it)["PolicyDocument"] for it in policies]
            mapping = next((it["Properties"] for it in written.get("Events", {}).values() if it["Type"] == "SQS"), None)
            queue = mapping and mapping["Queue"]["Fn::GetAtt"][0]
            self.functions[name] = Function(
                getattr(import_module(f"{written['CodeUri'].strip('/').replace('/', '.')}.{module}"), handler),
                deployed["Environment"]["Variables"],
                Role(map(literal_eval, documents)),  # moto gives back Python's repr of what CloudFormation gave it
                queue and deployed["Environment"]["Variables"][f"ROWBELL_{queue.upper()}_QUEUE"],
                mapping and mapping["BatchSize"],
            )

    def _forget(self):
        for remembered in (clients.client, secrets._fetch, stack.own_stack):
            remembered.cache_clear()
