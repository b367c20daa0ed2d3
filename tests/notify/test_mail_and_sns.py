import email
import email.policy
import json
import socket
import ssl

import boto3
import pytest
import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from moto import mock_aws
from moto.core import DEFAULT_ACCOUNT_ID
from moto.ses import ses_backends

from tests.notify.test_http_channels import HOSTILE
from tests.notify.world import anomaly

SENDER = "rowbell@example.com"
ENCODED = "=?utf-8?q?x=0D=0ABcc:_eve@example.com?="


def parsed(raw):
    """What RFC 5322 and a 7-bit server allow."""
    assert raw.isascii() and all(len(line) <= 998 and b"\n" not in line for line in raw.split(b"\r\n"))
    return email.message_from_bytes(raw, policy=email.policy.default)


@pytest.fixture
def smtp(tmp_path, monkeypatch):
    """Starts a mail server for a scheme, with a certificate that is trusted, and returns its address and inbox."""
    authority, context, started = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH), []
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))

    class Inbox(list):
        async def handle_DATA(self, server, session, envelope):
            self.append(envelope)
            return "250 OK"

    def start(scheme):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        options = {
            "smtp": {"tls_context": context, "require_starttls": True, "auth_required": True},
            "smtps": {"ssl_context": context, "auth_require_tls": False},
            "smtp+plain": {"auth_require_tls": False},
        }[scheme]
        inbox = Inbox()

        def sign_in(server, session, envelope, mechanism, login):
            return AuthResult(success=tuple(login) == (b"ana", b"p@ss/#"), handled=False)

        started.append(Controller(inbox, "127.0.0.1", port, authenticator=sign_in, **options))
        started[-1].start()
        return f"127.0.0.1:{port}", inbox

    yield start
    for controller in started:
        controller.stop()


def mail_to_ana(world, url, *anomalies):
    world.secrets["smtp"] = "p@ss/#"
    world.configure(people={"ana": {"email": "ana@example.com"}}, mail={"from": SENDER, "smtp": url})
    return world.sending().tell(world.open(*anomalies or [anomaly(assignee="ana")]))


@pytest.mark.parametrize("scheme", ["smtp", "smtps", "smtp+plain"])
def test_the_assignee_gets_mail_through_smtp(world, smtp, scheme):
    address, inbox = smtp(scheme)
    assert mail_to_ana(world, f"{scheme}://ana:${{secret:smtp}}@{address}") == []
    [envelope] = inbox
    message = parsed(envelope.content)
    assert (envelope.mail_from, envelope.rcpt_tos) == (SENDER, ["ana@example.com"])
    assert message["Subject"] == "[critical] Failing: public.orders, row count"
    assert "Value 65; expected 96 to 180" in message.get_content()


@pytest.mark.parametrize("key", [HOSTILE, ENCODED, "é" * 5000])
def test_a_group_key_stays_text_in_mail(world, smtp, key):
    address, inbox = smtp("smtp+plain")
    assert mail_to_ana(world, f"smtp+plain://{address}", anomaly(assignee="ana", group={"k": key}, remarks=key)) == []
    message = parsed(inbox[0].content)
    assert inbox[0].rcpt_tos == ["ana@example.com"] and "Bcc" not in message and message["Subject"].isprintable()
    assert message.get_content_type() == "text/plain" and key[:20] in message.get_content()
    assert "\nBcc" not in message.get_content()


@pytest.mark.parametrize(
    ("server", "password", "trusted", "reason"),
    [
        ("smtp+plain", "p@ss/#", True, "STARTTLS"),
        ("smtp", "p@ss/#", False, "not trusted"),
        ("smtp", "x", True, "password"),
    ],
)
def test_mail_is_not_sent_unsafely_and_says_why(world, smtp, monkeypatch, server, password, trusted, reason):
    address, inbox = smtp(server)
    if not trusted:
        monkeypatch.delenv("SSL_CERT_FILE")
    [problem] = mail_to_ana(world, f"smtp://ana:{password}@{address}")
    assert reason in problem and inbox == []


def test_mail_with_no_sender_says_what_to_add(world):
    world.configure(notify=[{"email": "ana@example.com"}])
    [problem] = world.sending().tell(world.open(anomaly()))
    assert "mail: {from: ADDRESS}" in problem


@mock_aws
def test_mail_goes_through_ses_once_its_sender_is_verified(world):
    [problem] = mail_to_ana(world, None)
    assert "MessageRejected" in problem
    boto3.client("ses").verify_email_identity(EmailAddress=SENDER)
    assert world.sending().sweep(now=True) == []
    [sent] = ses_backends[DEFAULT_ACCOUNT_ID]["us-east-1"].sent_messages
    assert parsed(sent.raw_data.encode())["To"] == "ana@example.com"


@pytest.fixture
def topic():
    """A topic in another region, and a function that subscribes a queue and returns a way to read it."""
    with mock_aws():
        sns, sqs = (boto3.client(name, region_name="eu-west-1") for name in ("sns", "sqs"))
        arn = sns.create_topic(Name="notices")["TopicArn"]

        def subscribe(name, **policy):
            url = sqs.create_queue(QueueName=name)["QueueUrl"]
            queue = sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["QueueArn"])["Attributes"]["QueueArn"]
            attributes = {"FilterPolicy": json.dumps(policy)} if policy else {}
            sns.subscribe(TopicArn=arn, Protocol="sqs", Endpoint=queue, Attributes=attributes)
            return lambda: [
                within_limits(json.loads(message["Body"]))
                for message in sqs.receive_message(QueueUrl=url, MaxNumberOfMessages=10).get("Messages", [])
            ]

        yield arn, subscribe


def within_limits(published):
    """moto takes more than SNS does."""
    subject, attributes = published["Subject"], published["MessageAttributes"]
    assert 0 < len(subject) < 100 and subject.isascii() and subject.isprintable()
    assert len(attributes) <= 10 and all(attribute["Value"] for attribute in attributes.values())
    assert len(published["Message"].encode()) + len(json.dumps(attributes)) <= 256 * 1024
    return json.loads(published["Message"])


def test_the_stacks_topic_gets_every_notice_with_attributes_to_filter_on(world, topic):
    arn, subscribe = topic
    everything, finance = subscribe("all"), subscribe("finance", tags=["finance"], severity=["critical"])
    world.configure()
    world.open(anomaly("a1", severity="info", tags=("finance",), group={"k": HOSTILE}))
    world.open(anomaly("a2", tags=("finance", "ops")))
    world.open(anomaly("a3", table="", object_type="source", check=None))
    assert world.sending(topic=arn).sweep(now=True) == []
    assert len(everything()) == 3
    assert [body["events"][0]["anomaly"]["id"] for body in finance()] == ["a2"]


def test_a_notice_too_large_for_sns_shows_fewer_events_and_their_total(world, topic):
    arn, subscribe = topic
    read = subscribe("all")
    world.configure(notify=[{"sns": arn}])
    batch = world.open(*(anomaly(f"a{n}", table="é" * 900, group={"k": "x" * 9000}) for n in range(50)))
    assert world.sending().tell(batch) == []
    [body] = read()
    assert body["total"] == 50 and 0 < len(body["events"]) < 50
